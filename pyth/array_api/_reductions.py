"""The standard's statistical and utility functions, and those of searching that reduce."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyth
from pyth import Tensor
from pyth._core.namespace import name_functions
from pyth.array_api._dtypes import KINDS

if TYPE_CHECKING:
    from collections.abc import Callable

Axes = int | tuple[int, ...] | None
DType = pyth.dtype | None


def _reduce(
    op: Callable[..., Tensor], x: Tensor, axis: Axes, keepdims: bool, **more: Any
) -> Tensor:
    """An empty tuple means no axis, where PyTorch takes it for all."""
    if axis == ():
        return op(x.unsqueeze(-1), -1, **more)
    return op(x, axis, keepdim=keepdims, **more)


def _accumulator(x: Tensor, dtype: DType) -> DType:
    return pyth.uint64 if dtype is None and x.dtype in KINDS["unsigned integer"] else dtype


def all(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduce(pyth.all, x, axis, keepdims).bool()


def any(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduce(pyth.any, x, axis, keepdims).bool()


def argmax(x: Tensor, /, *, axis: int | None = None, keepdims: bool = False) -> Tensor:
    return pyth.argmax(x, axis, keepdims)


def argmin(x: Tensor, /, *, axis: int | None = None, keepdims: bool = False) -> Tensor:
    return pyth.argmin(x, axis, keepdims)


def count_nonzero(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduce(pyth.sum, x.bool(), axis, keepdims)


def max(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduce(pyth.amax, x, axis, keepdims)


def min(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduce(pyth.amin, x, axis, keepdims)


def mean(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return _reduce(pyth.mean, x, axis, keepdims)


def prod(x: Tensor, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False) -> Tensor:
    return _reduce(pyth.prod, x, axis, keepdims, dtype=_accumulator(x, dtype))


def sum(x: Tensor, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False) -> Tensor:
    return _reduce(pyth.sum, x, axis, keepdims, dtype=_accumulator(x, dtype))


def std(
    x: Tensor, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Tensor:
    return _reduce(pyth.std, x, axis, keepdims, correction=correction)


def var(
    x: Tensor, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Tensor:
    return _reduce(pyth.var, x, axis, keepdims, correction=correction)


def _scan(op: Callable[..., Tensor], name: str, identity: int) -> Callable[..., Tensor]:
    def function(
        x: Tensor, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
    ) -> Tensor:
        if axis is None and x.ndim > 1:
            raise ValueError(f"{name}: a tensor of shape {tuple(x.shape)} needs an axis")
        result = op(x if x.ndim else x[None], axis or 0, dtype=_accumulator(x, dtype))
        if not include_initial:
            return result
        shape = list(result.shape)
        shape[axis or 0] = 1
        return pyth.cat([result.new_full(shape, identity), result], axis or 0)

    return function


cumulative_prod = _scan(pyth.cumprod, "cumulative_prod", 1)
cumulative_sum = _scan(pyth.cumsum, "cumulative_sum", 0)


def diff(
    x: Tensor,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    return pyth.diff(x, n, axis, prepend, append)


name_functions(globals())
