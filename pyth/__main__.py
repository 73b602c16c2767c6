"""The `pyth` command."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

import pyth


def _build_settings() -> dict[str, tuple[str, list[str]]]:
    """Each option of `pyth config`: its help, and the words that it prints."""
    include, lib = pyth.get_include(), Path(pyth.get_library()).parent
    return {
        "cflags": ("compiler flags", [f"-I{include}", f"-I{include}/TH"]),
        "libs": ("linker flags", [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lTH", "-lm"]),
        "pkgconfigdir": ("the folder for PKG_CONFIG_PATH", [f"{lib}/pkgconfig"]),
        "cmakedir": ("the folder for CMake's pyth_DIR", [f"{lib}/cmake/pyth"]),
    }


def _add_config(parser: argparse.ArgumentParser) -> None:
    settings = _build_settings()
    for name, (meaning, _) in settings.items():
        parser.add_argument(f"--{name}", action="store_true", help=meaning)

    def run(options: argparse.Namespace) -> None:
        words = [word for name in settings if getattr(options, name) for word in settings[name][1]]
        if not words:
            parser.error(f"choose at least one of --{', --'.join(settings)}")
        # A lone folder is for use inside quotes; flags are for a shell to split.
        print(words[0] if len(words) == 1 else shlex.join(words))

    parser.set_defaults(run=run)


def main() -> None:
    parser = argparse.ArgumentParser(prog="pyth", description=pyth.__doc__)
    parser.add_argument("--version", action="version", version=f"pyth {pyth.__version__}")
    commands = parser.add_subparsers(required=True, metavar="command")
    _add_config(commands.add_parser("config", help="print what a C or C++ build needs for libTH"))
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
