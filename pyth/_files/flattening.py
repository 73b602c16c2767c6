"""Turns a model or a checkpoint into names and tensors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pyth._files import layers
from pyth._files.objects import FormatError, Record
from pyth._files.walking import Children, Names, as_array, children, is_container

_MOST_REPEATS = 250_000


@dataclass
class Flattened:
    tensors: dict[str, Any] = field(default_factory=dict)
    sources: set[int] = field(default_factory=set)  # the ids of the objects that they came from


def _state_of(value: Any, sources: set[int]) -> Children:
    if layers.is_module(value):
        for name, tensor, source in layers.own_state(value):
            sources.add(id(source))
            yield name, tensor
        yield from layers.submodules(value)
    elif isinstance(value, Record) and isinstance(value.fields, dict) and "_parameters" in value:
        unsaved = value.fields.get("_non_persistent_buffers_set")
        for part in ("_parameters", "_buffers", "_modules"):
            held = value.fields.get(part)
            for name, item in children(held) if isinstance(held, Mapping) else ():
                if not (isinstance(unsaved, set) and name in unsaved):
                    yield name, item
    elif isinstance(value, Record) and value.name.startswith("__torch__."):
        # TorchScript: a list only repeats parameters, as an RNN's flat weights do.
        yield from ((name, item) for name, item in children(value) if type(item) is not list)
    else:
        yield from children(value)


class _Flattener:
    def __init__(self) -> None:
        self.result, self.names = Flattened(), Names()
        self.entries: list[tuple[str, Any]] = []
        # For a finished container: its range of entries, and the length of their common prefix.
        self.finished: dict[int, tuple[int, int, int]] = {}
        self.repeats = 0

    def add(self, value: Any, *labels: str) -> None:
        self.result.sources.add(id(value))
        self.entries.append((self.names.join(*labels), value))

    def repeat(self, container: Any, label: str) -> None:
        """What is shared appears under each of its names, as in PyTorch."""
        start, end, prefix = self.finished[id(container)]
        self.repeats += end - start
        if self.repeats > _MOST_REPEATS:
            raise FormatError(f"shared parts repeat past the limit of {_MOST_REPEATS:,} tensors")
        for name, value in self.entries[start:end]:
            self.add(value, label, name[prefix:])

    def walk(self, root: Any) -> None:
        sources, labels = self.result.sources, self.names.labels
        stack, entered = [(root, _state_of(root, sources), 0, 0)], {id(root)}
        while stack:
            container, items, start, prefix = stack[-1]
            for label, value in items:
                if as_array(value):
                    self.add(value, label)
                elif id(value) in self.finished:
                    self.repeat(value, label)
                elif is_container(value) and id(value) not in entered:
                    entered.add(id(value))
                    labels.append(label)
                    inner = _state_of(value, sources)
                    stack.append((value, inner, len(self.entries), prefix + len(label) + 1))
                    break
            else:
                self.finished[id(container)] = start, len(self.entries), prefix
                stack.pop()
                del labels[-1:]


def unique_names(entries: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keys such as 1 and "1" spell the same name; later ones get "~2", "~3" and so on."""
    named: dict[str, Any] = {}
    counts: dict[str, int] = {}
    for name, value in entries:
        unique = name
        while unique in named:
            counts[name] = counts.get(name, 1) + 1
            unique = f"{name}~{counts[name]}"
        named[unique] = value
    return named


def flatten(root: Any) -> Flattened:
    flattener = _Flattener()
    if as_array(root):
        flattener.add(root, "tensor")
    elif is_container(root):
        flattener.walk(root)
    for name, value in unique_names(flattener.entries).items():
        array = as_array(value)
        flattener.result.tensors[name] = array.data if array and array.is_native else value
    return flattener.result
