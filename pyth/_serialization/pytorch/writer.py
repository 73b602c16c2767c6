"""Writes PyTorch's zip format: a pickle, and a member for each storage that it refers to."""

from __future__ import annotations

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
    NEWTRUE,
    REDUCE,
    SETITEM,
    TUPLE,
)
from typing import Any

import pyth
from pyth._serialization.numpy_arrays import is_numpy, memory_owner
from pyth._serialization.objects import Record
from pyth._serialization.pytorch.pickling import Name, Pickler, Steps, integer, named, text
from pyth._serialization.pytorch.rebuilding import RETURN_TYPES, attributes_of, is_attribute
from pyth._serialization.pytorch.torch_tensors import (
    ELEMENTS,
    IN_NUMPY,
    STORAGE_CLASSES,
    Element,
    element_named,
    is_plain_type,
)
from pyth._serialization.walking import Array, as_array, check_extent, storage_parts, unstorable
from pyth._serialization.zip_writer import Member, zip_parts

_FOLDER = "archive/"
_OWN_FORMAT = 1  # of the `pyth._rebuild_*` calls
_WITH_STATE = "torch._tensor._rebuild_from_type_v2"
_PUBLIC_CLASSES = {cls for cls in vars(pyth).values() if isinstance(cls, type)}


@dataclass(slots=True)
class _Memory:
    """A storage, and where its bytes go."""

    storage: pyth.Storage
    element: Element
    device: str
    start: int
    size: int
    key: int = -1  # of its block


@dataclass(slots=True)
class _Block:
    """One member: storages that overlap, such as a tensor's and that of its `view(dtype)`."""

    key: int
    memories: list[_Memory]  # by address
    element: Element
    start: int
    size: int

    @classmethod
    def of(cls, key: int, memories: list[_Memory]) -> _Block:
        largest = memories[0]
        start, size = largest.start, largest.size
        if len(memories) > 1:
            largest = max(memories, key=lambda memory: memory.size)
            widest = max(memories, key=lambda memory: memory.element.size)
            start -= (start - widest.start) % widest.element.size
            size = max(memory.start + memory.size for memory in memories) - start
            size += -size % largest.element.size
        return cls(key, memories, largest.element, start, size)

    def parts(self) -> Iterator[Any]:
        done = self.memories[0].start
        if done > self.start:
            yield bytes(done - self.start)
        for memory in self.memories:
            if memory.start + memory.size > done:
                yield from storage_parts(memory.storage, done - memory.start, memory.size)
                done = memory.start + memory.size
        if done < self.start + self.size:
            yield bytes(self.start + self.size - done)


@dataclass(slots=True)
class _Use:
    """A reference to a storage, whose opcodes wait until all overlaps are known."""

    memory: _Memory
    element: Element
    offset: int | None = None  # of a tensor, in bytes; None for a bare storage
    geometry: bytes = b""
    requires_grad: bool = False
    form: str = "call"  # or "arguments", with the function apart, or "start", for quantized ones


@lru_cache(maxsize=256)
def _geometry(sizes: tuple[int, ...], strides: tuple[int, ...]) -> bytes:
    return b"".join((MARK, *map(integer, sizes), TUPLE, MARK, *map(integer, strides), TUPLE))


class _Writer(Pickler):
    def __init__(self) -> None:
        super().__init__()
        self.memories: dict[Any, _Memory] = {}
        self.unfinished: set[int] = set()  # tensors whose attributes are being written
        self.constants: dict[bytes, bytes] = {}

    def object(self, value: Any) -> Steps:
        kind = type(value)
        if isinstance(value, pyth.Tensor):
            return self.tensor(value)
        if isinstance(value, pyth.Storage) and kind in _PUBLIC_CLASSES:
            return self.storage(value)
        if kind is Array or _has_lacking_type(value):
            return self.tensor_of_bytes(value)
        if kind is pyth.Size:
            return self.call(value, "torch.Size", tuple(value))
        if kind is pyth.device:
            index = () if value.index is None else (value.index,)
            return self.call(value, "torch.device", value.type, *index)
        if kind in (pyth.dtype, pyth.qscheme, pyth.memory_format):
            package = "pyth" if kind is pyth.memory_format else "torch"
            return iter([Name(f"{package}.{value._name}")])
        if kind is pyth.layout:
            return self.call(value, "torch.serialization._get_layout", f"torch.{value._name}")
        if kind is pyth.Generator:
            return self.generator(value)
        if RETURN_TYPES.get(kind.__name__) is kind:
            return self.call(value, f"torch.return_types.{kind.__name__}", tuple(value))
        return super().object(value)

    def memory_of(self, storage: pyth.Storage, quantized: Element | None = None) -> _Memory:
        """PyTorch gives quantized tensors a class of storage, which no other tensor can view."""
        key = id(storage), quantized
        if key not in self.memories:
            element, size = quantized or ELEMENTS[storage.dtype._name], storage.nbytes()
            device = str(storage.device) if storage.is_cuda else "cpu"
            self.memories[key] = _Memory(storage, element, device, storage.data_ptr(), size)
        return self.memories[key]

    def use_of(self, tensor: pyth.Tensor, quantized: Element | None = None) -> _Use:
        storage, sizes, strides = tensor.storage(), tensor.shape, tensor.stride()
        check_extent(tensor)
        memory = self.memory_of(storage, quantized)
        offset = tensor.storage_offset() * memory.element.size
        return _Use(memory, memory.element, offset, _geometry(sizes, strides), tensor.requires_grad)

    def storage(self, storage: pyth.Storage) -> Steps:
        memory = self.memory_of(storage)
        self.put(_Use(memory, memory.element))
        self.remember(storage)
        yield from ()

    def tensor(self, tensor: Any) -> Steps:
        is_dense = type(tensor) in _PUBLIC_CLASSES
        if not (is_dense or tensor.is_sparse or tensor.is_quantized):
            raise unstorable(tensor, "load could not bring back")
        state = _state_of(tensor)
        if state:
            if id(tensor) in self.unfinished:
                raise ValueError("cannot store a tensor whose attributes lead back to it")
            self.unfinished.add(id(tensor))
            self.put(named(_WITH_STATE) + MARK)
        between = named("torch.Tensor") if state else b""
        if is_dense:
            self.put(use := self.use_of(tensor))
            if state:
                use.form, use.requires_grad = "arguments", False
        elif tensor.is_sparse:
            self.put(named("torch._utils._rebuild_sparse_tensor") + between)
            indices = tensor._indices()
            # Loading checks each index, and so refuses more of them than the file holds.
            indices = indices.contiguous() if 0 in indices.stride() else indices
            parts = indices, tensor._values(), tensor.shape
            try:
                pyth.sparse_coo_tensor(*parts, is_coalesced=tensor.is_coalesced())
            except IndexError as error:  # they were changed through `_indices()`
                raise ValueError(str(error)) from None
            yield tensor.layout, (*parts, tensor.is_coalesced())
        else:
            self.put(named("torch._utils._rebuild_qtensor") + between + MARK)
            self.put(use := self.use_of(tensor._integers, element_named(tensor.dtype._name)))
            use.form = "start"
            # PyTorch tells the two kinds of channels apart by the type of the zero points.
            per_tensor = tensor.qscheme() is pyth.per_tensor_affine
            scheme = pyth.per_tensor_affine if per_tensor else pyth.per_channel_affine
            yield from ((scheme, *tensor._parameters.copied()), False)
            self.put(named("collections.OrderedDict") + EMPTY_TUPLE + REDUCE + TUPLE)
        if state:
            yield state
            self.put(TUPLE + REDUCE)
        elif not is_dense:
            self.put(REDUCE)
        self.remember(tensor)

    def tensor_of_bytes(self, value: Any) -> Steps:
        """One of a type that pyth lacks, whose last dimension is bytes."""
        array = value if type(value) is Array else as_array(value)
        assert array
        element, data = element_named(array.dtype), array.data
        if any(step % element.size for step in (*data.stride()[:-1], data.storage_offset())):
            data = data.clone(memory_format=pyth.contiguous_format)
        use = self.use_of(data)
        strides = tuple(step // element.size for step in data.stride()[:-1])
        use.element, use.geometry = element, _geometry(array.shape, strides)
        self.put(use)
        self.remember(value)
        yield from ()

    def generator(self, generator: pyth.Generator) -> Steps:
        if generator.stream == "pytorch":
            yield from self.call(generator, "torch._C.Generator", generator.device)
            yield generator.initial_seed(), None, generator.get_state()
            self.put(BUILD)
            return
        state = bytes(memoryview(generator.get_state()))
        if generator.device.type == "cpu":
            yield from self.call(generator, "pyth._rebuild_generator", _OWN_FORMAT, state)
        else:
            parts = _OWN_FORMAT, generator.device.index, state
            yield from self.call(generator, "pyth._rebuild_gpu_generator", *parts)

    def constant(self, opcodes: bytes) -> bytes:
        """Spelled out the first time, and fetched from the memo after that."""
        if opcodes in self.constants:
            return self.constants[opcodes]
        store, self.constants[opcodes] = self.memo_opcodes()
        return opcodes + store

    def reference(self, block: _Block) -> bytes:
        cls, device = named(STORAGE_CLASSES[block.element.name]), block.memories[0].device
        return b"".join(
            (
                *(MARK, self.constant(_STORAGE), self.constant(cls), text(str(block.key))),
                *(self.constant(text(device)), integer(block.size // block.element.size)),
                *(TUPLE, BINPERSID),
            )
        )

    def opcodes_of(self, use: _Use, block: _Block) -> bytes:
        memory, element = use.memory, use.element
        shift, is_retyped = memory.start - block.start, element != block.element
        if use.offset is None:
            if not is_retyped and memory.size == block.size:
                return self.reference(block)
            start = named("pyth._rebuild_window") + MARK + integer(_OWN_FORMAT) + text(element.name)
            place = integer(shift) + integer(memory.size // element.size)
            return start + self.reference(block) + place + TUPLE + REDUCE

        offset, odd = divmod(shift + use.offset, element.size)
        if odd:
            raise ValueError(
                f"save: a tensor of {element.name} overlaps another at an offset that is no whole "
                "number of elements; clone() it first"
            )
        if use.form == "start":
            return self.reference(block) + integer(offset) + use.geometry
        if is_retyped and use.requires_grad:  # for which PyTorch's own call fails
            arguments = self.opcodes_of(replace(use, requires_grad=False, form="arguments"), block)
            state = EMPTY_DICT + text("requires_grad") + NEWTRUE + SETITEM
            return named(_WITH_STATE) + MARK + arguments + state + TUPLE + REDUCE
        function = self.constant(named(f"torch._utils._rebuild_tensor_v{3 if is_retyped else 2}"))
        return b"".join(
            (
                *(function, named("torch.Tensor") if use.form == "arguments" else b""),
                *(MARK, self.reference(block), integer(offset), use.geometry),
                NEWTRUE if use.requires_grad else NEWFALSE,
                *(self.constant(named("collections.OrderedDict")), EMPTY_TUPLE, REDUCE),
                named(f"torch.{element.name}") if is_retyped else b"",
                TUPLE if use.form == "arguments" else TUPLE + REDUCE,
            )
        )


_STORAGE = text("storage")


def _has_lacking_type(value: Any) -> bool:
    """Whether `load` would give this for a tensor of a type that pyth lacks."""
    if is_numpy(value):
        is_plain = type(value).__name__ == "ndarray" and value.dtype.isnative
        owner = memory_owner(value)
        is_loaded = isinstance(owner, pyth.ByteTensor) and min(value.strides, default=0) >= 0
        return is_plain and is_loaded and value.dtype.name in IN_NUMPY
    array = as_array(value) if type(value) is Record else None
    if array is None or (value.version, value.args) != (1, ()):
        return False
    is_lacking = array.dtype not in IN_NUMPY and element_named(array.dtype).dtype is None
    return is_lacking and is_plain_type(array.dtype)


def _state_of(tensor: Any) -> dict[str, Any]:
    """What PyTorch's calls have no place for, and so is set as attributes."""
    state: dict[str, Any] = {}
    is_dense = type(tensor) in _PUBLIC_CLASSES
    if is_dense and any(tensor.names):
        state["names"] = tensor.names
    for name, value in attributes_of(tensor).items():
        if not is_attribute(tensor, name):
            raise ValueError(f"cannot store the attribute {name!r} of a tensor")
        state[name] = value
    if tensor.requires_grad and (state or not is_dense):
        state["requires_grad"] = True
    return state


def _blocks(memories: Iterable[_Memory]) -> list[_Block]:
    """In the order of their first use, so that equal objects give equal files."""

    def space(memory: _Memory) -> tuple[str, str]:
        return memory.device, "" if memory.element.dtype else memory.element.name

    groups: dict[int, list[_Memory]] = {}
    by_address = sorted(memories, key=lambda memory: (space(memory), memory.start))
    for _, alike in groupby(by_address, space):
        end = 0
        group: list[_Memory] = []
        for memory in alike:
            if not memory.size:
                groups[id(memory)] = [memory]
                continue
            group = group if memory.start < end else []
            group.append(memory)
            groups[id(memory)], end = group, max(end, memory.start + memory.size)

    blocks: list[_Block] = []
    for memory in memories:
        if memory.key < 0:
            blocks.append(_Block.of(len(blocks), groups[id(memory)]))
            for member in blocks[-1].memories:
                member.key = blocks[-1].key
    return blocks


def encode(root: Any) -> Iterable[Any]:
    writer = _Writer()
    writer.dump(root)
    blocks = _blocks(writer.memories.values())
    parts = [
        writer.opcodes_of(part, blocks[part.memory.key]) if type(part) is _Use else part
        for part in writer.parts
    ]
    runs: list[tuple[int, Iterable[Any]]] = []
    for kind, alike in groupby(parts, type):
        found: list[Any] = list(alike)
        runs += [(len(data := b"".join(found)), [data])] if kind is bytes else found
    size, buffers = sum(size for size, _ in runs), chain.from_iterable(run for _, run in runs)

    def members() -> Iterator[Member]:
        yield f"{_FOLDER}data.pkl", size, buffers
        yield f"{_FOLDER}byteorder", 6, [b"little"]
        for block in blocks:
            yield f"{_FOLDER}data/{block.key}", block.size, block.parts()
        yield f"{_FOLDER}version", 2, [b"3\n"]

    return zip_parts(members())
