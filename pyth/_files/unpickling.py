"""Runs a pickle's opcodes as pure data.

Python's own unpickler would do, were it not that a pickle can make it set attributes on whatever
it is given, hash without end, and allocate what a number claims.
"""

from __future__ import annotations

import pickletools
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sized
from typing import IO, Any, TypeVar, cast

import pyth
from pyth._files.objects import FormatError, Record
from pyth._files.source import Source

_Sized = TypeVar("_Sized", bound=Sized)

_LARGEST_KEY = 1000
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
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
# What malformed data raises on its way through the opcodes.
DAMAGE = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


def _sequence(items: _Sized) -> _Sized:
    """The length of a tensor or an array says nothing about the cost of going through it."""
    if isinstance(items, pyth.Tensor) or hasattr(type(items), "__array_interface__"):
        raise TypeError("expected a sequence, got a tensor or an array")
    return items


def is_word(value: Any, *words: str) -> bool:
    """A bare `==` would compare each element of an array, which can claim any number of them."""
    return type(value) is str and value in words


class Budget:
    """Bounds the work of copying, which a pickle can ask for again and again in a few bytes."""

    def __init__(self, file_size: int) -> None:
        self._left = 10**6 + 16 * file_size

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise FormatError("the file expands to over 16 times its size, which is the limit")

    def copy_of(self, items: _Sized) -> _Sized:
        self.spend(len(_sequence(items)))
        return items

    def key(self, key: Any) -> Any:
        """Hashing recurses through a tuple, and is not remembered."""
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


def _same(one: Any, other: Any) -> bool:
    """A pickle writes a number afresh each time that it occurs."""
    are_numbers = type(one) is type(other) and type(one) in (int, float)
    return one is other or (are_numbers and one == other)


class Unpickler:
    """Everything that the pickle names becomes a record, unless a subclass knows better."""

    def __init__(self, budget: Budget, persistent: Callable[[Any], Any] | None = None) -> None:
        self.budget, self._persistent = budget, persistent

    def named(self, name: str) -> Any:
        return Record("global", args=(name,))

    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        return Record(name, args=args)

    def with_state(self, target: Any, state: Any) -> Any:
        """Return `target`, or what takes its place, once it has its state."""
        pair = type(state) is tuple and len(state) == 2
        if pair and isinstance(state[1], dict) and isinstance(state[0], (dict, type(None))):
            state = dict(self.budget.pairs(state[0] or {}) + self.budget.pairs(state[1]))
        if isinstance(target, OrderedDict):
            for key, value in self.budget.pairs(state):
                if not key.startswith("__") and not hasattr(OrderedDict, key):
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
        operations = pickletools.genops(cast("IO[bytes]", source))
        while True:
            place = source.position
            try:
                opcode, argument, _ = next(operations)
                if opcode.name == "STOP":
                    return self._stack.pop()
                self._run(_SYNONYMS.get(opcode.name, opcode.name), argument)
            except FormatError:
                raise
            except DAMAGE as error:
                if source.ran_out:
                    raise source.truncated() from None
                cause = f"{type(error).__name__}: {error!s:.200}"
                raise FormatError(f"a pickle is damaged at its byte {place} ({cause})") from None

    def _run(self, name: str, argument: Any) -> None:
        if name in _LITERALS:
            self._stack.append(argument)
        elif name in _CONSTANTS:
            self._stack.append(_CONSTANTS[name])
        elif name.startswith("EMPTY_"):
            self._stack.append({"LIST": list, "DICT": dict, "TUPLE": tuple, "SET": set}[name[6:]]())
        elif name in ("TUPLE1", "TUPLE2", "TUPLE3"):
            self._stack.append(tuple(self._take(int(name[-1]))))
        elif hasattr(self, f"_{name}"):
            getattr(self, f"_{name}")(argument)
        else:
            raise ValueError(f"{name} refers to something outside the file")

    def _take(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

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
        (target.fields.setdefault("items", []) if isinstance(target, Record) else target).extend(
            items
        )

    def _update(self, items: list[Any]) -> None:
        target = self._stack[-1]
        mapping = target.fields if isinstance(target, Record) else target
        if not isinstance(mapping, dict):
            raise TypeError(f"a {type(target).__name__} takes no keys")
        mapping.update(zip(self._keys(items[::2]), items[1::2], strict=True))

    def _keys(self, items: list[Any]) -> Iterable[Any]:
        return map(self.budget.key, items)

    def _PROTO(self, _: Any) -> None:
        """Protocols only add opcodes, and frames only group them."""

    def _STRING(self, text: str) -> None:
        self._stack.append(text.encode("latin-1").decode("utf-8", "surrogateescape"))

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
            raise ValueError("it refers to data that the file does not hold")
        self._stack.append(self._persistent(name))

    def _BINPERSID(self, _: Any) -> None:
        self._PERSID(self._stack.pop())
