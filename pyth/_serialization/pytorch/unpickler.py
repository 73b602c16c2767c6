"""A restricted unpickler, which imports and calls nothing.

Python's own is not enough: even with `find_class` overridden, a pickle can make it set attributes
on any object, hash without end, and allocate as much as a length field claims.
"""

from __future__ import annotations

import pickletools
import struct
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from typing import Any, cast

from pyth._serialization.limits import Budget
from pyth._serialization.objects import FormatError, Record, Table
from pyth._serialization.source import PARSE_ERRORS, Source, format_error

_MAX_READ_BYTES = 1 << 20
_MAX_OPCODE_BYTES = 9  # an opcode and its argument, where that has a fixed size
_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
    *("UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8"),
    *("SHORT_BINBYTES", "BINBYTES", "BINBYTES8", "BYTEARRAY8"),
}
_ALIASES = {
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


def as_text(value: Any) -> Any:
    """With `encoding="bytes"`, even the names in a pickle of Python 2 are bytes."""
    return value.decode("utf-8", "surrogateescape") if type(value) is bytes else value


def equals_text(value: Any, *words: str) -> bool:
    """A bare `==` would compare each element of an array, which can claim any number of them."""
    return type(value) in (str, bytes) and as_text(value) in words


def global_name(value: Any) -> str | None:
    """A pickle's reference to a class or a function is a record named "global"."""
    if isinstance(value, Record) and value.name == "global" and len(value.args) == 1:
        return value.args[0] if isinstance(value.args[0], str) else None
    return None


def is_safe_attribute(cls: type, name: Any) -> bool:
    """An attribute from a file must not hide a method, or supply a protocol."""
    if not isinstance(name, str):
        raise TypeError(f"the name of an attribute is a {type(name).__name__}")
    return not name.startswith("__") and not hasattr(cls, name)


def _is_same_value(one: Any, other: Any) -> bool:
    """A pickle writes a number anew each time that it occurs."""
    are_numbers = type(one) is type(other) and type(one) in (int, float)
    return one is other or (are_numbers and one == other)


class Unpickler:
    """Everything that the pickle names becomes a record, unless a subclass rebuilds it."""

    def __init__(
        self,
        budget: Budget,
        persistent_load: Callable[[Any], Any] | None = None,
        encoding: str = "utf-8",
    ) -> None:
        self.budget, self._persistent_load, self.encoding = budget, persistent_load, encoding
        self._undecoded: dict[str, bytes] = {}

    def as_bytes(self, data: Any) -> bytes | bytearray:
        """Python 2 had one type for bytes and for text."""
        if not isinstance(self.budget.charge_len(data), (str, bytes, bytearray)):
            raise TypeError(f"expected bytes, got a {type(data).__name__}")
        if isinstance(data, str):
            return self._undecoded.get(data) or data.encode("utf-8", "surrogateescape")
        return cast("bytes", data)

    def find_class(self, name: str) -> Any:
        return Record("global", args=(name,))

    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        return Record(name, args=args)

    def set_state(self, target: Any, state: Any) -> Any:
        """Return `target`, or its replacement, once it has its state."""
        pair = type(state) is tuple and len(state) == 2
        if pair and isinstance(state[1], dict) and isinstance(state[0], (dict, type(None))):
            state = dict(self.budget.pairs(state[0] or {}) + self.budget.pairs(state[1]))
        if self.encoding == "bytes" and isinstance(state, dict):
            state = {as_text(key): value for key, value in self.budget.pairs(state)}
        if isinstance(target, OrderedDict):
            for key, value in self.budget.pairs(state):
                if is_safe_attribute(OrderedDict, key):
                    setattr(target, key, value)
        elif not (isinstance(target, Record) and isinstance(target.fields, dict)):
            raise TypeError(f"a {type(target).__name__} takes no state")
        elif isinstance(state, dict) and all(
            _is_same_value(target.fields.get(key, value), value)
            for key, value in self.budget.pairs(state)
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
            wanted = min(2 * wanted, _MAX_READ_BYTES)
        if not self._stack:
            raise FormatError(f"the pickle that ends at its byte {source.position} holds nothing")
        return self._stack.pop()

    def _run(self, source: Source, wanted: int) -> bool:
        """Run the opcodes in the next `wanted` bytes. Return whether the last was among them."""
        start, remaining = source.position, source.remaining
        data = source.read_exactly(min(wanted, remaining), "a pickle")
        filled = len(data)
        end = filled if filled == remaining else filled - _MAX_OPCODE_BYTES
        data += bytes(_MAX_OPCODE_BYTES)
        push, cursor, opcode_start = self._stack.append, 0, 0
        try:
            while cursor < end:
                opcode_start = cursor
                handler, read, size, argument = _STEPS[data[cursor]]
                cursor += size
                if size > 1:
                    (argument,) = read(data, opcode_start + 1)
                    if handler is _TEXT:
                        length, handler = argument, None
                        if cursor + length <= filled:
                            argument = data[cursor : cursor + length]
                        else:
                            source.seek(start + cursor)
                            argument = source.read_exactly(length, "a string")
                        argument = argument.decode("utf-8", "surrogatepass")
                        cursor += length
                elif read is not None:
                    source.seek(start + cursor)
                    argument = read(source)
                    cursor = source.position - start
                if handler is None:
                    push(argument)
                elif handler is _STOP:
                    source.seek(start + cursor)
                    return True
                else:
                    handler(self, argument)
        except FormatError:
            raise
        except PARSE_ERRORS as error:
            if not source.hit_eof and cursor <= remaining:
                position = start + opcode_start
                raise format_error(f"a pickle is damaged at its byte {position}", error) from None
            cursor = remaining
        if cursor >= remaining:
            raise source.truncated()
        source.seek(start + cursor)
        return False

    def _pop(self, count: int) -> list[Any]:
        items = self._stack[-count:]
        if len(items) < count:
            raise IndexError("too few values are on the stack")
        del self._stack[-count:]
        return items

    def _pop_to_mark(self) -> list[Any]:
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
        is_record = isinstance(target, Record) and isinstance(target.fields, dict)
        sequence = target.fields.setdefault("items", []) if is_record else target
        if not isinstance(sequence, (list, deque)):
            raise TypeError(f"a {type(target).__name__} takes no items")
        sequence.extend(items)

    def _update(self, items: list[Any]) -> None:
        target = self._stack[-1]
        mapping = target.fields if isinstance(target, Record) else target
        if not isinstance(mapping, (dict, Table)):
            raise TypeError(f"a {type(target).__name__} takes no keys")
        for key, value in zip(self._keys(items[::2]), items[1::2], strict=True):
            mapping[key] = value

    def _keys(self, items: list[Any]) -> Iterable[Any]:
        return map(self.budget.check_key, items)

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
        self._stack.append(tuple(self._pop(count)))

    def _MARK(self, _: Any) -> None:
        self._marks.append(len(self._stack))

    def _POP(self, _: Any) -> None:
        (self._marks if self._marks[-1:] == [len(self._stack)] else self._stack).pop()

    def _POP_MARK(self, _: Any) -> None:
        self._pop_to_mark()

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
        self._stack.append(self._pop_to_mark())

    def _TUPLE(self, _: Any) -> None:
        self._stack.append(tuple(self._pop_to_mark()))

    def _FROZENSET(self, _: Any) -> None:
        self._stack.append(frozenset(self._keys(self._pop_to_mark())))

    def _DICT(self, _: Any) -> None:
        items = self._pop_to_mark()
        self._stack.append({})
        self._update(items)

    def _APPEND(self, _: Any) -> None:
        self._extend(self._pop(1))

    def _APPENDS(self, _: Any) -> None:
        self._extend(self._pop_to_mark())

    def _SETITEM(self, _: Any) -> None:
        self._update(self._pop(2))

    def _SETITEMS(self, _: Any) -> None:
        self._update(self._pop_to_mark())

    def _ADDITEMS(self, _: Any) -> None:
        items = self._pop_to_mark()
        set.update(self._stack[-1], self._keys(items))

    def _global(self, module: Any, name: Any) -> Any:
        if type(module) is not str or type(name) is not str:
            raise TypeError("a name is not text")
        return self.find_class(self.budget.charge_len(f"{module}.{name}"))

    def _GLOBAL(self, names: str) -> None:
        self._stack.append(self._global(*names.split(" ", 1)))

    def _STACK_GLOBAL(self, _: Any) -> None:
        self._stack.append(self._global(*self._pop(2)))

    def _REDUCE(self, _: Any) -> None:
        self._call(*self._pop(2))

    def _NEWOBJ_EX(self, _: Any) -> None:
        function, args, keywords = self._pop(3)
        self._call(function, (*self.budget.charge_len(args), keywords))

    def _INST(self, names: str) -> None:
        self._call(self._global(*names.split(" ", 1)), tuple(self._pop_to_mark()))

    def _OBJ(self, _: Any) -> None:
        function, *args = self._pop_to_mark()
        self._call(function, tuple(args))

    def _BUILD(self, _: Any) -> None:
        target, state = self._pop(2)
        self._stack.append(self.set_state(target, state))
        key = self._memo_keys.get(id(target))
        if key is not None and self._memo[key] is target:
            self._memo[key] = self._stack[-1]

    def _PERSID(self, name: Any) -> None:
        if self._persistent_load is None:
            raise FormatError(
                "the file is only the data.pkl of an unzipped PyTorch checkpoint; load the "
                "original, or zip its whole folder again"
            )
        self._stack.append(self._persistent_load(name))

    def _BINPERSID(self, _: Any) -> None:
        self._PERSID(self._stack.pop())


def _invalid_opcode(unpickler: Unpickler, cause: str) -> None:
    raise ValueError(cause)


def _read_bytearray(source: Source) -> bytearray:
    """In place, since a large array keeps this memory."""
    return source.bytearray(int.from_bytes(source.read_exactly(8, "a length"), "little"))


def _step(code: int) -> tuple[Any, Any, int, Any]:
    """An opcode's handler (None to push), its argument's reader, its size and its constant."""
    opcode = _OPCODES.get(code)
    if opcode is None:
        return _invalid_opcode, None, 1, f"no opcode is {code:#x}"
    name, kind = _ALIASES.get(opcode.name, opcode.name), opcode.arg and opcode.arg.name
    if name in _CONSTANTS:
        return None, None, 1, _CONSTANTS[name]
    if name in _EMPTY:
        return Unpickler._NEW, None, 1, _EMPTY[name]
    if name in ("TUPLE1", "TUPLE2", "TUPLE3"):
        return Unpickler._SHORT_TUPLE, None, 1, int(name[-1])
    handler = _STOP if name == "STOP" else getattr(Unpickler, f"_{name}", None)
    if handler is None and name not in _LITERALS:
        return _invalid_opcode, None, 1, f"{name} refers to something outside the file"
    if layout := (_NUMBERS | _STRINGS).get(kind or ""):
        number = struct.Struct(layout)
        return _TEXT if kind in _STRINGS else handler, number.unpack_from, 1 + number.size, None
    read = _read_bytearray if name == "BYTEARRAY8" else opcode.arg and opcode.arg.reader
    return handler, read, 1, None


_OPCODES = {ord(opcode.code): opcode for opcode in pickletools.opcodes}
_STEPS = [_step(code) for code in range(256)]
