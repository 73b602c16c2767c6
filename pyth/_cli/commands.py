"""Parses the command line, runs a command, and reports what went wrong."""

from __future__ import annotations

import argparse
import io
import signal
import sys
from typing import NoReturn

import pyth
from pyth._cli import config, convert, inspect, run
from pyth._cli.terminal import printable


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, which may quote the names of files."""
        self.exit(2, printable(f"{self.prog}: {message}; see {self.prog} --help") + "\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="pyth", description=pyth.__doc__)
    parser.add_argument("--version", action="version", version=f"pyth {pyth.__version__}")
    commands = parser.add_subparsers(required=True, metavar="command")
    for module in (run, inspect, convert, config):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main() -> None:
    options = make_parser().parse_args()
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
