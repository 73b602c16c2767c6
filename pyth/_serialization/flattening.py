"""Turns a model or a checkpoint into names and tensors."""

from __future__ import annotations

import io
import pickle
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pyth
from pyth._serialization.numpy_arrays import is_numpy
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.pytorch.sparse_quantized import is_composite
from pyth._serialization.t7 import layers
from pyth._serialization.walking import Children, Names, as_array, children, is_container

_MOST_REPEATS = 250_000
# Where a pickled quantized convolution, whose state is a tuple, has what its state dict has.
_QUANTIZED_CONVOLUTION = {"weight": 10, "bias": 11, "scale": 12, "zero_point": 13}


@dataclass
class Flattened:
    tensors: dict[str, Any] = field(default_factory=dict)
    sources: set[int] = field(default_factory=set)  # the ids of the objects that they came from
    renamed: int = 0  # how many had to be told from another of their name


def _quantization(fields: Mapping[str, Any]) -> Children:
    """A quantized module keeps as numbers what its state dict has as tensors."""
    for name, value in fields.items():
        if name in ("scale", "zero_point") and type(value) in (int, float):
            yield name, pyth.tensor(value if abs(value) < 2**63 else float("inf"))
        elif name in ("weight", "bias") and isinstance(value, pyth.Tensor):
            yield name, value


def _pytorch_module(module: Record) -> Children:
    fields, unsaved = module.fields, module.fields.get("_non_persistent_buffers_set")
    own = [fields.get(part) for part in ("_parameters", "_buffers", "_modules")]
    for place, held in enumerate(own):
        if place == 2 and ".quantized." in module.name:
            taken = own[1] if isinstance(own[1], Mapping) else ()
            yield from _quantization({key: fields[key] for key in fields if key not in taken})
        for name, item in children(held) if isinstance(held, Mapping) else ():
            if not (isinstance(unsaved, set) and name in unsaved):
                yield name, item
    yield from ((name, item) for name, item in children(fields) if _is_packed(item))


def _is_packed(value: Any) -> bool:
    """Whether it is an object of C++, such as holds a quantized layer's weights."""
    return type(_state_tuple(value)) is tuple and value.name == "torch.ScriptObject"


def _state_tuple(value: Any) -> Any:
    has_fields = isinstance(value, Record) and isinstance(value.fields, dict)
    return value.fields.get("state") if has_fields else None


def _record_state(record: Record) -> Children:
    state = _state_tuple(record)
    if isinstance(record.fields, dict) and "_parameters" in record:
        yield from _pytorch_module(record)
    elif record.name.startswith("__torch__."):
        # TorchScript: a list may only repeat parameters, as an RNN's flat weights do.
        held = {id(item) for _, item in children(record)}
        for name, item in children(record):
            if type(item) is not list or not all(id(part) in held for part in item):
                yield name, item
    elif _is_packed(record) and state and type(state[0]) in (tuple, list):
        yield from children(state[0])
    elif ".quantized.modules.conv" in record.name and type(state) is tuple and len(state) == 15:
        yield from _quantization({name: state[at] for name, at in _QUANTIZED_CONVOLUTION.items()})
    else:
        yield from children(record)


def _own_form(value: Any) -> Any:
    """Another library's tensor, as a tensor of ours on its memory; its module, as a dict."""
    if isinstance(value, (pyth.Tensor, Record, str, int, float)) or is_numpy(value):
        return value
    if hasattr(type(value), "__dlpack__"):
        with suppress(BufferError, RuntimeError, TypeError, ValueError):
            return pyth.as_tensor(value)
    elif type(value).__name__ != "ScriptObject":
        return value.state_dict() if hasattr(type(value), "state_dict") else value
    # It is sparse, quantized or of a type that pyth lacks, as a checkpoint's can be.
    return pyth.load(io.BytesIO(pickle.dumps(value)))


def _place_of(tensor: Any) -> Any:
    if not isinstance(tensor, pyth.Tensor) or is_composite(tensor):
        return id(tensor)
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


class _Flattener:
    def __init__(self) -> None:
        self.result, self.names = Flattened(), Names()
        self.entries: list[tuple[str, Any]] = []
        # For a finished container: its range of entries, and the length of their common prefix.
        self.finished: dict[int, tuple[int, int, int]] = {}
        self.entered: dict[int, Any] = {}
        self.repeats = 0
        # A container's other fields mostly name its children again, so they come last, and
        # give only the tensors whose places are not yet known.
        self.postponed: list[tuple[str, Any]] = []
        self.places: set[Any] | None = None

    def state_of(self, value: Any) -> Children:
        if not layers.is_module(value):
            yield from _record_state(value) if isinstance(value, Record) else children(value)
            return
        for name, tensor, source in layers.own_state(value):
            self.result.sources.add(id(source))
            yield name, tensor
        if layers.is_weight_norm(value):
            return
        listed, others = layers.submodules(value), layers.other_parts(value)
        yield from listed or others
        self.postponed += [(self.names.join(label), part) for label, part in others]

    def add(self, value: Any, *labels: str) -> None:
        self.result.sources.add(id(value))
        if self.places is not None:
            if _place_of(value) in self.places:
                return
            self.places.add(_place_of(value))
        self.entries.append((self.names.join(*labels), value))

    def repeat(self, container: Any, label: str) -> None:
        """What is shared appears under each of its names, as in PyTorch."""
        start, end, prefix = self.finished[id(container)]
        self.repeats += end - start
        if self.repeats > _MOST_REPEATS:
            raise FormatError(f"shared parts repeat past the limit of {_MOST_REPEATS:,} tensors")
        for name, value in self.entries[start:end]:
            self.add(value, label, name[prefix:])

    def walk(self, root: Any, items: Children) -> None:
        labels, stack = self.names.labels, [(root, items, 0, 0)]
        self.entered[id(root)] = root
        while stack:
            container, items, start, prefix = stack[-1]
            for label, item in items:
                value = _own_form(item)
                if as_array(value):
                    self.add(value, label)
                elif id(value) in self.finished and self.places is None:
                    self.repeat(value, label)
                elif is_container(value) and id(value) not in self.entered:
                    self.entered[id(value)] = value
                    labels.append(label)
                    inner = self.state_of(value)
                    stack.append((value, inner, len(self.entries), prefix + len(label) + 1))
                    break
            else:
                self.finished[id(container)] = start, len(self.entries), prefix
                stack.pop()
                del labels[-1:]

    def run(self, root: Any) -> None:
        self.walk(root, self.state_of(root))
        if self.postponed:
            self.places = {_place_of(value) for _, value in self.entries}
            self.walk(self.postponed, iter(self.postponed))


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
    flattener, root = _Flattener(), _own_form(root)
    if as_array(root):
        flattener.add(root, "tensor")
    elif is_container(root):
        flattener.run(root)
    for name, (wanted, value) in zip(
        unique_names(flattener.entries), flattener.entries, strict=True
    ):
        array = as_array(value)
        flattener.result.renamed += name != wanted
        flattener.result.tensors[name] = array.data if array and array.is_native else value
    return flattener.result
