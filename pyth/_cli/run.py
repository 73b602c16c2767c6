"""Run a Python script, with `torch` and its submodules standing for pyth's."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    from argparse import PARSER

    parser.add_argument("-m", action="store_true", help="the script is the name of a module")
    # One argument, since argparse would drop a `--` that came after a script of its own.
    parser.add_argument("script", nargs=PARSER, help="the script, then its arguments")


def run(options: Namespace) -> None:
    start_python(["-m"] * options.m + options.script)


def start_python(arguments: list[str]) -> None:
    """Become a new interpreter, so that the script and its child processes run as usual."""
    folder = os.path.join(os.path.dirname(os.path.abspath(__file__)), "alias")
    search_path = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": search_path}
    os.execve(sys.executable, [sys.executable, *arguments], environment)
