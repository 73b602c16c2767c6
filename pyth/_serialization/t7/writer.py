"""Writes objects as Torch7 does on a little-endian machine with 8-byte longs."""

from __future__ import annotations

import struct
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from numbers import Real
from typing import Any

import pyth
from pyth._interop.compact import as_tensor
from pyth._serialization.numpy_arrays import is_masked, is_numpy
from pyth._serialization.objects import Record
from pyth._serialization.t7.parser import BUILT_IN_CLASSES, MAX_DEPTH
from pyth._serialization.t7.scanner import TORCH7_DTYPES
from pyth._serialization.tensors import (
    USE_PT,
    as_array,
    check_extent,
    densify_hint,
    is_foreign_tensor,
    overlapping,
    type_name,
    unsupported_type,
)
from pyth._serialization.traversal import with_path

_NIL, _NUMBER, _STRING, _TABLE, _INSTANCE, _BOOLEAN, _UNINDEXED_FUNCTION = range(7)
_FUNCTIONS = (6, 7, 8)

# Torch7 lacks these dtypes. `pyth convert` writes each as one that holds all its values.
_WIDER_DTYPES = {pyth.bool: pyth.uint8, pyth.bfloat16: pyth.float32}
WRITABLE_DTYPES = (*TORCH7_DTYPES, *_WIDER_DTYPES)

_BATCH = 1 << 18


def _plain(value: Any) -> Any:
    return value.item() if is_numpy(value, "generic") and value.dtype.kind in "biufSU" else value


def _encoded(value: str | bytes | bytearray) -> bytes:
    return value.encode("utf-8", "surrogateescape") if isinstance(value, str) else bytes(value)


def _check_keys(table: Mapping[Any, Any], may_become_list: bool) -> None:
    by_encoding: dict[bytes, Any] = {}
    in_sequence = 0
    for key in map(_plain, table):
        if key is None or (isinstance(key, float) and key != key):
            raise ValueError(f"{key} cannot be a key in Torch7; replace it, or {USE_PT}")
        if isinstance(key, tuple) and not isinstance(table, pyth.Table):
            raise ValueError(
                f"Torch7 compares tables by identity, so could not look up the key {key!r:.80}; "
                f"use a str, or {USE_PT}"
            )
        if isinstance(key, (str, bytes)):
            if (other := by_encoding.setdefault(_encoded(key), key)) is not key:
                raise ValueError(
                    f"{other!r:.80} and {key!r:.80} are one key in Torch7; rename one, or {USE_PT}"
                )
        elif isinstance(key, Real) and not isinstance(key, bool):
            in_sequence += 1 <= key <= len(table) and key % 1 == 0  # type: ignore[operator]
    if may_become_list and in_sequence == len(table) > 0:
        raise ValueError(
            f"a dict with the keys 1 to {len(table)} is a list in Torch7, and would come back "
            f"counted from 0; use a list or str keys, or {USE_PT}"
        )


def _pairs(table: Any, may_become_list: bool = True) -> Iterator[Any]:
    if not isinstance(table, Mapping):
        return chain.from_iterable(enumerate(list(table), 1))
    _check_keys(table, may_become_list)
    return chain.from_iterable(list(table.items()))


def _elements(storage: pyth.Storage, count: int, text: bool) -> Iterator[Any]:
    elements, dtype = as_tensor(storage), _WIDER_DTYPES.get(storage.dtype, storage.dtype)
    format = {pyth.float64: b"%.17g"}.get(dtype, b"%.9g" if dtype.is_floating_point else b"%d")
    for start in range(0, count, _BATCH):
        part = elements.narrow(0, start, min(_BATCH, count - start)).to("cpu", dtype)
        if text and dtype.itemsize > 1:
            yield b" " * (start > 0) + b" ".join(format % x for x in part.tolist())
        else:
            yield memoryview(part.view(pyth.uint8))
    if text and count:
        yield b"\n"


class _Writer:
    def __init__(self, text: bool, changes: Counter[str] | None) -> None:
        self.text, self.changes = text, changes
        # The elements of storages are read only when the file is written.
        self.chunks: list[Iterable[Any]] = []
        self.start_chunk()
        # The object is kept, so that no later one takes its id.
        self.indices: dict[int, tuple[int, Any]] = {}
        self.first_views: dict[str, pyth.Tensor] = {}  # of each storage

    def start_chunk(self) -> None:
        self.chunks.append([fields := bytearray()])
        self.write = fields.extend

    def convert_or_refuse(self, how: str, refusal: str) -> None:
        if self.changes is None:
            raise ValueError(f"Torch7 has no {refusal}, or {USE_PT}")
        self.changes[how] += 1

    def check_dtype(self, dtype: pyth.dtype) -> None:
        if wider := _WIDER_DTYPES.get(dtype):
            how = f"of {dtype._name} as {wider._name}"
            self.convert_or_refuse(how, f"{dtype._name} type; convert it with to({wider})")

    def numbers(self, code: str, *values: float) -> None:
        if not self.text:
            self.write(struct.pack(f"<{len(values)}{code}", *values))
        elif values:
            format = b"%.17g" if code == "d" else b"%d"
            self.write(b" ".join(format % value for value in values) + b"\n")

    def raw(self, data: bytes) -> None:
        self.write(data + b"\n" if self.text and data else data)

    def string(self, value: str | bytes | bytearray) -> None:
        data = _encoded(value)
        if len(data) >= 2**31:
            raise ValueError(f"a string of {len(data)} bytes is too long for Torch7")
        self.numbers("i", len(data))
        self.raw(data)

    def tag(self, tag: int) -> None:
        self.numbers("i", tag)

    def write_reference(self, tag: int, value: Any) -> bool:
        """Write a tag and an index. Return whether the object is new, and so needs its body."""
        count = len(self.indices)
        index, _ = self.indices.setdefault(id(value), (count + 1, value))
        self.tag(tag)
        self.numbers("i", index)
        return index > count

    def begin_instance(self, value: Any, name: str, version: int = 1) -> bool:
        new = self.write_reference(_INSTANCE, value)
        if new:
            self.string(f"V {version:d}")
            self.string(name)
        return new

    def write_object(self, value: Any) -> Iterable[Any]:
        """Write the start of an object, and return the objects that must follow it."""
        value = _plain(value)
        if value is None:
            self.tag(_NIL)
        elif isinstance(value, bool):
            self.tag(_BOOLEAN)
            self.numbers("i", value)
        elif isinstance(value, Real) and not is_numpy(value, "timedelta64"):
            self.number(value)
        elif isinstance(value, (str, bytes, bytearray)):
            self.tag(_STRING)
            self.string(value)
        elif isinstance(value, (Mapping, list, tuple)):
            if self.write_reference(_TABLE, value):
                self.numbers("i", len(value))
                return _pairs(value)
        elif isinstance(value, pyth.Tensor):
            return self.tensor(value, value)
        elif is_numpy(value) and not is_masked(value):
            array = as_array(value)
            if not (array and array.is_native):
                raise TypeError(f"Torch7 has nothing that holds an array of {value.dtype}")
            return self.tensor(value, array.data.contiguous())
        elif isinstance(value, pyth.Storage):
            if id(value) not in self.indices:
                self.check_dtype(value.dtype)
            self.storage(value)
        elif isinstance(value, pyth.Generator):
            self.generator(value)
        elif isinstance(value, Record):
            # A class may be called "function" too, but has no bytecode.
            is_function = value.name == "function" and value.args
            return self.function(value) if is_function else self.record(value)
        elif is_foreign_tensor(value):
            raise unsupported_type(value, "Torch7 has nothing that holds")
        else:
            raise TypeError(f"Torch7 has nothing that holds the type {type_name(value)}; {USE_PT}")
        return ()

    def number(self, value: Real) -> None:
        if isinstance(value, int) and abs(value) > sys.float_info.max:
            raise ValueError(f"Torch7's doubles cannot hold {value.bit_length()} bits")
        if float(value) != value and value == value:
            raise ValueError(f"Torch7's numbers are doubles, which cannot hold {value}; {USE_PT}")
        self.tag(_NUMBER)
        self.numbers("d", float(value))

    def tensor(self, original: Any, tensor: pyth.Tensor) -> Iterable[Any]:
        if tensor.is_sparse or tensor.is_quantized:
            kind, method = densify_hint(tensor)
            raise TypeError(f"Torch7 has no {kind} tensors; use {method}() first, or {USE_PT}")
        if not self.begin_instance(original, _class_name(tensor.dtype, "Tensor")):
            return ()
        sizes, strides = tuple(tensor.shape) or (1,), tensor.stride() or (1,)
        self.check_dtype(tensor.dtype)
        if not tensor.ndim:
            refusal = "0-dim tensors; use view(1) or item()"
            self.convert_or_refuse("of no dimensions with the size [1]", refusal)
        if not check_extent(tensor):
            if tensor.ndim > 1:
                refusal = f"empty size but [0]; reshape(0) this one of {list(sizes)}"
                self.convert_or_refuse("of no elements with the size [0]", refusal)
            sizes = strides = ()
        self.numbers("i", len(sizes))
        self.numbers("q", *sizes)
        self.numbers("q", *strides)
        self.numbers("q", tensor.storage_offset() + 1 if sizes else 1)
        storage = tensor.storage()
        if not (sizes or len(storage)):
            return [None]
        if original is tensor and id(storage) not in self.indices:
            self.first_views[str(len(self.indices))] = tensor
        self.storage(storage)
        return ()

    def storage(self, storage: pyth.Storage) -> None:
        if not self.begin_instance(storage, _class_name(storage.dtype, "Storage")):
            return
        self.numbers("q", len(storage))
        self.chunks.append(_elements(storage, len(storage), self.text))
        self.start_chunk()

    def generator(self, generator: pyth.Generator) -> None:
        if generator.stream != "torch7":
            raise ValueError(
                f"Torch7 cannot resume the {generator.stream!r} stream; save its get_state(), "
                f"or {USE_PT}"
            )
        if self.begin_instance(generator, "torch.Generator"):
            self.raw(bytes(memoryview(generator.get_state())))

    def function(self, record: Record) -> Iterable[Any]:
        if record.version not in _FUNCTIONS or [type(arg) for arg in record.args] != [bytes]:
            raise ValueError(f"{record!r} is not a function as `load` gives them")
        # The oldest form has no index, so it could not be shared or lie in a cycle.
        if not self.write_reference(max(record.version, _UNINDEXED_FUNCTION + 1), record):
            return ()
        self.string(record.args[0])
        return [record.fields]

    def record(self, record: Record) -> Iterable[Any]:
        name, fields = record.name, record.fields
        is_hash, is_vector = name in ("tds.Hash", "tds_hash"), name == "tds.Vec"
        if name in BUILT_IN_CLASSES or name == "torch.Generator":
            raise ValueError(f"a record cannot be named {name!r}")
        has_gpus = name == "nn.DataParallelTable" and list(map(type, record.args)) == [list]
        if len(record.args) != (name == "nn.GPU" or has_gpus) or record.version < 0:
            raise ValueError(f"Torch7 has no place for the args or version of {record!r}")
        if not self.begin_instance(record, name, record.version):
            return ()
        if not is_hash and not is_vector:
            return [*record.args, fields]
        self.numbers("q", len(fields))
        return _pairs(fields, may_become_list=False) if is_hash else list(fields)


def _class_name(dtype: pyth.dtype, kind: str) -> str:
    if dtype not in WRITABLE_DTYPES:
        raise TypeError(f"Torch7 has nothing that holds {dtype}; convert it, or {USE_PT}")
    return f"torch.{_WIDER_DTYPES.get(dtype, dtype)._legacy_name}{kind}"


def encode(objects: list[Any], text: bool, changes: Counter[str] | None = None) -> Iterable[Any]:
    """With `changes`, tensors that Torch7 lacks are converted, and are counted there."""
    writer, finished = _Writer(text, changes), object()
    stack: list[tuple[Any, Iterator[Any]]] = [(objects, iter(objects))]
    while stack:
        value = next(stack[-1][1], finished)
        if value is finished:
            stack.pop()
            continue
        try:
            following = writer.write_object(value)
        except (TypeError, ValueError) as error:
            raise with_path(error, objects[0], [*(parent for parent, _ in stack), value]) from None
        if following:
            stack.append((value, iter(following)))
            if len(stack) > MAX_DEPTH + 1:
                raise ValueError(f"save: objects nest more than {MAX_DEPTH:,} deep")
    views = writer.first_views
    may_overlap = not all(view.storage().resizable() for view in views.values())
    for _ in overlapping(views) if may_overlap else ():
        refusal = "way for two storages to share memory, as after view(dtype); clone() one tensor"
        writer.convert_or_refuse("as a copy of memory that was shared", refusal)
    return chain.from_iterable(writer.chunks)
