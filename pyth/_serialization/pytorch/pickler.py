"""Writes a pickle of plain data, in the opcodes that PyTorch's `weights_only` reader takes.

Python's own pickler imports whatever it names, and recurses.
"""

from __future__ import annotations

import pickle
import struct
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

from pyth._serialization.limits import Budget
from pyth._serialization.numpy_arrays import array_chunks, descr_of, is_masked, is_numpy
from pyth._serialization.objects import Record, Table
from pyth._serialization.pytorch.rebuild_python import FACTORIES, SCALAR_TYPES
from pyth._serialization.pytorch.unpickler import is_safe_attribute
from pyth._serialization.tensors import unsupported_type
from pyth._serialization.traversal import with_path

# A step writes opcodes, and yields the objects that must be written in between.
Steps = Iterator[Any]

# Protocol 2 stores bytes as text, which is larger and slower. Past these sizes they are stored raw,
# which `weights_only` cannot read.
_MAX_ARRAY_BYTES_AS_TEXT = 4 << 20
_CHUNK = 1 << 20
_MAX_BYTES_AS_TEXT = 1 << 30


def int_opcode(value: int) -> bytes:
    if 0 <= value < 256:
        return pickle.BININT1 + bytes((value,))
    if 0 <= value < 1 << 16:
        return pickle.BININT2 + value.to_bytes(2, "little")
    if -(1 << 31) <= value < 1 << 31:
        return pickle.BININT + value.to_bytes(4, "little", signed=True)
    data = value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True)
    if len(data) < 256:
        return pickle.LONG1 + bytes((len(data),)) + data
    return pickle.LONG4 + len(data).to_bytes(4, "little") + data


def str_opcode(value: str) -> bytes:
    data = value.encode("utf-8", "surrogatepass")
    if len(data) < 1 << 32:
        return pickle.BINUNICODE + len(data).to_bytes(4, "little") + data
    return pickle.BINUNICODE8 + len(data).to_bytes(8, "little") + data


@cache
def global_opcode(name: str) -> bytes:
    module, _, member = name.rpartition(".")
    return pickle.GLOBAL + f"{module}\n{member}\n".encode()


def _as_latin1_text(data: bytes | bytearray) -> Iterator[bytes]:
    for start in range(0, len(data), _CHUNK):
        yield data[start : start + _CHUNK].decode("latin-1").encode()


_ATOMS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: pickle.NONE,
    bool: lambda value: pickle.NEWTRUE if value else pickle.NEWFALSE,
    int: int_opcode,
    float: lambda value: pickle.BINFLOAT + struct.pack(">d", value),
}


class Global(str):
    """A class, a function or a constant, which the unpickler will look up."""


class Pickler:
    def __init__(self) -> None:
        # Bytes, or for large data a size and buffers, which are read only as they are written.
        self.parts: list[Any] = [pickle.PROTO + b"\2"]
        self.write = self.parts.append
        # By id: the object, so that no other takes its id, and the index for its memo opcode.
        self._written: dict[int, tuple[Any, int]] = {}
        self._memo_gets: dict[int, bytes] = {}
        self._memo_size = self._array_bytes = 0

    def dump(self, root: Any) -> None:
        stack: list[tuple[Any, Steps]] = [(root, iter((root,)))]
        write, written = self.write, self._written
        try:
            while stack:
                for value in stack[-1][1]:
                    kind = type(value)
                    if kind in _ATOMS:
                        write(_ATOMS[kind](value))
                    elif id(value) in written:
                        self._write_memo_get(value)
                    elif kind is str:
                        write(str_opcode(value))
                        self.memoize(value)
                    else:
                        stack.append((value, self.save(value)))
                        break
                else:
                    stack.pop()
        except (TypeError, ValueError) as error:
            raise with_path(error, root, [value for value, _ in stack]) from None
        write(pickle.STOP)

    def memo_opcodes(self) -> tuple[bytes, bytes]:
        """For a new entry: the opcode that stores the top of the stack, and the one to fetch it."""
        key, self._memo_size = self._memo_size, self._memo_size + 1
        if key < 256:
            return pickle.BINPUT + bytes((key,)), pickle.BINGET + bytes((key,))
        argument = key.to_bytes(4, "little")
        return pickle.LONG_BINPUT + argument, pickle.LONG_BINGET + argument

    def memoize(self, value: Any) -> None:
        """`value` is on top of the stack. It goes in the memo only if it comes up again."""
        if id(value) in self._written:  # a cycle has already led to it
            self.write(pickle.POP)
            self._write_memo_get(value)
        else:
            self._written[id(value)] = value, len(self.parts)
            self.write(b"")

    def _write_memo_get(self, value: Any) -> None:
        index = self._written[id(value)][1]
        if index not in self._memo_gets:
            self.parts[index], self._memo_gets[index] = self.memo_opcodes()
        self.write(self._memo_gets[index])

    def call(self, value: Any, function: str, *args: Any) -> Steps:
        self.write(global_opcode(function) + pickle.MARK)
        yield from args
        self.write(pickle.TUPLE + pickle.REDUCE)
        self.memoize(value)

    def save(self, value: Any) -> Steps:
        kind = type(value)
        if kind is Global:
            self.write(global_opcode(value))
        elif kind is tuple:
            self.write(pickle.MARK)
            yield from value
            self.write(pickle.TUPLE)
            self.memoize(value)
        elif kind in (list, deque):
            yield from self._sequence(value)
        elif kind in (dict, OrderedDict, Counter, defaultdict, Table):
            yield from self._mapping(value)
        elif kind in (set, frozenset):
            yield from self.call(value, f"__builtin__.{kind.__name__}", _checked_keys(value))
        elif kind is complex:
            yield from self.call(value, "__builtin__.complex", value.real, value.imag)
        elif kind is range and max(map(abs, (value.start, value.stop, value.step))) < 2**64:
            yield from self.call(value, "__builtin__.xrange", value.start, value.stop, value.step)
        elif kind in (bytes, bytearray):
            yield from self._bytes(value)
        elif kind is Record:
            yield from self._record(value)
        elif (kind.__module__, kind.__name__) == ("argparse", "Namespace"):
            self.write(global_opcode("argparse.Namespace") + pickle.EMPTY_TUPLE + pickle.NEWOBJ)
            self.memoize(value)
            yield vars(value)
            self.write(pickle.BUILD)
        elif is_numpy(value) or is_numpy(value, "generic"):
            yield from self._numpy(value)
        else:
            raise unsupported_type(value, "load could not bring back")

    def _marked(self, items: Iterable[Any], opcode: bytes) -> Steps:
        self.write(pickle.MARK)
        yield from items
        self.write(opcode)

    def _sequence(self, value: Any) -> Steps:
        if type(value) is list:
            self.write(pickle.EMPTY_LIST)
            self.memoize(value)
        else:
            yield from self.call(value, "collections.deque", (), value.maxlen)
        if value:
            yield from self._marked(value, pickle.APPENDS)

    def _mapping(self, value: Any) -> Steps:
        kind, attributes = type(value), getattr(value, "__dict__", {})
        for name in attributes:
            if kind is not OrderedDict or not is_safe_attribute(kind, name):
                raise ValueError(f"cannot store the attribute {name!r} of a {kind.__name__}")
        if kind is dict:
            self.write(pickle.EMPTY_DICT)
            self.memoize(value)
        elif kind is defaultdict and value.default_factory is not None:
            factory = value.default_factory
            if factory not in FACTORIES:
                raise TypeError(f"cannot store a defaultdict of {factory!r:.80}; use dict() first")
            name = Global(f"builtins.{factory.__name__}")
            yield from self.call(value, "collections.defaultdict", name)
        else:
            package = "pyth" if kind is Table else "collections"
            yield from self.call(value, f"{package}.{kind.__name__}")
        if value:
            pairs = zip(_checked_keys(value), value.values(), strict=True)
            yield from self._marked(chain.from_iterable(pairs), pickle.SETITEMS)
        if attributes:
            yield dict(attributes)
            self.write(pickle.BUILD)

    def _bytes(self, value: bytes | bytearray) -> Steps:
        if len(value) > _MAX_BYTES_AS_TEXT:
            opcode = pickle.BINBYTES8 if type(value) is bytes else pickle.BYTEARRAY8
            self._raw(opcode, len(value), [value])
        else:
            size = sum(map(len, _as_latin1_text(value)))
            outer = global_opcode("__builtin__.bytearray") if type(value) is bytearray else b""
            self.write(outer + global_opcode("_codecs.encode"))
            self.write(pickle.BINUNICODE + size.to_bytes(4, "little"))
            self.write((size, _as_latin1_text(value)))
            yield "latin1"
            self.write(pickle.TUPLE2 + pickle.REDUCE)
            if outer:
                self.write(pickle.TUPLE1 + pickle.REDUCE)
        self.memoize(value)

    def _raw(self, opcode: bytes, size: int, buffers: Iterable[Any]) -> None:
        self.write(opcode + size.to_bytes(8, "little"))
        self.write((size, buffers))

    def _record(self, value: Record) -> Steps:
        """Never as the call that it may stand for, which `torch.load` would run."""
        slots = {name: getattr(value, name) for name in ("name", "version", "args", "fields")}
        if list(map(type, slots.values()))[:3] != [str, int, tuple]:
            raise TypeError("a record's name, version and args must be a str, an int and a tuple")
        self.write(global_opcode("pyth.Record") + pickle.EMPTY_TUPLE + pickle.NEWOBJ)
        self.memoize(value)
        yield None, slots
        self.write(pickle.BUILD)

    def _numpy(self, value: Any) -> Steps:
        import numpy

        if isinstance(value, numpy.generic):
            names = [name for name in sorted(SCALAR_TYPES) if getattr(numpy, name) == value.dtype]
            names += [name for name in SCALAR_TYPES if getattr(numpy, name) is type(value)]
            if not names:
                raise unsupported_type(value, "load could not bring back")
            yield from self.call(value, f"numpy.{names[-1]}", numpy.asarray(value))
        elif is_masked(value) and type(value) is numpy.ma.MaskedArray:
            fill = None if value._fill_value is None else numpy.asarray(value.fill_value)  # type: ignore[attr-defined]
            options = None, False, True, 0, fill, True, bool(value.hardmask)
            yield from self.call(value, "numpy.ma.MaskedArray", value.data, value.mask, *options)
        elif type(value) in (numpy.ndarray, numpy.memmap):
            yield from self._array(value)
        else:
            raise unsupported_type(value, "load could not bring back")

    def _array(self, value: Any) -> Steps:
        order = "F" if value.flags.fnc else "C"
        self.write(global_opcode("numpy.ndarray") + pickle.MARK)
        yield from (value.shape, descr_of(value.dtype))
        self._array_bytes += value.nbytes
        if self._array_bytes > _MAX_ARRAY_BYTES_AS_TEXT:
            chunks = array_chunks(value.T if order == "F" else value)
            self._raw(pickle.BYTEARRAY8, value.nbytes, chunks)
        else:
            yield bytearray(value.tobytes(order))
        yield from (0, None, order)
        self.write(pickle.TUPLE + pickle.REDUCE)
        self.memoize(value)


def _checked_keys(container: Any) -> list[Any]:
    """`load` has a limit on the parts of a key."""
    return list(map(Budget(2**60).check_key, container))
