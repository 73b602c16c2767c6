"""A loaded object as an indented outline."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import pyth
from pyth._cli.terminal import byte_size, counted, printable
from pyth._files.composites import facts_of
from pyth._files.numpy_arrays import was_saved_as_array
from pyth._files.objects import Record
from pyth._files.unpickling import global_name
from pyth._files.walking import Paths, as_array, children, is_container

_DEEPEST = 16
_MOST_LINES = 5000
_MOST_FIELDS = 500
_MOST_LAYERS = 100
_MOST_ITEMS = 10
_WIDEST = 80


def _cut(text: str) -> str:
    return printable(text if len(text) <= _WIDEST else f"{text[: _WIDEST - 3]}...")


def _leaf(value: Any) -> str | None:
    """The whole description of something that needs no lines below it."""
    if was_saved_as_array(value):
        return f"{value.dtype} array {list(value.shape)}, {byte_size(value.nbytes)}"
    if array := as_array(value):
        facts = "".join(f", {name} {fact}" for name, fact in facts_of(array.data).items())
        return f"{_cut(array.dtype)} tensor {list(array.shape)}{facts}, {byte_size(array.nbytes)}"
    if isinstance(value, pyth.Storage):
        return f"{value.dtype._name} storage [{len(value)}], {byte_size(value.nbytes())}"
    if isinstance(value, str):
        return f'"{_cut(value)}"'
    if isinstance(value, (bytes, bytearray)):
        return counted(len(value), "byte")
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    if name := global_name(value):
        return _cut(name)
    return None if is_container(value) else repr(value)


def _heading(value: Any) -> str:
    if isinstance(value, Record):
        versioned = value.version != 1 and value.name != "function"
        return _cut(value.name) + f" (version {value.version})" * versioned
    kind = "mapping" if isinstance(value, Mapping) else type(value).__name__
    return f"{kind} of {len(value):,}"


def _lines(label: str, value: Any, depth: int, at_home: bool, paths: Paths) -> Iterator[str]:
    start = "  " * depth + (f"{_cut(label)}: " if depth else "")
    if leaf := _leaf(value):
        yield start + leaf
        return
    is_sequence = not isinstance(value, (Record, Mapping))
    first = list(islice(value, _MOST_ITEMS)) if is_sequence else []
    if is_sequence and all(isinstance(item, (int, float, str, type(None))) for item in first):
        more = [f"... {len(value):,} in all"] * (len(value) > len(first))
        yield f"{start}[{', '.join([*(str(_leaf(item)) for item in first), *more])}]"
        return
    if not at_home:
        home = ".".join(part[:_WIDEST] for part in paths.labels(value))
        yield f"{start}{_heading(value)}, the same as {_cut(home) or 'the top'}"
        return
    if depth >= _DEEPEST:
        yield f"{start}{_heading(value)} ..."
        return
    yield start + _heading(value)

    body = value.fields if isinstance(value, Record) else value
    holds_layers = isinstance(body, list) and body and isinstance(body[0], Record)
    is_named = isinstance(body, Mapping) and len(body) <= _MOST_FIELDS
    most = 2 * _MOST_FIELDS if is_named else _MOST_LAYERS if holds_layers else _MOST_ITEMS
    for place, (name, child) in enumerate(children(value)):
        if place == most:
            yield "  " * (depth + 1) + f"... {len(body):,} in all"
            break
        yield from _lines(name, child, depth + 1, paths.is_home(child, value, place), paths)


def outline(paths: Paths) -> Iterator[str]:
    for count, line in enumerate(_lines("", paths.root, 0, True, paths)):
        if count == _MOST_LINES:
            yield f"... cut at {_MOST_LINES:,} lines; --json lists every tensor"
            return
        yield line
