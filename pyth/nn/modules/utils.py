"""What layers share. Programs import the functions that make tuples, under these names."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyth
from pyth.nn import init
from pyth.nn.parameter import Parameter

__all__ = ["consume_prefix_in_state_dict_if_present"]

Ints = int | Sequence[int]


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


def empty_parameter(*sizes: int, device: Any, dtype: pyth.dtype | None) -> Parameter:
    return Parameter(pyth.empty(sizes, device=device, dtype=dtype))


def uniform_by_fan_in(parameter: pyth.Tensor | None, fan_in: int) -> None:
    if parameter is not None:
        bound = 1 / math.sqrt(fan_in) if fan_in else 0
        init.uniform_(parameter, -bound, bound)


def describe(layer: object, *names: str) -> str:
    """Those attributes, as `extra_repr` lists them."""
    return ", ".join(f"{name}={getattr(layer, name)}" for name in names)


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Remove `prefix`, such as `DataParallel`'s "module.", from the keys that have it, in place."""
    metadata = getattr(state_dict, "_metadata", {})
    for table in (state_dict, metadata):
        table.update({k[len(prefix) :]: table.pop(k) for k in list(table) if k.startswith(prefix)})
    if prefix.removesuffix(".") in metadata:
        metadata[""] = metadata.pop(prefix.removesuffix("."))
