"""Flattens a model or a checkpoint into a state dict."""

from __future__ import annotations

import io
import pickle
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pyth
from pyth._serialization.numpy_arrays import is_numpy
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.t7 import layers
from pyth._serialization.tensors import as_array, is_sparse_or_quantized
from pyth._serialization.traversal import Children, NameJoiner, children, is_container, is_module

_MAX_REPEATS = 250_000
# Where a pickled quantized convolution, whose state is a tuple, has what its state dict has.
_QUANTIZED_CONVOLUTION = {"weight": 10, "bias": 11, "scale": 12, "zero_point": 13}


def _quantized_state(fields: Mapping[str, Any]) -> Children:
    """A quantized module keeps as numbers what its state dict has as tensors."""
    for name, value in fields.items():
        if name in ("scale", "zero_point") and type(value) in (int, float):
            yield name, pyth.tensor(value if abs(value) < 2**63 else float("inf"))
        elif name in ("weight", "bias") and isinstance(value, pyth.Tensor):
            yield name, value


def _pytorch_module(module: Record) -> Children:
    fields, non_persistent = module.fields, module.fields.get("_non_persistent_buffers_set")
    own = [fields.get(part) for part in ("_parameters", "_buffers", "_modules")]
    for index, group in enumerate(own):
        if index == 2 and ".quantized." in module.name:
            buffers = own[1] if isinstance(own[1], Mapping) else ()
            yield from _quantized_state({key: fields[key] for key in fields if key not in buffers})
        for name, item in children(group) if isinstance(group, Mapping) else ():
            if not (isinstance(non_persistent, set) and name in non_persistent):
                yield name, item
    yield from ((name, item) for name, item in children(fields) if _is_script_object(item))


def _is_script_object(value: Any) -> bool:
    """Whether it is a C++ object, such as a quantized layer's packed weights."""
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
        child_ids = {id(item) for _, item in children(record)}
        for name, item in children(record):
            if type(item) is not list or not all(id(part) in child_ids for part in item):
                yield name, item
    elif _is_script_object(record) and state and type(state[0]) in (tuple, list):
        yield from children(state[0])
    elif ".quantized.modules.conv" in record.name and type(state) is tuple and len(state) == 15:
        fields = {name: state[at] for name, at in _QUANTIZED_CONVOLUTION.items()}
        yield from _quantized_state(fields)
    else:
        yield from children(record)


def _as_native(value: Any) -> Any:
    """Another library's tensor as a pyth tensor on the same memory, and its module as a dict."""
    if isinstance(value, (pyth.Tensor, Record, str, int, float)) or is_numpy(value):
        return value
    if hasattr(type(value), "__dlpack__"):
        with suppress(BufferError, RuntimeError, TypeError, ValueError):
            return pyth.as_tensor(value)
    elif type(value).__name__ != "ScriptObject":
        return value.state_dict() if hasattr(type(value), "state_dict") else value
    # It is sparse, quantized or of a type that pyth lacks, as a checkpoint's can be.
    return pyth.load(io.BytesIO(pickle.dumps(value)))


def view_key(tensor: Any) -> Any:
    if not isinstance(tensor, pyth.Tensor) or is_sparse_or_quantized(tensor):
        return id(tensor)
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


class StateDict:
    def __init__(self, root: Any) -> None:
        self.tensors: dict[str, Any] = {}
        self.sources: set[int] = set()  # the ids of the objects that they came from
        self.names = NameJoiner()
        self.entries: list[tuple[str, Any]] = []
        # For a finished container: its range of entries, and the length of their common prefix.
        self.finished: dict[int, tuple[int, int, int]] = {}
        self.visited: dict[int, Any] = {}
        self.repeats = 0
        # A container's other fields mostly name its children again, so they come last, and
        # add only the views that have not been seen.
        self.deferred: list[tuple[str, Any]] = []
        self.seen_views: set[Any] | None = None

        self.collect(_as_native(root))
        named, self.renamed = unique_names(self.entries)
        for name, value in named.items():
            array = as_array(value)
            self.tensors[name] = array.data if array and array.is_native else value

    def state_of(self, value: Any) -> Children:
        if is_module(value):
            yield from value.state_dict().items()
            return
        if not layers.is_module(value):
            yield from _record_state(value) if isinstance(value, Record) else children(value)
            return
        for name, tensor, source in layers.parameters_and_buffers(value):
            self.sources.add(id(source))
            yield name, tensor
        if layers.is_weight_norm(value):
            return
        modules, others = layers.submodules(value), layers.other_children(value)
        yield from modules or others
        self.deferred += [(self.names.join(label), part) for label, part in others]

    def add(self, value: Any, *labels: str) -> None:
        self.sources.add(id(value))
        if self.seen_views is not None:
            if view_key(value) in self.seen_views:
                return
            self.seen_views.add(view_key(value))
        self.entries.append((self.names.join(*labels), value))

    def repeat(self, container: Any, label: str) -> None:
        """What is shared appears under each of its names, as in PyTorch."""
        start, end, prefix = self.finished[id(container)]
        self.repeats += end - start
        if self.repeats > _MAX_REPEATS:
            raise FormatError(f"shared parts repeat past the limit of {_MAX_REPEATS:,} tensors")
        for name, value in self.entries[start:end]:
            self.add(value, label, name[prefix:])

    def traverse(self, root: Any, items: Children) -> None:
        labels, stack = self.names.labels, [(root, items, 0, 0)]
        self.visited[id(root)] = root
        while stack:
            container, items, start, prefix = stack[-1]
            for label, item in items:
                value = _as_native(item)
                if as_array(value):
                    self.add(value, label)
                elif id(value) in self.finished and self.seen_views is None:
                    self.repeat(value, label)
                elif is_container(value) and id(value) not in self.visited:
                    self.visited[id(value)] = value
                    labels.append(label)
                    inner = self.state_of(value)
                    stack.append((value, inner, len(self.entries), prefix + len(label) + 1))
                    break
            else:
                self.finished[id(container)] = start, len(self.entries), prefix
                stack.pop()
                del labels[-1:]

    def collect(self, root: Any) -> None:
        if as_array(root):
            self.add(root, "tensor")
        elif is_container(root):
            self.traverse(root, self.state_of(root))
        if self.deferred:
            self.seen_views = {view_key(value) for _, value in self.entries}
            self.traverse(self.deferred, iter(self.deferred))


def unique_names(entries: list[tuple[str, Any]]) -> tuple[dict[str, Any], int]:
    """Keys such as 1 and "1" give one name, so later ones get "~2" and so on. Counts those too."""
    named: dict[str, Any] = {}
    counts: dict[str, int] = {}
    for name, value in entries:
        unique = name
        while unique in named:
            counts[name] = counts.get(name, 1) + 1
            unique = f"{name}~{counts[name]}"
        named[unique] = value
    return named, sum(new != old for new, (old, _) in zip(named, entries, strict=True))
