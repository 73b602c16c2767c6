"""Rebuild functions for pyth's own objects. docs/exchange.md lists their arguments."""

from __future__ import annotations

from typing import Any

import pyth
from pyth._core.storage import checked_storage_view
from pyth._interop.pickling import check_format
from pyth._serialization.dtypes import DTYPES
from pyth._serialization.limits import as_dict, as_size
from pyth._serialization.objects import Record, Table
from pyth._serialization.pytorch.rebuild_python import rebuilds
from pyth._serialization.pytorch.rebuild_torch import (
    CheckpointUnpickler,
    rebuild_quantized,
    set_requires_grad,
)
from pyth._serialization.source import Source


def _dtype(name: Any) -> pyth.dtype:
    dtype = vars(pyth).get(name) if type(name) is str else None
    if not isinstance(dtype, pyth.dtype):
        raise ValueError("a dtype is unknown")
    return dtype


class PythUnpickler(CheckpointUnpickler):
    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        if name.startswith("pyth._rebuild_"):
            check_format(as_size(args[0]))
        return super().call(name, args)

    def set_state(self, target: Any, state: Any) -> Any:
        if isinstance(target, (pyth.Storage, pyth.Generator)):
            return target  # the state of a subclass, which the base class cannot hold
        if not (isinstance(target, Record) and target.name == "pyth.Record"):
            return super().set_state(target, state)
        _, slots = self.budget.charge_len(state)
        for name, kind in (("name", str), ("version", int), ("args", tuple), ("fields", object)):
            if not isinstance(slots[name], kind):
                raise TypeError(f"a record's {name} is a {type(slots[name]).__name__}")
            setattr(target, name, slots[name])
        return target

    @rebuilds("pyth.Table")
    def table(self) -> Any:
        return Table()

    @rebuilds("pyth._rebuild_dtype")
    def dtype(self, version: int, name: Any) -> Any:
        return _dtype(name)

    @rebuilds("pyth._rebuild_storage")
    def storage(self, version: int, name: Any, data: Any) -> Any:
        dtype, data = _dtype(name), self.as_bytes(data)
        if len(data) % dtype.itemsize:
            raise ValueError(f"{len(data)} bytes are not a whole number of {dtype._name}")
        return Source.of_bytes(data).storage(dtype, len(data) // dtype.itemsize)

    @rebuilds("pyth._rebuild_gpu_storage", "pyth._rebuild_subclass")
    def plain(self, version: int, index_or_class: Any, value: Any) -> Any:
        return value

    @rebuilds("pyth._rebuild_window")
    def storage_view(self, version: int, name: Any, parent: Any, offset: Any, size: Any) -> Any:
        dtype, start, count = _dtype(name), as_size(offset), as_size(size)
        is_bytes = type(parent) is pyth.ByteStorage and dtype.itemsize > 1 and name in DTYPES
        if is_bytes and (start, count * dtype.itemsize) == (0, len(parent)):
            return self.retype(parent, DTYPES[name])
        return checked_storage_view(parent, start, count, dtype)

    @rebuilds("pyth._rebuild_untyped_storage")
    def untyped_storage(self, version: int, storage: Any) -> Any:
        return pyth.Storage.untyped(storage)

    @rebuilds("pyth._rebuild_tensor")
    def pyth_tensor(self, version: int, *parts: Any) -> Any:
        storage, offset, size, stride, extras = parts
        kept = {name: as_dict(extras).get(name) for name in ("names", "requires_grad")}
        return self.with_attributes(self.tensor(storage, offset, size, stride), kept)

    @rebuilds("pyth._rebuild_sparse_coo")
    def pyth_sparse(self, version: int, indices: Any, values: Any, size: Any, extras: Any) -> Any:
        parts = indices, values, size, as_dict(extras).get("is_coalesced")
        return set_requires_grad(self.sparse_coo(parts), extras.get("requires_grad"))

    @rebuilds("pyth._rebuild_quantized")
    def pyth_quantized(self, version: int, integers: Any, *qparams: Any) -> Any:
        scheme = pyth.per_tensor_affine if len(qparams) == 2 else pyth.per_channel_affine
        return rebuild_quantized(integers, (scheme, *qparams), self.budget)

    @rebuilds("pyth._rebuild_generator")
    def generator(self, version: int, state: Any, device: Any = "cpu") -> Any:
        values = pyth.tensor(bytes(self.as_bytes(state)), dtype=pyth.uint8)
        return pyth.Generator(device).set_state(values)

    @rebuilds("pyth._rebuild_gpu_generator")
    def gpu_generator(self, version: int, index: Any, state: Any) -> Any:
        if as_size(index) >= pyth.cuda.device_count():
            return NotImplemented
        return self.generator(version, state, index)
