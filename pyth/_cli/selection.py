"""The options that pick a part of a file, and that give the shapes of a network's input."""

from __future__ import annotations

import argparse
import re
from contextlib import suppress
from typing import Any

import pyth
from pyth._cli.trial import Shape
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.t7.layers import is_module
from pyth._serialization.traversal import children, is_container
from pyth.torch7._conversion import builders_for, only_network
from pyth.torch7._structure import Structure, listed


def _shape(text: str) -> Shape:
    sizes = re.split(r"\s*[,x]\s*", text.strip("[]() "))
    if not all(re.fullmatch(r"\?|[1-9][0-9]{0,9}", size) for size in sizes):
        raise argparse.ArgumentTypeError(
            f"expected sizes such as 1,3,224,224 or ?,10, got {text!r}"
        )
    return tuple(None if size == "?" else int(size) for size in sizes)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--key", help="use only this part of the file, such as protos.rnn")
    parser.add_argument(
        "--input-shape",
        action="append",
        type=_shape,
        metavar="SIZES",
        help="of a Torch7 network, such as 1,3,224,224, where ? may vary; once for each input",
    )


def structure_of(network: Record) -> Structure:
    return Structure(network, builders_for(pyth)[1])


def only_network_in(root: Any, options: argparse.Namespace) -> tuple[str, Record]:
    return only_network(root, "pick one with --key", options.key or "")


def _members(value: Any) -> dict[str, Any]:
    """A network's layers go by the names that its table shows, beside its fields."""
    members = dict(children(value)) if is_container(value) else {}
    if is_module(value):
        with suppress(FormatError):
            return members | dict(structure_of(value).parts[id(value)])
    return members


def select(root: Any, key: str | None) -> Any:
    value, rest = root, key
    while rest:
        members = _members(value)
        matches = [name for name in members if f"{rest}.".startswith(f"{name}.")]
        if not matches:
            place = (key or "")[: -len(rest) - 1] if rest != key else "the file"
            has = f"it has {listed([name[:80] for name in members])}" if members else "it has none"
            raise ValueError(f"{place} has no key {rest.partition('.')[0]!r}; {has}")
        name = max(matches, key=len)
        value, rest = members[name], rest[len(name) + 1 :]
    return value
