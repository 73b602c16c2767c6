"""Helpers that layers share, under the names that programs import."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

__all__ = ["consume_prefix_in_state_dict_if_present"]


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    """Return a function that makes a tuple of an iterable, and repeats anything else `n` times."""

    def expand(value: Any) -> tuple[Any, ...]:
        return tuple(value) if isinstance(value, Iterable) else (value,) * n

    expand.__name__ = expand.__qualname__ = name
    return expand


_single = _ntuple(1, "_single")
_pair = _ntuple(2, "_pair")
_triple = _ntuple(3, "_triple")
_quadruple = _ntuple(4, "_quadruple")


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Remove `prefix`, such as `DataParallel`'s "module.", from the keys that have it, in place."""
    metadata = getattr(state_dict, "_metadata", {})
    for table in (state_dict, metadata):
        table.update({k[len(prefix) :]: table.pop(k) for k in list(table) if k.startswith(prefix)})
    if prefix.removesuffix(".") in metadata:
        metadata[""] = metadata.pop(prefix.removesuffix("."))
