"""The `pyth` command."""

from __future__ import annotations

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import pyth
from pyth._cli.terminal import printable

_COMMANDS = ("run", "inspect", "convert", "config")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, which may quote the names of files."""
        self.exit(2, printable(f"{self.prog}: {message}; see {self.prog} --help") + "\n")


def _parser(names: Sequence[str] = _COMMANDS) -> argparse.ArgumentParser:
    parser = _Parser(prog="pyth", description=pyth.__doc__)
    parser.add_argument("--version", action="version", version=f"pyth {pyth.__version__}")
    commands = parser.add_subparsers(required=True, metavar="command")
    for name in names:
        module = import_module(f"pyth._cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main() -> None:
    # A script should not wait for the other commands to load.
    options = _parser(["run"] if sys.argv[1:2] == ["run"] else _COMMANDS).parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` is no failure
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.run(options)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        reason = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(printable(f"pyth: {reason}"))
    except (ImportError, MemoryError, OverflowError, TypeError, ValueError) as error:
        sys.exit(printable(f"pyth: {str(error) or 'not enough memory'}"))


if __name__ == "__main__":
    main()
