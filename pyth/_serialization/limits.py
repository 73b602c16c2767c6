"""Checks on the values in a file, and limits on the work that it can ask for."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from itertools import accumulate, islice
from typing import Any, TypeVar

import pyth
from pyth._core.runtime import stack_size
from pyth._serialization.objects import FormatError

_Sized = TypeVar("_Sized", bound=Sized)

_MAX_KEY_PARTS = 1000
_STEPS = {**dict.fromkeys(b"([{", 1), **dict.fromkeys(b")]}", -1)}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def check_nesting(
    what: str, depth: int, levels_per_128_kb: int, error: type[Exception] = FormatError
) -> None:
    """For where reading recurses in C. On the usual 8 MB, Python's own limit comes first."""
    if depth > (limit := levels_per_128_kb * (stack_size() >> 17 or 1)):
        raise error(f"{what} nest more than {limit} deep, the limit for this thread's stack")


def as_size(value: Any) -> int:
    """Check a size, a stride or an offset that comes from a file."""
    if type(value) is not int or not 0 <= value < 2**63:
        shown = value if type(value) is int and value.bit_length() < 99 else type(value).__name__
        raise ValueError(f"expected a size, a stride or an offset, got {shown}")
    return value


def as_dict(value: Any) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"expected a dict, got a {type(value).__name__}")
    return value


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
        check_nesting("objects", self._depth + 1, 16)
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
                check_nesting("the tuples of a key", depth + 1, 100)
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


def bracket_depth(text: bytes) -> int:
    """How deep the brackets nest, in text that has no strings."""
    return max(accumulate(filter(None, map(_STEPS.get, text))), default=0)


def parse_json(data: bytes, pairs_hook: Callable[[Any], Any] | None = None) -> dict[str, Any]:
    structure = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth = bracket_depth(b"".join(structure.split(b'"')[::2]))
    check_nesting("the JSON's brackets", depth, 200, ValueError)  # the caller names the part
    return as_dict(json.loads(data.decode("utf-8-sig"), object_pairs_hook=pairs_hook))
