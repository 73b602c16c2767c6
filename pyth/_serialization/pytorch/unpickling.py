"""Runs a pickle's opcodes as pure data.

Python's own unpickler would do, were it not that a pickle can make it set attributes on whatever
it is given, hash without end, and allocate what a number claims.
"""

from __future__ import annotations

import pickletools
import struct
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Sized
from typing import Any, TypeVar, cast

import pyth
from pyth._serialization.objects import FormatError, Record, Table
from pyth._serialization.source import DAMAGE, Source, damaged

_Sized = TypeVar("_Sized", bound=Sized)

_LARGEST_KEY = 1000
_LARGEST_READ = 1 << 20
_LONGEST_STEP = 9  # an opcode and its argument, where that has a fixed size
_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8"),
    *("SHORT_BINBYTES", "BINBYTES", "BINBYTES8", "BYTEARRAY8"),
}
_SYNONYMS = {
    **dict.fromkeys(("BINSTRING", "SHORT_BINSTRING"), "STRING"),
    **dict.fromkeys(("BINPUT", "LONG_BINPUT"), "PUT"),
    **dict.fromkeys(("BINGET", "LONG_BINGET"), "GET"),
    "FRAME": "PROTO",
    "NEWOBJ": "REDUCE",
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}
# The arguments that are read straight from the buffer. That of a string is its length.
_NUMBERS = {"uint1": "B", "uint2": "<H", "uint4": "<I", "int4": "<i", "float8": ">d"}
_STRINGS = {"unicodestring1": "B", "unicodestring4": "<I"}
_STOP, _TEXT = object(), object()  # steps that the loop runs itself


def _sequence(items: _Sized) -> _Sized:
    """The length of a tensor or an array says nothing about the cost of going through it."""
    if isinstance(items, pyth.Tensor) or hasattr(type(items), "__array_interface__"):
        raise TypeError("expected a sequence, got a tensor or an array")
    return items


def as_text(value: Any) -> Any:
    """With `encoding="bytes"`, even the names in a pickle of Python 2 are bytes."""
    return value.decode("utf-8", "surrogateescape") if type(value) is bytes else value


def is_word(value: Any, *words: str) -> bool:
    """A bare `==` would compare each element of an array, which can claim any number of them."""
    return type(value) in (str, bytes) and as_text(value) in words


class Budget:
    """Bounds the work of copying, which a pickle can ask for again and again in a few bytes."""

    def __init__(self, file_size: int) -> None:
        self._left = 10**6 + 16 * file_size

    def grant(self, size: int) -> None:
        self._left += 16 * size

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise FormatError("the file expands to over 16 times its size, which is the limit")

    def copy_of(self, items: _Sized) -> _Sized:
        self.spend(len(_sequence(items)))
        return items

    def key(self, key: Any) -> Any:
        """Hashing recurses through a tuple, and is not remembered."""
        if type(key) is str:
            return key
        parts = [key]
        for part in parts:
            if isinstance(part, (tuple, frozenset)):
                parts.extend(part)
            elif type(part) is int:
                self.spend(part.bit_length() // 64)
            if len(parts) > _LARGEST_KEY:
                raise FormatError(f"a key has over {_LARGEST_KEY} parts, which is the limit")
        self.spend(len(parts) // 8)
        return key

    def pairs(self, items: Any) -> list[tuple[Any, Any]]:
        items = self.copy_of(items)
        pairs = items.items() if isinstance(items, dict) else map(_sequence, items)
        return [(self.key(key), value) for key, value in pairs]


def global_name(value: Any) -> str | None:
    """A pickle's reference to a class or a function is a record named "global"."""
    if isinstance(value, Record) and value.name == "global" and len(value.args) == 1:
        return value.args[0] if isinstance(value.args[0], str) else None
    return None


def is_free_name(cls: type, name: str) -> bool:
    """An attribute from a file must not hide a method, or answer for a protocol."""
    return not name.startswith("__") and not hasattr(cls, name)


def _same(one: Any, other: Any) -> bool:
    """A pickle writes a number afresh each time that it occurs."""
    are_numbers = type(one) is type(other) and type(one) in (int, float)
    return one is other or (are_numbers and one == other)


class Unpickler:
    """Everything that the pickle names becomes a record, unless a subclass knows better."""

    def __init__(
        self,
        budget: Budget,
        persistent: Callable[[Any], Any] | None = None,
        encoding: str = "utf-8",
    ) -> None:
        self.budget, self._persistent, self.encoding = budget, persistent, encoding
        self._undecoded: dict[str, bytes] = {}

    def as_bytes(self, data: Any) -> bytes | bytearray:
        """Python 2 had one type for bytes and for text."""
        if not isinstance(self.budget.copy_of(data), (str, bytes, bytearray)):
            raise TypeError(f"expected bytes, got a {type(data).__name__}")
        if isinstance(data, str):
            return self._undecoded.get(data) or data.encode("utf-8", "surrogateescape")
        return cast("bytes", data)

    def named(self, name: str) -> Any:
        return Record("global", args=(name,))

    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        return Record(name, args=args)

    def with_state(self, target: Any, state: Any) -> Any:
        """Return `target`, or what takes its place, once it has its state."""
        pair = type(state) is tuple and len(state) == 2
        if pair and isinstance(state[1], dict) and isinstance(state[0], (dict, type(None))):
            state = dict(self.budget.pairs(state[0] or {}) + self.budget.pairs(state[1]))
        if self.encoding == "bytes" and isinstance(state, dict):
            state = {as_text(key): value for key, value in self.budget.pairs(state)}
        if isinstance(target, OrderedDict):
            for key, value in self.budget.pairs(state):
                if is_free_name(OrderedDict, key):
                    setattr(target, key, value)
        elif not isinstance(target, Record):
            raise TypeError(f"a {type(target).__name__} takes no state")
        elif isinstance(state, dict) and all(
            _same(target.fields.get(key, value), value) for key, value in self.budget.pairs(state)
        ):
            target.fields.update(state)
        elif state is not target:  # as for a dict that is its own __dict__
            target.fields["<state>" if "state" in target.fields else "state"] = state
        return target

    def load(self, source: Source) -> Any:
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._memo_keys: dict[int, int] = {}
        wanted = 256  # a file can hold many small pickles
        while not self._run(source, wanted):
            wanted = min(2 * wanted, _LARGEST_READ)
        if not self._stack:
            raise FormatError(f"the pickle that ends at its byte {source.position} holds nothing")
        return self._stack.pop()

    def _run(self, source: Source, wanted: int) -> bool:
        """Run the opcodes in the next `wanted` bytes. Return whether the last was among them."""
        start, left = source.position, source.left
        data = source.take(min(wanted, left), "a pickle")
        filled = len(data)
        end = filled if filled == left else filled - _LONGEST_STEP
        data += bytes(_LONGEST_STEP)
        push, at, place = self._stack.append, 0, 0
        try:
            while at < end:
                place = at
                run, read, size, argument = _STEPS[data[at]]
                at += size
                if size > 1:
                    (argument,) = read(data, place + 1)
                    if run is _TEXT:
                        length, run = argument, None
                        if at + length <= filled:
                            argument = data[at : at + length]
                        else:
                            source.seek(start + at)
                            argument = source.take(length, "a string")
                        argument = argument.decode("utf-8", "surrogatepass")
                        at += length
                elif read is not None:
                    source.seek(start + at)
                    argument = read(source)
                    at = source.position - start
                if run is None:
                    push(argument)
                elif run is _STOP:
                    source.seek(start + at)
                    return True
                else:
                    run(self, argument)
        except FormatError:
            raise
        except DAMAGE as error:
            if not source.ran_out and at <= left:
                raise damaged(f"a pickle is damaged at its byte {start + place}", error) from None
            at = left
        if at >= left:
            raise source.truncated()
        source.seek(start + at)
        return False

    def _take(self, count: int) -> list[Any]:
        items = self._stack[-count:]
        if len(items) < count:
            raise IndexError("too few values are on the stack")
        del self._stack[-count:]
        return items

    def _marked(self) -> list[Any]:
        start = self._marks.pop()
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _call(self, function: Any, args: Any) -> None:
        if type(args) is not tuple:
            raise TypeError(f"a call's arguments are a {type(args).__name__}")
        name = global_name(function)
        if name is None:
            self._stack.append(Record("call", args=(function, args)))
        else:
            self._stack.append(self.call(name, args))

    def _extend(self, items: list[Any]) -> None:
        target = self._stack[-1]
        held = target.fields.setdefault("items", []) if isinstance(target, Record) else target
        if not isinstance(held, (list, deque)):
            raise TypeError(f"a {type(target).__name__} takes no items")
        held.extend(items)

    def _update(self, items: list[Any]) -> None:
        target = self._stack[-1]
        mapping = target.fields if isinstance(target, Record) else target
        if not isinstance(mapping, (dict, Table)):
            raise TypeError(f"a {type(target).__name__} takes no keys")
        for key, value in zip(self._keys(items[::2]), items[1::2], strict=True):
            mapping[key] = value

    def _keys(self, items: list[Any]) -> Iterable[Any]:
        return map(self.budget.key, items)

    def _PROTO(self, _: Any) -> None:
        """Protocols only add opcodes, and frames only group them."""

    def _STRING(self, text: str) -> None:
        data = text.encode("latin-1")
        if self.encoding == "bytes":
            self._stack.append(data)
            return
        self._stack.append(data.decode(self.encoding, "surrogateescape"))
        if self.encoding != "utf-8":
            self._undecoded[self._stack[-1]] = data

    def _NEW(self, kind: type) -> None:
        self._stack.append(kind())

    def _SHORT_TUPLE(self, count: int) -> None:
        self._stack.append(tuple(self._take(count)))

    def _MARK(self, _: Any) -> None:
        self._marks.append(len(self._stack))

    def _POP(self, _: Any) -> None:
        (self._marks if self._marks[-1:] == [len(self._stack)] else self._stack).pop()

    def _POP_MARK(self, _: Any) -> None:
        self._marked()

    def _DUP(self, _: Any) -> None:
        self._stack.append(self._stack[-1])

    def _PUT(self, key: int) -> None:
        self._memo[key] = self._stack[-1]
        if isinstance(self._stack[-1], Record):
            self._memo_keys[id(self._stack[-1])] = key

    def _MEMOIZE(self, _: Any) -> None:
        self._PUT(len(self._memo))

    def _GET(self, key: int) -> None:
        self._stack.append(self._memo[key])

    def _LIST(self, _: Any) -> None:
        self._stack.append(self._marked())

    def _TUPLE(self, _: Any) -> None:
        self._stack.append(tuple(self._marked()))

    def _FROZENSET(self, _: Any) -> None:
        self._stack.append(frozenset(self._keys(self._marked())))

    def _DICT(self, _: Any) -> None:
        items = self._marked()
        self._stack.append({})
        self._update(items)

    def _APPEND(self, _: Any) -> None:
        self._extend(self._take(1))

    def _APPENDS(self, _: Any) -> None:
        self._extend(self._marked())

    def _SETITEM(self, _: Any) -> None:
        self._update(self._take(2))

    def _SETITEMS(self, _: Any) -> None:
        self._update(self._marked())

    def _ADDITEMS(self, _: Any) -> None:
        items = self._marked()
        set.update(self._stack[-1], self._keys(items))

    def _global(self, module: Any, name: Any) -> Any:
        if type(module) is not str or type(name) is not str:
            raise TypeError("a name is not text")
        return self.named(self.budget.copy_of(f"{module}.{name}"))

    def _GLOBAL(self, names: str) -> None:
        self._stack.append(self._global(*names.split(" ", 1)))

    def _STACK_GLOBAL(self, _: Any) -> None:
        self._stack.append(self._global(*self._take(2)))

    def _REDUCE(self, _: Any) -> None:
        self._call(*self._take(2))

    def _NEWOBJ_EX(self, _: Any) -> None:
        function, args, keywords = self._take(3)
        self._call(function, (*self.budget.copy_of(args), keywords))

    def _INST(self, names: str) -> None:
        self._call(self._global(*names.split(" ", 1)), tuple(self._marked()))

    def _OBJ(self, _: Any) -> None:
        function, *args = self._marked()
        self._call(function, tuple(args))

    def _BUILD(self, _: Any) -> None:
        target, state = self._take(2)
        self._stack.append(self.with_state(target, state))
        key = self._memo_keys.get(id(target))
        if key is not None and self._memo[key] is target:
            self._memo[key] = self._stack[-1]

    def _PERSID(self, name: Any) -> None:
        if self._persistent is None:
            raise FormatError(
                "the file is only the data.pkl of an unzipped PyTorch checkpoint; load the "
                "original, or zip its whole folder again"
            )
        self._stack.append(self._persistent(name))

    def _BINPERSID(self, _: Any) -> None:
        self._PERSID(self._stack.pop())


def _refuse(unpickler: Unpickler, cause: str) -> None:
    raise ValueError(cause)


def _read_bytearray(source: Source) -> bytearray:
    """In place, since a large array keeps this memory."""
    return source.bytearray(int.from_bytes(source.take(8, "a length"), "little"))


def _step(code: int) -> tuple[Any, Any, int, Any]:
    """What runs an opcode, or None to push; what reads its argument; its size; its constant."""
    opcode = _OPCODES.get(code)
    if opcode is None:
        return _refuse, None, 1, f"no opcode is {code:#x}"
    name, kind = _SYNONYMS.get(opcode.name, opcode.name), opcode.arg and opcode.arg.name
    if name in _CONSTANTS:
        return None, None, 1, _CONSTANTS[name]
    if name in _EMPTY:
        return Unpickler._NEW, None, 1, _EMPTY[name]
    if name in ("TUPLE1", "TUPLE2", "TUPLE3"):
        return Unpickler._SHORT_TUPLE, None, 1, int(name[-1])
    run = _STOP if name == "STOP" else getattr(Unpickler, f"_{name}", None)
    if run is None and name not in _LITERALS:
        return _refuse, None, 1, f"{name} refers to something outside the file"
    if layout := (_NUMBERS | _STRINGS).get(kind or ""):
        number = struct.Struct(layout)
        return _TEXT if kind in _STRINGS else run, number.unpack_from, 1 + number.size, None
    read = _read_bytearray if name == "BYTEARRAY8" else opcode.arg and opcode.arg.reader
    return run, read, 1, None


_OPCODES = {ord(opcode.code): opcode for opcode in pickletools.opcodes}
_STEPS = [_step(code) for code in range(256)]
