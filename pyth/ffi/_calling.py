"""Turns Python's arguments into C's, makes the call, and finds what it returned and changed."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable
from typing import Any

import pyth
from pyth._core.capi import adopt_address
from pyth._interop.compact import storage_extent
from pyth.extension import _check_no_grad, _is_pytorch_tensor, declare_write
from pyth.ffi._calls import address_of, call, is_saved, private_alias
from pyth.ffi._declarations import STRUCTS, Prototype

FLOATS = ("float", "double", "long double")
DLPACK_CPU_DEVICES = (1, 3)  # ordinary and pinned memory


def as_tensor(given: Any, kind: str, type_name: str) -> pyth.Tensor:
    """A tensor on the memory of an argument, which C can safely read and write."""
    wanted = getattr(pyth, f"{type_name}Tensor")
    is_foreign = kind == "Tensor" and not isinstance(given, pyth.Tensor)
    if not (hasattr(given, "__dlpack__") if is_foreign else isinstance(given, getattr(pyth, kind))):
        raise TypeError(f"expected a {type_name}{kind}, got {type(given).__name__}")
    if getattr(given, "is_sparse", False):
        raise TypeError("C cannot read a sparse tensor; call to_dense() first")
    if given.__dlpack_device__()[0] not in DLPACK_CPU_DEVICES if is_foreign else given.is_cuda:
        raise TypeError(f"C cannot read memory on {given.device}; call cpu() first")
    if is_foreign:
        try:
            given = pyth.from_dlpack(given.detach() if _is_pytorch_tensor(given) else given)
        except BufferError as error:
            raise BufferError(str(error).replace("pass copy=True", "pass a copy")) from None
    if given.dtype != wanted.dtype:
        raise TypeError(f"expected a {type_name}{kind} ({wanted.dtype}), got {given.dtype}")
    tensor: pyth.Tensor = wanted(given) if kind == "Storage" else given
    _ = tensor.cptr  # refuses read-only and misaligned memory
    return tensor


def geometry(tensor: pyth.Tensor) -> object:
    """Where the elements lie. C sees size [1] for a 0-dim tensor, and any empty one alike."""
    steps = [step for size, step in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]
    start = address_of(tensor.storage()), tensor.storage_offset()
    return tensor.numel() and (tuple(tensor.shape) or (1,), steps, start)


def span_of(tensor: pyth.Tensor) -> range:
    """From the first element to the last. Code that ignores strides writes between them too."""
    first = tensor.storage_offset()
    return range(first, first + storage_extent(tensor))


class Operand:
    """A tensor or a storage for the duration of a call."""

    def __init__(self, given: Any, tensor: pyth.Tensor, detect_writes: bool) -> None:
        self.given, self.is_pytorch = given, _is_pytorch_tensor(given)
        self.alias: pyth.Tensor = private_alias(tensor)
        self.storage = self.alias.storage()
        self.address: int = address_of(given if isinstance(given, pyth.Storage) else self.alias)
        self.geometry, self.span = geometry(self.alias), span_of(self.alias)
        self.snapshot = None
        # PyTorch does not say what it has saved.
        if detect_writes and self.geometry and (self.is_pytorch or is_saved(self.alias)):
            span = self.alias.as_strided((len(self.span),), (1,), self.span.start)
            self.snapshot = span, span.clone()

    def was_reassigned(self) -> bool:
        return not isinstance(self.given, pyth.Storage) and geometry(self.alias) != self.geometry

    def covers(self, tensor: pyth.Tensor) -> bool:
        """Whether the span that this argument had before the call holds all of `tensor`."""
        span, same = span_of(tensor), address_of(tensor.storage()) == address_of(self.storage)
        return same and self.span.start <= span.start and span.stop <= self.span.stop

    def declare_writes(self, operands: Iterable[Operand]) -> None:
        if self.was_reassigned() and not any(operand.covers(self.alias) for operand in operands):
            declare_write(self.alias)  # no snapshot has these elements
        if self.snapshot is not None:
            span, copy = self.snapshot
            was_shrunk = self.span.stop > len(self.storage)
            if was_shrunk or not pyth.equal(span.view(pyth.uint8), copy.view(pyth.uint8)):
                declare_write(self.given if self.is_pytorch else span)


class CallState:
    """One call's arguments, and all that must stay alive for them."""

    def __init__(self) -> None:
        # By identity, so that an object passed twice is one struct, and is locked once.
        self.operands: dict[int, Operand] = {}
        self.generators: dict[int, pyth.Generator] = {}
        self.arrays: list[object] = []

    def owner_of(self, address: int) -> object:
        """The argument, or the storage of one, that has this struct. Otherwise None."""
        for operand in self.operands.values():
            if address == operand.address:
                return operand.given
            for storage in operand.storage, operand.alias.storage():
                if address == address_of(storage):
                    return storage
        return self.generators.get(address)


class Function:
    """A C function. An error that it raises through TH becomes an exception."""

    def __init__(
        self, ffi: Any, library: Any, prototype: Prototype, detect_writes: bool, release_gil: bool
    ) -> None:
        self.__name__, self.__doc__ = prototype.name, prototype.text
        self._ffi, self._type = ffi, prototype.type
        self._frame_type = ffi.typeof(f"struct pyth_{prototype.name} *")
        self._entry_point = self._address(getattr(library, f"pyth_{prototype.name}"))
        self._structs = {ffi.typeof(f"{name} *"): STRUCTS[name] for name in STRUCTS}
        self._detect_writes, self._release_gil = detect_writes, release_gil

    def __repr__(self) -> str:
        return f"<C function {self.__doc__}>"

    def __call__(self, *arguments: Any) -> Any:
        name, types = self.__name__, self._type.args
        if len(arguments) != len(types):
            raise TypeError(
                f"{name}: expected {len(types)} arguments, got {len(arguments)}: {self.__doc__}"
            )
        frame, state = self._ffi.new(self._frame_type), CallState()
        for i, (c_type, value) in enumerate(zip(types, arguments, strict=True)):
            if c_type in self._structs:
                _check_no_grad(value, name, f"argument {i + 1}")
            try:
                setattr(frame, f"a{i}_", self._to_c(c_type, value, state))
            except (TypeError, ValueError, OverflowError, BufferError) as error:
                kind = ValueError if isinstance(error, ValueError) else type(error)
                reason = str(error).removeprefix("cptr: ")
                raise kind(f"{name}: argument {i + 1}: {reason}") from None

        operands = state.operands.values()
        try:
            retained = call(
                name,
                self._entry_point,
                self._address(frame),
                [operand.alias for operand in operands],
                [state.generators[key] for key in sorted(state.generators)],  # one order of locking
                self._release_gil,
            )
            result = self._from_c(frame.result_, state, retained)
        finally:
            for operand in operands:
                operand.declare_writes(operands)
        self._commit_shapes([operand for operand in operands if operand.was_reassigned()])
        return result

    def _address(self, pointer: Any) -> int:
        return int(self._ffi.cast("uintptr_t", pointer))

    def _to_c(self, c_type: Any, value: Any, state: CallState) -> Any:
        if isinstance(value, self._ffi.CData):
            return value
        if c_type in self._structs:
            return self._ffi.cast(c_type, self._pass_struct(value, state, *self._structs[c_type]))
        if c_type.cname == "char *" and isinstance(value, (str, bytes, os.PathLike)):
            if b"\0" in os.fsencode(value):
                raise ValueError(f"a C string cannot hold a null character, got {value!r:.80}")
            value = os.fsencode(value)
        if c_type.kind == "pointer" and isinstance(value, (bytes, list, tuple)):
            state.arrays.append(self._ffi.new(self._ffi.getctype(c_type.item, "[]"), value))
            return state.arrays[-1]
        is_floating = any(name in c_type.cname for name in FLOATS)  # or complex
        if c_type.kind in ("primitive", "enum") and not is_floating:
            return operator.index(value)  # cffi would truncate a tensor that holds a float
        return value

    def _pass_struct(self, value: Any, state: CallState, kind: str, type_name: str) -> int:
        if kind == "Generator":
            if not isinstance(value, pyth.Generator) or value.device.type != "cpu":
                raise TypeError(f"expected a pyth.Generator for the CPU, got {value!r:.80}")
            address: int = address_of(value)
            state.generators[address] = value
            return address
        tensor = as_tensor(value, kind, type_name)
        if id(value) not in state.operands:
            state.operands[id(value)] = Operand(value, tensor, self._detect_writes)
        return state.operands[id(value)].address

    def _from_c(self, value: Any, state: CallState, retained: set[int]) -> Any:
        c_type = self._type.result
        if c_type.kind == "void" or (c_type.kind == "pointer" and not value):
            return None
        if c_type in self._structs:
            address = self._address(value)
            owner = state.owner_of(address)
            if owner is None:
                return adopt_address(address, *self._structs[c_type])
            if address in retained:
                adopt_address(address, *self._structs[c_type])  # and drop that reference
            return owner
        if c_type.cname == "char *":
            return os.fsdecode(self._ffi.string(value))
        if c_type.kind in ("struct", "union"):  # it lies in the frame
            return self._ffi.new(self._ffi.getctype(c_type, "*"), value)[0]
        return float(value) if c_type.cname in FLOATS else value

    def _commit_shapes(self, reassigned: list[Operand]) -> None:
        for operand in reassigned:
            if not isinstance(operand.given, pyth.Tensor):
                raise ValueError(
                    f"{self.__name__}: cannot resize another library's tensor, or change its "
                    f"strides or storage; C turned shape {tuple(operand.given.shape)} into "
                    f"{tuple(operand.alias.shape)}. Pass one of that shape, or a pyth tensor"
                )
        for operand in reassigned:
            operand.given.set_(operand.alias)
