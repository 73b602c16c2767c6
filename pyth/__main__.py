"""The `pyth` command."""

import sys

from pyth._cli import run


def main() -> None:
    # Loading the parser and the other commands would take longer than starting the script.
    if len(sys.argv) > 2 and sys.argv[1] == "run" and not sys.argv[2].startswith("-"):
        run.start_python(sys.argv[2:])
    from pyth._cli import commands

    commands.main()


if __name__ == "__main__":
    main()
