"""A loaded object as an indented outline."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import pyth
from pyth._cli.terminal import byte_size, counted, printable
from pyth._serialization.numpy_arrays import was_saved_as_array
from pyth._serialization.objects import Record
from pyth._serialization.pytorch.sparse_quantized import facts_of
from pyth._serialization.pytorch.unpickling import global_name
from pyth._serialization.walking import Paths, as_array, is_container

_DEEPEST = 16
_MOST_INDENTS = 100
_MOST_FIELDS = 500
_MOST_ITEMS = 10
_WIDEST = 80


def _cut(text: str) -> str:
    return printable(text if len(text) <= _WIDEST else f"{text[: _WIDEST - 3]}...")


def _leaf(value: Any) -> str | None:
    """The whole description of something that needs no lines below it."""
    if was_saved_as_array(value):
        return f"{_cut(str(value.dtype))} array {list(value.shape)}, {byte_size(value.nbytes)}"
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
    return None if is_container(value) else _cut(repr(value))


def _heading(value: Any) -> str:
    if isinstance(value, Record):
        versioned = value.version != 1 and value.name != "function"
        return _cut(value.name) + f" (version {value.version})" * versioned
    kind = "mapping" if isinstance(value, Mapping) else type(value).__name__
    return f"{kind} of {len(value):,}"


def _leading_to_records(paths: Paths) -> set[int]:
    """The ids of the records, such as layers, and of what holds them. These are never cut."""
    found: set[int] = set()
    for value in paths.records:
        while value is not None and id(value) not in found and not global_name(value):
            found.add(id(value))
            value = paths.holder(value)
    return found


def _shown_children(value: Any, paths: Paths, needed: set[int]) -> Iterator[tuple[str, Any, bool]]:
    """Each with its label, and whether this is its home."""
    body = value.fields if isinstance(value, Record) else value
    is_named = isinstance(body, Mapping) and len(body) <= _MOST_FIELDS
    is_cut = False
    for place, (label, child) in enumerate(paths.children(value)):
        at_home = paths.is_home(child, value, place)
        if is_named or place < _MOST_ITEMS or id(child) in needed:
            yield label, child, at_home
        else:
            is_cut = True
    if is_cut:
        yield f"... {place + 1:,} in all", ..., False


def _one_line(value: Any, at_home: bool, paths: Paths, needed: set[int]) -> str | None:
    """The description of something that gets no lines below it here."""
    if leaf := _leaf(value):
        return leaf
    if not isinstance(value, (Record, Mapping)) and id(value) not in needed:
        first = list(islice(value, _MOST_ITEMS))
        if all(isinstance(item, (int, float, str, type(None))) for item in first):
            more = [f"... {len(value):,} in all"] * (len(value) > len(first))
            return f"[{', '.join([*(str(_leaf(item)) for item in first), *more])}]"
    if not at_home:
        return f"{_heading(value)}, the same as {_cut(paths.path(value) or '') or 'the top'}"
    return None


def outline(paths: Paths) -> Iterator[str]:
    needed = _leading_to_records(paths)
    # With each level, how many levels it lies below the last that leads to a record.
    stack = [(iter([("", paths.root, True)]), 0)]
    while stack:
        items, below = stack[-1]
        depth = len(stack) - 1
        indent = "  " * min(depth, _MOST_INDENTS) + f"({depth} deep) " * (depth > _MOST_INDENTS)
        for label, value, at_home in items:
            start = indent + f"{_cut(label)}: " * (depth > 0)
            if value is ...:
                yield indent + label
            elif line := _one_line(value, at_home, paths, needed):
                yield start + line
            elif below >= _DEEPEST and id(value) not in needed:
                yield f"{start}{_heading(value)} ..."
            else:
                yield start + _heading(value)
                inner = _shown_children(value, paths, needed)
                stack.append((inner, 0 if id(value) in needed else below + 1))
                break
        else:
            stack.pop()
