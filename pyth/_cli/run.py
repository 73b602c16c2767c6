"""Run a Python script, with `torch` and its submodules standing for pyth's."""

from __future__ import annotations

import argparse
import os
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", action="store_true", help="the script is the name of a module")
    # One argument, since argparse would drop a `--` that came after a script of its own.
    parser.add_argument("script", nargs=argparse.PARSER, help="the script, then its arguments")


def run(options: argparse.Namespace) -> None:
    """Become a new interpreter, so that the script and its child processes run as usual."""
    folder = os.path.join(os.path.dirname(os.path.abspath(__file__)), "alias")
    search_path = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
    command = [sys.executable, *["-m"] * options.m, *options.script]
    os.execve(sys.executable, command, {**os.environ, "PYTHONPATH": search_path})
