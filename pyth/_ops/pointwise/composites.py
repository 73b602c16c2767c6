"""Differences, and other operations that are composed of pointwise ones."""

from __future__ import annotations

import pyth
from pyth._core.arguments import as_int, dim_or_axis, normalize_dim, normalize_dims, require_tensor
from pyth._core.declare import method, operation
from pyth._core.forms import write_out
from pyth._core.numerics import widened
from pyth._ops.pointwise.ufunc import promoted_dtype

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import Number, Operand, Tensor


@operation(composite=True)
def rsub(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """Return `other - alpha * input`."""
    return pyth.sub(other, require_tensor(input, "rsub", "input"), alpha=alpha)


@operation(method=True, composite=True)
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    *,
    axis: int | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return each element minus the one before it along `dim`, `n` times over."""
    shape = tuple(require_tensor(input, "diff", "input").shape)
    if as_int(n, "diff", "n") < 0 or not shape:
        raise ValueError(f"diff: expected a dimension and n >= 0, got shape {shape} and n={n}")
    dim = normalize_dim(dim_or_axis(dim, axis, "diff", -1), len(shape), "diff")
    parts = [part for part in (prepend, input, append) if part is not None]
    result = pyth.cat(parts, dim) if len(parts) > 1 else input
    if n == 0 or result.size(dim) == 0:
        return write_out(input.clone(), out)
    for length in range(result.size(dim) - 1, -1, -1)[:n]:
        after, before = result.narrow(dim, 1, length), result.narrow(dim, 0, length)
        result = after != before if result.dtype is pyth.bool else after - before
    return write_out(result, out)


@method(composite=True)
def __rdiv__(self: Tensor, other: Operand, /) -> Tensor:
    return pyth.div(other, self)


@operation(method=True, composite=True)
def positive(input: Tensor) -> Tensor:
    """Return the tensor itself, as unary + does."""
    return +require_tensor(input, "positive", "input")


@operation(composite=True)
def result_type(tensor: Operand, other: Operand) -> pyth.dtype:
    """Return the dtype that arithmetic promotes two tensors or numbers to."""
    return promoted_dtype(tensor, other, "result_type")


def slopes_on_grid(values: Tensor, step: Any) -> list[Tensor]:
    """At the first point, those between and the last, along the first dimension."""
    rise = values[2:] - values[:-2]
    inside = rise.div_(2 * step) if isinstance(step, (int, float)) else rise / (2 * step)
    first, last = (values[1:2] - values[:1]) / step, (values[-1:] - values[-2:-1]) / step
    return [first, inside, last]


def slopes_at_points(values: Tensor, points: Tensor) -> list[Tensor]:
    """The same at any coordinates."""
    steps = points.diff().view(-1, *[1] * (values.ndim - 1))
    chords = values.diff(dim=0) / steps
    inside = chords[:-1].lerp(chords[1:], steps[:-1] / (steps[:-1] + steps[1:]))
    return [chords[:1], inside, chords[-1:]]


def for_differences(values: Tensor) -> Tensor:
    """Integers would wrap when subtracted, and 16-bit floats would be rounded at each step."""
    return widened(values) if values.is_floating_point() or values.is_complex() else values.double()


def gradient_along(input: Tensor, spacing: Any, dim: int, edge_order: int) -> Tensor:
    size = input.size(dim)
    if size <= edge_order:
        raise ValueError(
            f"edge_order={edge_order} needs {edge_order + 1} elements along dimension {dim}, "
            f"got shape {tuple(input.shape)}"
        )
    dtype = pyth.result_type(input, spacing)
    if not (dtype.is_floating_point or dtype.is_complex):
        dtype = pyth.get_default_dtype()
    values = for_differences(input).transpose(0, dim)
    if getattr(spacing, "ndim", 0) == 0:
        first, inside, last = slopes_on_grid(values, spacing)
    elif tuple(spacing.shape) == (size,):
        first, inside, last = slopes_at_points(values, for_differences(pyth.as_tensor(spacing)))
    else:
        raise ValueError(
            f"expected {size} coordinates for dimension {dim}, got shape {tuple(spacing.shape)}"
        )
    if edge_order == 2:  # a parabola's slope at a chord's middle is the chord's
        first, last = first + (first - inside[:1]), last + (last - inside[-1:])
    return pyth.cat([part.transpose(0, dim) for part in (first, inside, last)], dim).to(dtype)


@operation(composite=True)
def gradient(
    input: Tensor,
    *,
    spacing: Operand | Sequence[Operand] | None = None,
    dim: int | Sequence[int] | None = None,
    edge_order: int = 1,
) -> tuple[Tensor, ...]:
    """Estimate the derivative along each of `dim`, by central differences.

    `spacing` is the distance between samples, or for each dimension a distance or the coordinates.
    The one-sided differences at the ends are of the order `edge_order`, 1 or 2.
    """
    if require_tensor(input, "gradient", "input").dtype is pyth.bool:
        raise TypeError("not defined for pyth.bool")
    if as_int(edge_order, "gradient", "edge_order") not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, got {edge_order}")
    dims = list(range(input.ndim)) if dim is None else normalize_dims(dim, input.ndim, "gradient")
    if isinstance(spacing, (tuple, list)):
        spacings = list(spacing)
    elif getattr(spacing, "ndim", 0) == 0:
        spacings = [1 if spacing is None else spacing] * len(dims)
    else:
        raise TypeError("coordinates must come in a list, with a tensor for each dimension")
    if len(spacings) != len(dims):
        raise ValueError(
            f"expected a spacing for each of {len(dims)} dimensions, got {len(spacings)}"
        )
    return tuple(
        gradient_along(input, *each, edge_order) for each in zip(spacings, dims, strict=True)
    )
