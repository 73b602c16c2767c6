"""Writes objects as Torch7 does on a little-endian machine with 8-byte longs."""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from numbers import Integral, Real
from typing import Any

import pyth
from pyth._core.t7_objects import BUILT_IN_CLASSES, DEEPEST
from pyth._files.objects import Record
from pyth._files.source import as_tensor
from pyth._files.walking import as_array

_NIL, _NUMBER, _STRING, _TABLE, _INSTANCE, _BOOLEAN, _UNINDEXED_FUNCTION = range(7)
_FUNCTIONS = (6, 7, 8)

# Torch7 lacks these types. Each goes as one that holds all its values.
STAND_INS = {pyth.bool: pyth.uint8, pyth.bfloat16: pyth.float32}

_BATCH = 1 << 18


def _pairs(table: Any) -> Iterator[Any]:
    if not isinstance(table, Mapping):
        return chain.from_iterable(enumerate(list(table), 1))
    for key in table:
        if key is None or (isinstance(key, float) and key != key):
            raise ValueError(f"save: {key} cannot be a key in Torch7")
    return chain.from_iterable(list(table.items()))


class _Writer:
    def __init__(self, write: Callable[[Any], Any], text: bool) -> None:
        self.write, self.text = write, text
        # The object is kept, so that no later one takes its id.
        self.indices: dict[int, tuple[int, Any]] = {}

    def numbers(self, code: str, *values: float) -> None:
        if not self.text:
            self.write(struct.pack(f"<{len(values)}{code}", *values))
        elif values:
            spelling = b"%.17g" if code == "d" else b"%d"
            self.write(b" ".join(spelling % value for value in values) + b"\n")

    def raw(self, data: bytes) -> None:
        self.write(data + b"\n" if self.text and data else data)

    def string(self, value: str | bytes) -> None:
        data = value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value
        if len(data) >= 2**31:
            raise ValueError(f"save: a string of {len(data)} bytes is too long for Torch7")
        self.numbers("i", len(data))
        self.raw(data)

    def tag(self, tag: int) -> None:
        self.numbers("i", tag)

    def is_new(self, tag: int, value: Any) -> bool:
        """Write a tag and an index, which is all that an object needs the second time."""
        count = len(self.indices)
        index, _ = self.indices.setdefault(id(value), (count + 1, value))
        self.tag(tag)
        self.numbers("i", index)
        return index > count

    def begins(self, value: Any, name: str, version: int = 1) -> bool:
        new = self.is_new(_INSTANCE, value)
        if new:
            self.string(f"V {version:d}")
            self.string(name)
        return new

    def object(self, value: Any) -> Iterable[Any]:
        """Write the start of an object, and return the objects that must follow it."""
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(value, numpy.generic):
            value = value.item()
        if value is None:
            self.tag(_NIL)
        elif isinstance(value, bool):
            self.tag(_BOOLEAN)
            self.numbers("i", value)
        elif isinstance(value, Real):
            self.number(value)
        elif isinstance(value, (str, bytes, bytearray)):
            self.tag(_STRING)
            self.string(value if isinstance(value, str) else bytes(value))
        elif isinstance(value, (Mapping, list, tuple)):
            if self.is_new(_TABLE, value):
                self.numbers("i", len(value))
                return _pairs(value)
        elif isinstance(value, pyth.Tensor):
            return self.tensor(value, value)
        elif numpy and isinstance(value, numpy.ndarray):
            array = as_array(value)
            if not (array and array.is_native):
                raise TypeError(f"save: Torch7 has nothing that holds an array of {value.dtype}")
            return self.tensor(value, pyth.tensor(value))
        elif isinstance(value, pyth.Storage):
            self.storage(value)
        elif isinstance(value, pyth.Generator):
            self.generator(value)
        elif isinstance(value, Record):
            # A class may be called "function" too, but has no bytecode.
            is_function = value.name == "function" and value.args
            return self.function(value) if is_function else self.record(value)
        else:
            kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
            advice = "; convert it with pyth.from_dlpack" * hasattr(value, "__dlpack__")
            raise TypeError(f"save: Torch7 has nothing that holds a {kind}{advice}")
        return ()

    def number(self, value: Real) -> None:
        if isinstance(value, int) and abs(value) > sys.float_info.max:
            raise ValueError(f"save: Torch7's doubles cannot hold {value.bit_length()} bits")
        if isinstance(value, Integral) and int(float(value)) != value:
            raise ValueError(f"save: Torch7's numbers are doubles, which cannot hold {value}")
        self.tag(_NUMBER)
        self.numbers("d", float(value))

    def tensor(self, identity: Any, tensor: pyth.Tensor) -> Iterable[Any]:
        if tensor.is_sparse or tensor.is_quantized:
            kind, way = ("sparse", "to_dense") if tensor.is_sparse else ("quantized", "dequantize")
            raise TypeError(f"save: Torch7 has no {kind} tensors; use {way}() first, or pickle")
        if not self.begins(identity, _class_name(tensor.dtype, "Tensor")):
            return ()
        sizes, strides = tuple(tensor.shape) or (1,), tensor.stride() or (1,)
        if tensor.numel() == 0:
            sizes = strides = ()
        else:
            tensor.as_strided(sizes, strides)  # raises if its storage has shrunk
        self.numbers("i", len(sizes))
        self.numbers("q", *sizes)
        self.numbers("q", *strides)
        self.numbers("q", tensor.storage_offset() + 1 if sizes else 1)
        return [tensor.storage() if sizes or len(tensor.storage()) else None]

    def storage(self, storage: pyth.Storage) -> None:
        if not self.begins(storage, _class_name(storage.dtype, "Storage")):
            return
        self.numbers("q", len(storage))
        elements, dtype = as_tensor(storage), STAND_INS.get(storage.dtype, storage.dtype)
        spelling = {pyth.float64: b"%.17g"}.get(
            dtype, b"%.9g" if dtype.is_floating_point else b"%d"
        )
        for start in range(0, len(storage), _BATCH):
            part = elements[start : start + _BATCH].to("cpu", dtype)
            if self.text and dtype.itemsize > 1:
                self.write(b" " * (start > 0) + b" ".join(spelling % x for x in part.tolist()))
            else:
                self.write(memoryview(part.view(pyth.uint8)))
        if self.text and len(storage):
            self.write(b"\n")

    def generator(self, generator: pyth.Generator) -> None:
        if generator.stream != "torch7":
            raise ValueError(
                f"save: Torch7 cannot resume the {generator.stream!r} stream; save its get_state()"
            )
        if self.begins(generator, "torch.Generator"):
            self.raw(bytes(memoryview(generator.get_state())))

    def function(self, record: Record) -> Iterable[Any]:
        if record.version not in _FUNCTIONS or [type(arg) for arg in record.args] != [bytes]:
            raise ValueError(f"save: {record!r} is not a function as `load` gives them")
        # The oldest form has no index, so it could not be shared or lie in a cycle.
        if not self.is_new(max(record.version, _UNINDEXED_FUNCTION + 1), record):
            return ()
        self.string(record.args[0])
        return [record.fields]

    def record(self, record: Record) -> Iterable[Any]:
        name, fields = record.name, record.fields
        is_hash, is_vector = name in ("tds.Hash", "tds_hash"), name == "tds.Vec"
        if name in BUILT_IN_CLASSES or name == "torch.Generator":
            raise ValueError(f"save: a record cannot be named {name!r}")
        has_gpus = name == "nn.DataParallelTable" and list(map(type, record.args)) == [list]
        if len(record.args) != (name == "nn.GPU" or has_gpus) or record.version < 0:
            raise ValueError(f"save: Torch7 has no place for the args or version of {record!r}")
        if not self.begins(record, name, record.version):
            return ()
        if not is_hash and not is_vector:
            return [*record.args, fields]
        self.numbers("q", len(fields))
        return _pairs(fields) if is_hash else list(fields)


def _class_name(dtype: pyth.dtype, kind: str) -> str:
    return f"torch.{STAND_INS.get(dtype, dtype)._legacy_name}{kind}"


def write_t7(write: Callable[[Any], Any], objects: list[Any], text: bool = False) -> None:
    writer, finished = _Writer(write, text), object()
    stack = [iter(objects)]
    while stack:
        value = next(stack[-1], finished)
        if value is finished:
            stack.pop()
        elif following := writer.object(value):
            stack.append(iter(following))
            if len(stack) > DEEPEST + 1:
                raise ValueError(f"save: objects nest more than {DEEPEST:,} deep")
