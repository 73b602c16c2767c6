"""Writes a pickle of plain data, in the opcodes that PyTorch's `weights_only` reader takes.

Python's own pickler imports whatever it names, and recurses.
"""

from __future__ import annotations

import struct
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from pickle import (
    APPENDS,
    BINBYTES8,
    BINFLOAT,
    BINGET,
    BININT,
    BININT1,
    BININT2,
    BINPUT,
    BINUNICODE,
    BINUNICODE8,
    BUILD,
    BYTEARRAY8,
    EMPTY_DICT,
    EMPTY_LIST,
    EMPTY_TUPLE,
    GLOBAL,
    LONG1,
    LONG4,
    LONG_BINGET,
    LONG_BINPUT,
    MARK,
    NEWFALSE,
    NEWOBJ,
    NEWTRUE,
    NONE,
    POP,
    PROTO,
    REDUCE,
    SETITEMS,
    STOP,
    TUPLE,
    TUPLE1,
    TUPLE2,
)
from typing import Any

from pyth._serialization.numpy_arrays import array_parts, description_of, is_masked, is_numpy
from pyth._serialization.objects import Record, Table
from pyth._serialization.pytorch.python_rules import FACTORIES, SCALAR_TYPES
from pyth._serialization.pytorch.unpickling import Budget, is_free_name
from pyth._serialization.walking import located, unstorable

# A writer puts down opcodes, and yields the objects that must be written in between.
Steps = Iterator[Any]

# Protocol 2 spells bytes as text, which is larger and slower. Past these sizes they go as they are,
# which `weights_only` cannot read.
_ALL_SPELLED_ARRAYS = 4 << 20
_CHUNK = 1 << 20
_LARGEST_SPELLED_BYTES = 1 << 30


def integer(value: int) -> bytes:
    if 0 <= value < 1 << 16:
        return BININT1 + bytes((value,)) if value < 256 else BININT2 + value.to_bytes(2, "little")
    if -(1 << 31) <= value < 1 << 31:
        return BININT + value.to_bytes(4, "little", signed=True)
    data = value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True)
    if len(data) < 256:
        return LONG1 + bytes((len(data),)) + data
    return LONG4 + len(data).to_bytes(4, "little") + data


def text(value: str) -> bytes:
    data = value.encode("utf-8", "surrogatepass")
    if len(data) < 1 << 32:
        return BINUNICODE + len(data).to_bytes(4, "little") + data
    return BINUNICODE8 + len(data).to_bytes(8, "little") + data


@cache
def named(name: str) -> bytes:
    module, _, member = name.rpartition(".")
    return GLOBAL + f"{module}\n{member}\n".encode()


def _spelled(data: bytes | bytearray) -> Iterator[bytes]:
    for start in range(0, len(data), _CHUNK):
        yield data[start : start + _CHUNK].decode("latin-1").encode()


def _memo_opcode(short: bytes, long: bytes, key: int) -> bytes:
    return short + bytes((key,)) if key < 256 else long + key.to_bytes(4, "little")


_ATOMS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: NONE,
    bool: lambda value: NEWTRUE if value else NEWFALSE,
    int: integer,
    float: lambda value: BINFLOAT + struct.pack(">d", value),
}


class Name(str):
    """A class, a function or a constant, which the reader will look up."""


class Pickler:
    def __init__(self) -> None:
        # Bytes, or for large data a size and buffers, which are read only as they are written.
        self.parts: list[Any] = [PROTO + b"\2"]
        self.put = self.parts.append
        # By id: the object, so that no other takes its id, and the place for its memo opcode.
        self._written: dict[int, tuple[Any, int]] = {}
        self._recalls: dict[int, bytes] = {}
        self._memo_size = self._array_bytes = 0

    def dump(self, root: Any) -> None:
        stack: list[tuple[Any, Steps]] = [(root, iter((root,)))]
        put, written = self.put, self._written
        try:
            while stack:
                for value in stack[-1][1]:
                    kind = type(value)
                    if kind in _ATOMS:
                        put(_ATOMS[kind](value))
                    elif id(value) in written:
                        self._recall(value)
                    elif kind is str:
                        put(text(value))
                        self.remember(value)
                    else:
                        stack.append((value, self.object(value)))
                        break
                else:
                    stack.pop()
        except (TypeError, ValueError) as error:
            raise located(error, root, [value for value, _ in stack]) from None
        put(STOP)

    def memo_opcodes(self) -> tuple[bytes, bytes]:
        """For a new entry: the opcode that stores the top of the stack, and the one to fetch it."""
        key, self._memo_size = self._memo_size, self._memo_size + 1
        return _memo_opcode(BINPUT, LONG_BINPUT, key), _memo_opcode(BINGET, LONG_BINGET, key)

    def remember(self, value: Any) -> None:
        """`value` is on top of the stack. It goes in the memo only if it comes up again."""
        if id(value) in self._written:  # a cycle has already led to it
            self.put(POP)
            self._recall(value)
        else:
            self._written[id(value)] = value, len(self.parts)
            self.put(b"")

    def _recall(self, value: Any) -> None:
        place = self._written[id(value)][1]
        if place not in self._recalls:
            self.parts[place], self._recalls[place] = self.memo_opcodes()
        self.put(self._recalls[place])

    def call(self, value: Any, function: str, *args: Any) -> Steps:
        self.put(named(function) + MARK)
        yield from args
        self.put(TUPLE + REDUCE)
        self.remember(value)

    def object(self, value: Any) -> Steps:
        kind = type(value)
        if kind is Name:
            self.put(named(value))
        elif kind is tuple:
            self.put(MARK)
            yield from value
            self.put(TUPLE)
            self.remember(value)
        elif kind in (list, deque):
            yield from self._sequence(value)
        elif kind in (dict, OrderedDict, Counter, defaultdict, Table):
            yield from self._mapping(value)
        elif kind in (set, frozenset):
            yield from self.call(value, f"__builtin__.{kind.__name__}", _keys(value))
        elif kind is complex:
            yield from self.call(value, "__builtin__.complex", value.real, value.imag)
        elif kind is range and max(map(abs, (value.start, value.stop, value.step))) < 2**64:
            yield from self.call(value, "__builtin__.xrange", value.start, value.stop, value.step)
        elif kind in (bytes, bytearray):
            yield from self._bytes(value)
        elif kind is Record:
            yield from self._record(value)
        elif is_numpy(value) or is_numpy(value, "generic"):
            yield from self._numpy(value)
        else:
            raise unstorable(value, "load could not bring back")

    def _batch(self, items: Iterable[Any], opcode: bytes) -> Steps:
        self.put(MARK)
        yield from items
        self.put(opcode)

    def _sequence(self, value: Any) -> Steps:
        if type(value) is list:
            self.put(EMPTY_LIST)
            self.remember(value)
        else:
            yield from self.call(value, "collections.deque", (), value.maxlen)
        if value:
            yield from self._batch(value, APPENDS)

    def _mapping(self, value: Any) -> Steps:
        kind, attributes = type(value), getattr(value, "__dict__", {})
        for name in attributes:
            if kind is not OrderedDict or not is_free_name(kind, name):
                raise ValueError(f"cannot store the attribute {name!r} of a {kind.__name__}")
        if kind is dict:
            self.put(EMPTY_DICT)
            self.remember(value)
        elif kind is defaultdict and value.default_factory is not None:
            if value.default_factory not in FACTORIES:
                raise TypeError(
                    f"cannot store a defaultdict of {value.default_factory!r:.80}; use dict() first"
                )
            factory = Name(f"builtins.{value.default_factory.__name__}")
            yield from self.call(value, "collections.defaultdict", factory)
        else:
            package = "pyth" if kind is Table else "collections"
            yield from self.call(value, f"{package}.{kind.__name__}")
        if value:
            pairs = zip(_keys(value), value.values(), strict=True)
            yield from self._batch(chain.from_iterable(pairs), SETITEMS)
        if attributes:
            yield dict(attributes)
            self.put(BUILD)

    def _bytes(self, value: bytes | bytearray) -> Steps:
        if len(value) > _LARGEST_SPELLED_BYTES:
            self._raw(BINBYTES8 if type(value) is bytes else BYTEARRAY8, len(value), [value])
        else:
            size = sum(map(len, _spelled(value)))
            outer = named("__builtin__.bytearray") if type(value) is bytearray else b""
            self.put(outer + named("_codecs.encode") + BINUNICODE + size.to_bytes(4, "little"))
            self.put((size, _spelled(value)))
            yield "latin1"
            self.put(TUPLE2 + REDUCE + (TUPLE1 + REDUCE) * bool(outer))
        self.remember(value)

    def _raw(self, opcode: bytes, size: int, buffers: Iterable[Any]) -> None:
        self.put(opcode + size.to_bytes(8, "little"))
        self.put((size, buffers))

    def _record(self, value: Record) -> Steps:
        """Never as the call that it may stand for, which `torch.load` would run."""
        slots = {name: getattr(value, name) for name in ("name", "version", "args", "fields")}
        if list(map(type, slots.values()))[:3] != [str, int, tuple]:
            raise TypeError("a record's name, version and args must be a str, an int and a tuple")
        self.put(named("pyth.Record") + EMPTY_TUPLE + NEWOBJ)
        self.remember(value)
        yield None, slots
        self.put(BUILD)

    def _numpy(self, value: Any) -> Steps:
        import numpy

        if isinstance(value, numpy.generic):
            names = [name for name in sorted(SCALAR_TYPES) if getattr(numpy, name) == value.dtype]
            names += [name for name in SCALAR_TYPES if getattr(numpy, name) is type(value)]
            if not names:
                raise unstorable(value, "load could not bring back")
            yield from self.call(value, f"numpy.{names[-1]}", numpy.asarray(value))
        elif is_masked(value) and type(value) is numpy.ma.MaskedArray:
            fill = None if value._fill_value is None else numpy.asarray(value.fill_value)  # type: ignore[attr-defined]
            options = None, False, True, 0, fill, True, bool(value.hardmask)
            yield from self.call(value, "numpy.ma.MaskedArray", value.data, value.mask, *options)
        elif type(value) in (numpy.ndarray, numpy.memmap):
            yield from self._array(value)
        else:
            raise unstorable(value, "load could not bring back")

    def _array(self, value: Any) -> Steps:
        order = "F" if value.flags.fnc else "C"
        self.put(named("numpy.ndarray") + MARK)
        yield from (value.shape, description_of(value.dtype))
        self._array_bytes += value.nbytes
        if self._array_bytes > _ALL_SPELLED_ARRAYS:
            self._raw(BYTEARRAY8, value.nbytes, array_parts(value.T if order == "F" else value))
        else:
            yield bytearray(value.tobytes(order))
        yield from (0, None, order)
        self.put(TUPLE + REDUCE)
        self.remember(value)


def _keys(container: Any) -> list[Any]:
    """`load` has a limit on the parts of a key."""
    return list(map(Budget(2**60).key, container))
