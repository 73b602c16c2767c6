"""The calls in a pickle that make pyth's own objects. docs/exchange.md lists their arguments."""

from __future__ import annotations

from typing import Any

import pyth
from pyth._core.storage import checked_window
from pyth._interop.pickling import check_format
from pyth._serialization.objects import Record, Table
from pyth._serialization.pytorch import sparse_quantized as composites
from pyth._serialization.pytorch.python_rules import rule
from pyth._serialization.pytorch.rebuilding import CheckpointUnpickler, with_gradients
from pyth._serialization.pytorch.torch_tensors import whole
from pyth._serialization.source import Source


def _dtype(name: Any) -> pyth.dtype:
    dtype = vars(pyth).get(name) if type(name) is str else None
    if not isinstance(dtype, pyth.dtype):
        raise ValueError("an element type is unknown")
    return dtype


class PythUnpickler(CheckpointUnpickler):
    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        if name.startswith("pyth._rebuild_"):
            check_format(whole(args[0]))
        return super().call(name, args)

    def with_state(self, target: Any, state: Any) -> Any:
        if isinstance(target, (pyth.Storage, pyth.Generator)):
            return target  # the state of a subclass, which the base has no place for
        if not (isinstance(target, Record) and target.name == "pyth.Record"):
            return super().with_state(target, state)
        _, slots = self.budget.copy_of(state)
        for name, kind in (("name", str), ("version", int), ("args", tuple), ("fields", object)):
            if not isinstance(slots[name], kind):
                raise TypeError(f"a record's {name} is a {type(slots[name]).__name__}")
            setattr(target, name, slots[name])
        return target

    @rule("pyth.Table")
    def table(self) -> Any:
        return Table()

    @rule("pyth._rebuild_dtype")
    def dtype(self, version: int, name: Any) -> Any:
        return _dtype(name)

    @rule("pyth._rebuild_storage")
    def storage(self, version: int, name: Any, data: Any) -> Any:
        dtype, data = _dtype(name), self.as_bytes(data)
        if len(data) % dtype.itemsize:
            raise ValueError(f"{len(data)} bytes are not a run of {dtype._name}")
        return Source.of_bytes(data).storage(dtype, len(data) // dtype.itemsize)

    @rule("pyth._rebuild_gpu_storage", "pyth._rebuild_subclass")
    def plain(self, version: int, index_or_class: Any, value: Any) -> Any:
        return value

    @rule("pyth._rebuild_window")
    def window(self, version: int, name: Any, parent: Any, offset: Any, size: Any) -> Any:
        return checked_window(parent, whole(offset), whole(size), _dtype(name))

    @rule("pyth._rebuild_tensor")
    def own_tensor(self, version: int, *parts: Any) -> Any:
        storage, offset, size, stride, extras = parts
        kept = {name: dict.get(extras, name) for name in ("names", "requires_grad")}
        return self.with_attributes(self.tensor(storage, offset, size, stride), kept)

    @rule("pyth._rebuild_sparse_coo")
    def own_sparse(self, version: int, indices: Any, values: Any, size: Any, extras: Any) -> Any:
        parts = indices, values, size, extras.get("is_coalesced")
        made = composites.sparse_coo(parts, self.budget, self.checked_indices)
        return with_gradients(made, extras.get("requires_grad"))

    @rule("pyth._rebuild_quantized")
    def own_quantized(self, version: int, integers: Any, *given: Any) -> Any:
        scheme = pyth.per_tensor_affine if len(given) == 2 else pyth.per_channel_affine
        return composites.quantized(integers, (scheme, *given), self.budget)

    @rule("pyth._rebuild_generator")
    def generator(self, version: int, state: Any, device: Any = "cpu") -> Any:
        values = pyth.tensor(bytes(self.as_bytes(state)), dtype=pyth.uint8)
        return pyth.Generator(device).set_state(values)

    @rule("pyth._rebuild_gpu_generator")
    def gpu_generator(self, version: int, index: Any, state: Any) -> Any:
        if whole(index) >= pyth.cuda.device_count():
            return NotImplemented
        return self.generator(version, state, index)
