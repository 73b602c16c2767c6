"""Writes PyTorch's zip format: a pickle, and a member for each storage that it refers to."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, groupby
from pickle import (
    BINPERSID,
    BUILD,
    EMPTY_DICT,
    EMPTY_TUPLE,
    MARK,
    NEWFALSE,
    NEWOBJ,
    NEWTRUE,
    REDUCE,
    SETITEM,
    TUPLE,
)
from typing import Any

import pyth
from pyth._interop.high_rank import stored_class
from pyth._serialization.dtypes import (
    DTYPES,
    STORAGE_CLASSES,
    DTypeInfo,
    dtype_info,
    is_unquantized_dtype,
)
from pyth._serialization.objects import Record
from pyth._serialization.pytorch.modules import class_name, function_name
from pyth._serialization.pytorch.pickler import (
    Global,
    Pickler,
    Steps,
    global_opcode,
    int_opcode,
    str_opcode,
)
from pyth._serialization.pytorch.rebuild_torch import (
    RETURN_TYPES,
    attributes_of,
    check_indices,
    is_attribute,
)
from pyth._serialization.tensors import (
    Array,
    as_array,
    check_extent,
    storage_chunks,
    unsupported_type,
)
from pyth._serialization.traversal import is_module
from pyth._serialization.zip_writer import Member, zip_chunks

_FOLDER = "archive/"
_PICKLE_FORMAT = 1  # of the `pyth._rebuild_*` calls
_WITH_STATE = "torch._tensor._rebuild_from_type_v2"
_PUBLIC_CLASSES = {cls for cls in vars(pyth).values() if isinstance(cls, type)}


@dataclass(slots=True)
class _StorageEntry:
    """A storage, and the range of addresses that it covers."""

    storage: pyth.Storage
    info: DTypeInfo
    device: str
    start: int
    size: int
    key: int = -1  # of its block


@dataclass(slots=True)
class _Block:
    """One zip member: storages that overlap, such as a tensor's and that of its `view(dtype)`."""

    key: int
    entries: list[_StorageEntry]  # by address
    info: DTypeInfo
    start: int
    size: int

    @classmethod
    def of(cls, key: int, entries: list[_StorageEntry]) -> _Block:
        largest = entries[0]
        start, size = largest.start, largest.size
        if len(entries) > 1:
            largest = max(entries, key=lambda entry: entry.size)
            widest = max(entries, key=lambda entry: entry.info.size)
            start -= (start - widest.start) % widest.info.size
            size = max(entry.start + entry.size for entry in entries) - start
            size += -size % largest.info.size
        info = largest.info if largest.info.name in STORAGE_CLASSES else DTYPES["uint8"]
        return cls(key, entries, info, start, size)

    def chunks(self) -> Iterator[Any]:
        done = self.entries[0].start
        if done > self.start:
            yield bytes(done - self.start)
        for entry in self.entries:
            if entry.start + entry.size > done:
                yield from storage_chunks(entry.storage, done - entry.start, entry.size)
                done = entry.start + entry.size
        if done < self.start + self.size:
            yield bytes(self.start + self.size - done)


@dataclass(slots=True)
class _StorageRef:
    """A reference to a storage, whose opcodes wait until all overlaps are known."""

    entry: _StorageEntry
    info: DTypeInfo
    offset: int | None = None  # of a tensor, in bytes; None for a bare storage
    size_and_stride: bytes = b""
    requires_grad: bool = False
    form: str = "call"  # or "arguments", with the function apart, or "start", for quantized ones


@lru_cache(maxsize=256)
def _size_and_stride(sizes: tuple[int, ...], strides: tuple[int, ...]) -> bytes:
    return b"".join((MARK, *map(int_opcode, sizes), TUPLE, MARK, *map(int_opcode, strides), TUPLE))


class _Writer(Pickler):
    def __init__(self) -> None:
        super().__init__()
        self.entries: dict[Any, _StorageEntry] = {}
        self.unfinished: set[int] = set()  # tensors whose attributes are being written
        self.constants: dict[bytes, bytes] = {}

    def save(self, value: Any) -> Steps:
        kind = type(value)
        if isinstance(value, pyth.Tensor):
            is_parameter = "pyth.nn" in sys.modules and kind is pyth.nn.Parameter
            return self.parameter(value) if is_parameter else self.tensor(value)
        if isinstance(value, pyth.Storage) and kind in _PUBLIC_CLASSES:
            return self.storage(value)
        if kind is Array or _has_unsupported_dtype(value):
            return self.tensor_of_bytes(value)
        if kind is pyth.Size:
            return self.call(value, "torch.Size", tuple(value))
        if kind is pyth.device:
            index = () if value.index is None else (value.index,)
            return self.call(value, "torch.device", value.type, *index)
        if kind in (pyth.dtype, pyth.qscheme, pyth.memory_format):
            package = "pyth" if kind is pyth.memory_format else "torch"
            return iter([Global(f"{package}.{value._name}")])
        if kind is pyth.layout:
            return self.call(value, "torch.serialization._get_layout", f"torch.{value._name}")
        if kind is pyth.Generator:
            return self.generator(value)
        if RETURN_TYPES.get(kind.__name__) is kind:
            return self.call(value, f"torch.return_types.{kind.__name__}", tuple(value))
        if is_module(value):
            return self.module(value)
        if name := function_name(value):
            return iter([Global(name)])
        return super().save(value)

    def module(self, module: Any) -> Steps:
        self.write(global_opcode(class_name(module)) + EMPTY_TUPLE + NEWOBJ)
        self.memoize(module)
        yield module.__getstate__()
        self.write(BUILD)

    def parameter(self, parameter: pyth.Tensor) -> Steps:
        state = _state_of(parameter)
        state.pop("requires_grad", None)
        self.begin(parameter)
        function = "torch._utils._rebuild_parameter" + "_with_state" * bool(state)
        parts = parameter.detach(), parameter.requires_grad, None
        yield from self.call(parameter, function, *parts, *[state] * bool(state))

    def begin(self, tensor: pyth.Tensor) -> None:
        if id(tensor) in self.unfinished:
            raise ValueError("cannot store a tensor whose attributes lead back to it")
        self.unfinished.add(id(tensor))

    def entry_of(self, storage: pyth.Storage, quantized: DTypeInfo | None = None) -> _StorageEntry:
        """PyTorch gives quantized tensors a class of storage, which no other tensor can view."""
        key = id(storage), quantized
        if key not in self.entries:
            info, size = quantized or DTYPES[storage.dtype._name], storage.nbytes()
            device = str(storage.device) if storage.is_cuda else "cpu"
            self.entries[key] = _StorageEntry(storage, info, device, storage.data_ptr(), size)
        return self.entries[key]

    def ref_to(self, tensor: pyth.Tensor, quantized: DTypeInfo | None = None) -> _StorageRef:
        storage, sizes, strides = tensor.storage(), tensor.shape, tensor.stride()
        check_extent(tensor)
        entry = self.entry_of(storage, quantized)
        offset = tensor.storage_offset() * entry.info.size
        geometry = _size_and_stride(sizes, strides)
        return _StorageRef(entry, entry.info, offset, geometry, tensor.requires_grad)

    def storage(self, storage: pyth.Storage) -> Steps:
        entry = self.entry_of(storage)
        self.write(_StorageRef(entry, entry.info))
        self.memoize(storage)
        yield from ()

    def tensor(self, tensor: Any) -> Steps:
        is_dense = stored_class(tensor) in _PUBLIC_CLASSES
        if not (is_dense or tensor.is_sparse or tensor.is_quantized):
            raise unsupported_type(tensor, "load could not bring back")
        state = _state_of(tensor)
        if state:
            self.begin(tensor)
            self.write(global_opcode(_WITH_STATE) + MARK)
        between = global_opcode("torch.Tensor") if state else b""
        if is_dense:
            self.write(ref := self.ref_to(tensor))
            if state:
                ref.form, ref.requires_grad = "arguments", False
        elif tensor.is_sparse:
            self.write(global_opcode("torch._utils._rebuild_sparse_tensor") + between)
            indices = tensor._indices()
            # Loading checks each index, and so refuses more of them than the file holds.
            indices = indices.contiguous() if 0 in indices.stride() else indices
            parts = indices, tensor._values(), tensor.shape
            try:
                check_indices(indices, tensor.shape, tensor.is_coalesced())
            except IndexError as error:  # they were changed through `_indices()`
                raise ValueError(str(error)) from None
            yield tensor.layout, (*parts, tensor.is_coalesced())
        else:
            self.write(global_opcode("torch._utils._rebuild_qtensor") + between + MARK)
            self.write(ref := self.ref_to(tensor._integers, dtype_info(tensor.dtype._name)))
            ref.form = "start"
            # PyTorch tells the two kinds of channels apart by the type of the zero points.
            per_tensor = tensor.qscheme() is pyth.per_tensor_affine
            scheme = pyth.per_tensor_affine if per_tensor else pyth.per_channel_affine
            yield from ((scheme, *tensor._parameters.copied()), False)
            self.write(global_opcode("collections.OrderedDict") + EMPTY_TUPLE + REDUCE + TUPLE)
        if state:
            yield state
            self.write(TUPLE + REDUCE)
        elif not is_dense:
            self.write(REDUCE)
        self.memoize(tensor)

    def tensor_of_bytes(self, value: Any) -> Steps:
        """A tensor of a dtype that pyth lacks, whose last dimension is bytes."""
        array = value if type(value) is Array else as_array(value)
        assert array
        info, data = dtype_info(array.dtype), array.data
        if any(step % info.size for step in (*data.stride()[:-1], data.storage_offset())):
            data = data.clone(memory_format=pyth.contiguous_format)
        ref = self.ref_to(data)
        strides = tuple(step // info.size for step in data.stride()[:-1])
        ref.info, ref.size_and_stride = info, _size_and_stride(array.shape, strides)
        self.write(ref)
        self.memoize(value)
        yield from ()

    def generator(self, generator: pyth.Generator) -> Steps:
        if generator.stream == "pytorch":
            yield from self.call(generator, "torch._C.Generator", generator.device)
            yield generator.initial_seed(), None, generator.get_state()
            self.write(BUILD)
            return
        state = bytes(memoryview(generator.get_state()))
        if generator.device.type == "cpu":
            yield from self.call(generator, "pyth._rebuild_generator", _PICKLE_FORMAT, state)
        else:
            parts = _PICKLE_FORMAT, generator.device.index, state
            yield from self.call(generator, "pyth._rebuild_gpu_generator", *parts)

    def constant(self, opcodes: bytes) -> bytes:
        """Written in full the first time, and fetched from the memo after that."""
        if opcodes in self.constants:
            return self.constants[opcodes]
        store, self.constants[opcodes] = self.memo_opcodes()
        return opcodes + store

    def persistent_id(self, block: _Block) -> bytes:
        cls, device = global_opcode(STORAGE_CLASSES[block.info.name]), block.entries[0].device
        kind = self.constant(_STORAGE) + self.constant(cls)
        location = str_opcode(str(block.key)) + self.constant(str_opcode(device))
        count = int_opcode(block.size // block.info.size)
        return MARK + kind + location + count + TUPLE + BINPERSID

    def opcodes_of(self, ref: _StorageRef, block: _Block) -> bytes:
        entry, info = ref.entry, ref.info
        shift, is_retyped = entry.start - block.start, info != block.info
        if ref.offset is None:
            if not is_retyped and entry.size == block.size:
                return self.persistent_id(block)
            function = global_opcode("pyth._rebuild_window")
            start = function + MARK + int_opcode(_PICKLE_FORMAT) + str_opcode(info.name)
            extent = int_opcode(shift) + int_opcode(entry.size // info.size)
            return start + self.persistent_id(block) + extent + TUPLE + REDUCE

        offset, remainder = divmod(shift + ref.offset, info.size)
        if remainder:
            raise ValueError(
                f"save: a tensor of {info.name} overlaps another at an offset that is no whole "
                "number of elements; clone() it first"
            )
        if ref.form == "start":
            return self.persistent_id(block) + int_opcode(offset) + ref.size_and_stride
        if is_retyped and ref.requires_grad:  # for which PyTorch's own call fails
            arguments = self.opcodes_of(replace(ref, requires_grad=False, form="arguments"), block)
            state = EMPTY_DICT + str_opcode("requires_grad") + NEWTRUE + SETITEM
            return global_opcode(_WITH_STATE) + MARK + arguments + state + TUPLE + REDUCE
        version = 3 if is_retyped else 2
        function = self.constant(global_opcode(f"torch._utils._rebuild_tensor_v{version}"))
        return b"".join(
            (
                *(function, global_opcode("torch.Tensor") if ref.form == "arguments" else b""),
                *(MARK, self.persistent_id(block), int_opcode(offset), ref.size_and_stride),
                NEWTRUE if ref.requires_grad else NEWFALSE,
                *(self.constant(global_opcode("collections.OrderedDict")), EMPTY_TUPLE, REDUCE),
                global_opcode(f"torch.{info.name}") if is_retyped else b"",
                TUPLE if ref.form == "arguments" else TUPLE + REDUCE,
            )
        )


_STORAGE = str_opcode("storage")


def _has_unsupported_dtype(value: Any) -> bool:
    """Whether `load` would give this for a tensor of a dtype that pyth lacks."""
    array = as_array(value) if type(value) is Record else None
    if array is None or (value.version, value.args) != (1, ()):
        return False
    return dtype_info(array.dtype).dtype is None and is_unquantized_dtype(array.dtype)


def _state_of(tensor: Any) -> dict[str, Any]:
    """What PyTorch's rebuild functions have no argument for, and so is set as attributes."""
    state: dict[str, Any] = {}
    is_dense = stored_class(tensor) in _PUBLIC_CLASSES
    if is_dense and any(tensor.names):
        state["names"] = tensor.names
    for name, value in attributes_of(tensor).items():
        if not is_attribute(tensor, name):
            raise ValueError(f"cannot store the attribute {name!r} of a tensor")
        state[name] = value
    if tensor.requires_grad and (state or not is_dense):
        state["requires_grad"] = True
    return state


def _blocks(entries: Iterable[_StorageEntry]) -> list[_Block]:
    """In the order of their first use, so that equal objects give equal files."""

    def address_space(entry: _StorageEntry) -> tuple[str, str]:
        return entry.device, "" if entry.info.dtype else entry.info.name

    groups: dict[int, list[_StorageEntry]] = {}
    by_address = sorted(entries, key=lambda entry: (address_space(entry), entry.start))
    for _, same in groupby(by_address, address_space):
        end = 0
        group: list[_StorageEntry] = []
        for entry in same:
            if not entry.size:
                groups[id(entry)] = [entry]
                continue
            group = group if entry.start < end else []
            group.append(entry)
            groups[id(entry)], end = group, max(end, entry.start + entry.size)

    blocks: list[_Block] = []
    for entry in entries:
        if entry.key < 0:
            blocks.append(_Block.of(len(blocks), groups[id(entry)]))
            for member in blocks[-1].entries:
                member.key = blocks[-1].key
    return blocks


def encode(root: Any) -> Iterable[Any]:
    writer = _Writer()
    writer.dump(root)
    blocks = _blocks(writer.entries.values())
    parts = [
        writer.opcodes_of(part, blocks[part.entry.key]) if type(part) is _StorageRef else part
        for part in writer.parts
    ]
    chunks: list[tuple[int, Iterable[Any]]] = []
    for kind, same in groupby(parts, type):
        found: list[Any] = list(same)
        chunks += [(len(data := b"".join(found)), [data])] if kind is bytes else found
    size = sum(size for size, _ in chunks)
    buffers = chain.from_iterable(chunk for _, chunk in chunks)

    def members() -> Iterator[Member]:
        yield f"{_FOLDER}data.pkl", size, buffers
        yield f"{_FOLDER}byteorder", 6, [b"little"]
        for block in blocks:
            yield f"{_FOLDER}data/{block.key}", block.size, block.chunks()
        yield f"{_FOLDER}version", 2, [b"3\n"]

    return zip_chunks(members())
