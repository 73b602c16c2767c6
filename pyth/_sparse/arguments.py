"""Reading the arguments that sparse operations share."""

from __future__ import annotations

from typing import Any

from pyth._arguments import as_int


def whole(value: Any, op: str, name: str) -> int:
    number = as_int(value, op, name)
    if number.bit_length() > 63:
        raise OverflowError(f"{op}: {name} must fit in int64, but has {number.bit_length()} bits")
    return number


def dimension(dim: Any, rank: int, op: str) -> int:
    """As for dense tensors, a 0-dim one counts as having one."""
    given, rank = whole(dim, op, "dim"), max(rank, 1)
    if not -rank <= given < rank:
        raise IndexError(f"{op}: expected a dimension from {-rank} to {rank - 1}, got {given}")
    return given % rank


def broadcasts_to(size: tuple[int, ...], target: tuple[int, ...]) -> bool:
    pairs = zip(reversed(size), reversed(target), strict=False)
    return len(size) <= len(target) and all(one in (1, other) for one, other in pairs)
