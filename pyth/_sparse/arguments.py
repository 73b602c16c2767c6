"""A check of sizes that sparse operations share."""

from __future__ import annotations


def broadcasts_to(size: tuple[int, ...], target: tuple[int, ...]) -> bool:
    pairs = zip(reversed(size), reversed(target), strict=False)
    return len(size) <= len(target) and all(one in (1, other) for one, other in pairs)
