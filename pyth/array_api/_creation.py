"""The standard's creation functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyth
from pyth import Tensor
from pyth._core.namespace import name_functions

if TYPE_CHECKING:
    from collections.abc import Callable

    Device = pyth.DeviceLike | None

DType = pyth.dtype | None
Shape = int | tuple[int, ...]


def _is_inexact(dtype: DType) -> bool:
    return dtype is not None and (dtype.is_floating_point or dtype.is_complex)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType = None,
    device: Device = None,
) -> Tensor:
    """A step that leads away from `stop` gives no elements."""
    start, stop = (0, start) if stop is None else (start, stop)
    if dtype is None and any(isinstance(number, float) for number in (start, stop, step)):
        dtype = pyth.get_default_dtype()
    if (step > 0 and stop <= start) or (step < 0 and stop >= start):
        start = stop = 0
    if max(abs(start), abs(stop), abs(step)) >= 2**53:
        if _is_inexact(dtype):  # the ends may round alike, or overflow
            offsets = pyth.arange(0, float(stop - start), float(step), dtype=pyth.float64)
            return offsets.add_(start).to(dtype=dtype, device=device)
        if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
            return _wide_range(range(start, stop, step), dtype or pyth.int64).to(device=device)
    return pyth.arange(start, stop, step, dtype=dtype, device=device)


def _wide_range(values: range, dtype: pyth.dtype) -> Tensor:
    """The stop and the step need not fit the dtype, so this counts modulo 2**64."""
    pyth.tensor([*values[:1], *values[-1:]], dtype=dtype)  # refuses ends that do not fit
    return pyth.arange(len(values)).mul_(values.step % 2**64).add_(values.start % 2**64).to(dtype)


def asarray(
    obj: Any, /, *, dtype: DType = None, device: Device = None, copy: bool | None = None
) -> Tensor:
    """A number that is too large for a floating-point `dtype` becomes infinite."""
    if copy and isinstance(obj, Tensor):
        return obj.to(dtype=dtype, device=device, copy=True)
    if copy or copy is None:
        try:
            return (pyth.tensor if copy else pyth.as_tensor)(obj, dtype=dtype, device=device)
        except OverflowError:
            if not _is_inexact(dtype):
                raise
        wide = pyth.complex128 if dtype and dtype.is_complex else pyth.float64
        return pyth.tensor(obj, dtype=wide).to(dtype=dtype, device=device)
    # What is shared lies at the same address each time.
    result, again = pyth.as_tensor(obj, dtype, device), pyth.as_tensor(obj, dtype, device)
    if isinstance(obj, (list, tuple)) or result.data_ptr() != again.data_ptr():
        raise ValueError(
            f"asarray: a {type(obj).__name__} cannot become this {result.dtype} tensor "
            "without a copy, but copy is False"
        )
    return result


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Tensor:
    return pyth.from_dlpack(x, device=device, copy=copy)


def _sized(factory: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(shape: Shape, *, dtype: DType = None, device: Device = None) -> Tensor:
        return factory(shape, dtype=dtype, device=device)

    return function


def _like(factory: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(x: Tensor, /, *, dtype: DType = None, device: Device = None) -> Tensor:
        return factory(x, dtype=dtype, device=device)

    return function


empty, ones, zeros = map(_sized, (pyth.empty, pyth.ones, pyth.zeros))
empty_like, ones_like, zeros_like = map(_like, (pyth.empty_like, pyth.ones_like, pyth.zeros_like))


def full(shape: Shape, fill_value: Any, *, dtype: DType = None, device: Device = None) -> Tensor:
    shape = shape if isinstance(shape, (tuple, list)) else (shape,)
    return pyth.full(shape, fill_value, dtype=dtype, device=device)


def full_like(
    x: Tensor, /, fill_value: Any, *, dtype: DType = None, device: Device = None
) -> Tensor:
    return pyth.full_like(x, fill_value, dtype=dtype, device=device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType = None,
    device: Device = None,
) -> Tensor:
    result = pyth.zeros(n_rows, n_rows if n_cols is None else n_cols, dtype=dtype, device=device)
    if abs(k) < max(result.shape):
        result.diagonal(k).fill_(1)
    return result


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int,
    *,
    dtype: DType = None,
    device: Device = None,
    endpoint: bool = True,
) -> Tensor:
    if endpoint or num <= 0:
        return pyth.linspace(start, stop, num, dtype=dtype, device=device)
    return pyth.linspace(start, stop, num + 1, dtype=dtype, device=device)[:-1]


def meshgrid(*arrays: Tensor, indexing: str = "xy") -> list[Tensor]:
    # The grids are copies, since callers may write to them.
    grids = pyth.meshgrid(*arrays, indexing=indexing) if arrays else ()
    return [grid.clone(memory_format=pyth.contiguous_format) for grid in grids]


def tril(x: Tensor, /, *, k: int = 0) -> Tensor:
    return pyth.tril(x, k)


def triu(x: Tensor, /, *, k: int = 0) -> Tensor:
    return pyth.triu(x, k)


name_functions(globals())
