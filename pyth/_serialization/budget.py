"""A limit on the work that a file can ask for, in proportion to its size."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import pyth
from pyth._serialization.objects import FormatError

_Sized = TypeVar("_Sized", bound=Sized)

_MAX_KEY_PARTS = 1000
_MAX_KEY_DEPTH = 100
_MAX_NESTING = 16


def _sequence(items: _Sized) -> _Sized:
    """The length of a tensor or an array says nothing about the cost of iterating over it."""
    if isinstance(items, pyth.Tensor) or hasattr(type(items), "__array_interface__"):
        raise TypeError("expected a sequence, got a tensor or an array")
    return items


class Budget:
    """Bounds the work of copying, which a pickle can ask for again and again in a few bytes."""

    def __init__(self, file_size: int) -> None:
        self._remaining = 10**6 + 16 * file_size
        self._depth = 0

    def grant(self, size: int) -> None:
        self._remaining += 16 * size

    def charge(self, amount: int) -> None:
        self._remaining -= amount
        if self._remaining < 0:
            raise FormatError("the file expands to over 16 times its size, which is the limit")

    def charge_len(self, items: _Sized) -> _Sized:
        """Charge for one pass over `items`, and return them."""
        self.charge(len(_sequence(items)))
        return items

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Enter a level of a recursion through C, which could overflow a small stack."""
        if self._depth == _MAX_NESTING:
            raise FormatError(f"objects nest more than {_MAX_NESTING} deep, which is the limit")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def check_key(self, key: Any) -> Any:
        """Hashing and comparing recurse through a tuple, and nothing is cached."""
        if type(key) is str:
            return key
        parts = [(key, 0)]
        for part, depth in parts:
            if isinstance(part, (tuple, frozenset)):
                if depth == _MAX_KEY_DEPTH:
                    raise FormatError(f"a key has over {depth} levels, which is the limit")
                parts += [(item, depth + 1) for item in islice(part, _MAX_KEY_PARTS)]
            elif type(part) is int:
                self.charge(part.bit_length() // 64)
            if len(parts) > _MAX_KEY_PARTS:
                raise FormatError(f"a key has over {_MAX_KEY_PARTS} parts, which is the limit")
        self.charge(len(parts) // 8)
        return key

    def pairs(self, items: Any) -> list[tuple[Any, Any]]:
        items = self.charge_len(items)
        pairs = items.items() if isinstance(items, dict) else map(_sequence, items)
        return [(self.check_key(key), value) for key, value in pairs]
