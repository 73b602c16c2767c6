"""The trapezoidal rule."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import dim_or_axis, normalize_dim, require_tensor
from pyth._core.declare import alias, operation
from pyth._core.numerics import widened

MANY_SAMPLES = 8192  # from here, summing them where they lie is quicker than finding the areas


def samples(tensor: Tensor, dtype: pyth.dtype) -> Tensor:
    """In the dtype to compute in. Integers would wrap, and float32 cannot hold large ones."""
    if not (tensor.is_floating_point() or tensor.is_complex()):
        return tensor.double()
    wider = pyth.promote_types(tensor.dtype, dtype.to_real())
    return widened(tensor.to(wider))


def ends(values: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The values at the left and at the right end of each interval."""
    size = values.size(dim)
    count = max(size - 1, 0)
    return values.narrow(dim, 0, count), values.narrow(dim, size - count, count)


def read_arguments(
    y: Tensor, x: Tensor | None, dx: float | None, dim: int, op: str
) -> tuple[Tensor, int, pyth.dtype]:
    """The samples, their dimension counted from the end, and the result's dtype."""
    dtype = require_tensor(y, op, "y").dtype
    if x is not None:
        if dx is not None:
            raise TypeError(f"got both x and dx={dx!r:.80}")
        dtype = pyth.promote_types(dtype, require_tensor(x, op, "x").dtype)
    if y.dtype is pyth.bool or (x is not None and x.dtype is pyth.bool):
        raise TypeError("y and x must hold numbers, got pyth.bool; call float() first")
    if not (dtype.is_floating_point or dtype.is_complex):
        dtype = pyth.get_default_dtype()
    if y.ndim == 0:
        raise IndexError(f"a 0-dim tensor has no dimension {dim}")
    is_complex = dx.is_complex() if isinstance(dx, Tensor) else isinstance(dx, complex)
    if is_complex or getattr(dx, "ndim", 0) > 0:
        raise TypeError(f"dx must be a real number, got {dx!r:.80}")
    return samples(y, dtype), normalize_dim(dim, y.ndim, op) - y.ndim, dtype


def areas(y: Tensor, x: Tensor | None, dx: float | None, dim: int, dtype: pyth.dtype) -> Tensor:
    """The area over each interval."""
    left, right = ends(y, dim)
    heights = (left * 0.5).add_(right, alpha=0.5)  # since their sum may not fit
    if x is None:
        return heights if dx is None else heights.mul_(dx)
    given = tuple(x.shape)
    if x.ndim == 1:
        x = x.reshape([len(x)] + [1] * (-dim - 1))
    if x.ndim < -dim or x.size(dim) != y.size(dim):
        raise ValueError(
            f"x of shape {given} must have a point for each sample of y, "
            f"of shape {tuple(y.shape)}, along dimension {dim + y.ndim}"
        )
    start, stop = ends(samples(x, dtype), dim)
    return heights * (stop - start)


@operation(composite=True)
def trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    *,
    dx: float | None = None,
    dim: int = -1,
    axis: int | None = None,
) -> Tensor:
    """Integrate `y` along `dim` by the trapezoidal rule.

    The samples lie at the points `x`, or else `dx` apart, which is 1 by default.
    """
    op = "trapezoid"
    y, dim, dtype = read_arguments(y, x, dx, dim_or_axis(dim, axis, op, -1), op)
    if x is None and (size := y.size(dim)) > 2 and y.numel() >= MANY_SAMPLES:
        total = y.narrow(dim, 1, size - 2).sum(dim)
        total.add_(y.select(dim, 0), alpha=0.5).add_(y.select(dim, -1), alpha=0.5)
        if total.sum().isfinite():  # otherwise the areas may still fit
            return (total if dx is None else total.mul_(dx)).to(dtype)
    return areas(y, x, dx, dim, dtype).sum(dim).to(dtype)


@operation(composite=True)
def cumulative_trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    *,
    dx: float | None = None,
    dim: int = -1,
    axis: int | None = None,
) -> Tensor:
    """Return the `trapezoid` integral up to each sample after the first."""
    op = "cumulative_trapezoid"
    y, dim, dtype = read_arguments(y, x, dx, dim_or_axis(dim, axis, op, -1), op)
    return areas(y, x, dx, dim, dtype).cumsum(dim).to(dtype)


alias("trapz", trapezoid)
