"""Turns Python's arguments into C's, makes the call, and turns the result back."""

from __future__ import annotations

import operator
import os
from typing import Any

import pyth
from pyth._core.capi import adopt_address
from pyth.extension import _check_no_grad
from pyth.ffi._calls import address_of, call
from pyth.ffi._declarations import STRUCTS, Prototype
from pyth.ffi._operands import Operand, as_tensor

FLOATS = ("float", "double", "long double")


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
