"""Print what a C or C++ build needs for libTH."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

import pyth


def _build_settings() -> dict[str, tuple[str, list[str]]]:
    """Each option: its help, and the words that it prints."""
    include, lib = pyth.get_include(), Path(pyth.get_library()).parent
    return {
        "cflags": ("compiler flags", [f"-I{include}", f"-I{include}/TH"]),
        "libs": ("linker flags", [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lTH", "-lm"]),
        "pkgconfigdir": ("the folder for PKG_CONFIG_PATH", [f"{lib}/pkgconfig"]),
        "cmakedir": ("the folder for CMake's pyth_DIR", [f"{lib}/cmake/pyth"]),
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, (help_text, _) in _build_settings().items():
        parser.add_argument(f"--{name}", action="store_true", help=help_text)
    parser.set_defaults(refuse=parser.error)


def run(options: argparse.Namespace) -> None:
    settings = _build_settings()
    words = [word for name in settings if getattr(options, name) for word in settings[name][1]]
    if not words:
        options.refuse(f"choose at least one of --{', --'.join(settings)}")
    # A lone folder is for use inside quotes; flags are for a shell to split.
    print(words[0] if len(words) == 1 else shlex.join(words))
