"""`histogram` and `histogramdd`."""

from __future__ import annotations

import math

import pyth
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool, as_int, require_float_tensor, require_tensor
from pyth._core.declare import operation
from pyth._core.forms import write_outs
from pyth._ops.sorting.unique_histogram import count_between

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


def like_input(value: Tensor, input: Tensor, op: str, name: str) -> Tensor:
    if require_tensor(value, op, name).dtype is not input.dtype:
        raise TypeError(f"input is {input.dtype}, but {name} is {value.dtype}")
    return value


def check_range(limits: Any, count: int) -> None:
    if limits is not None and not (isinstance(limits, (list, tuple)) and len(limits) == count):
        raise ValueError(f"range must be a list of {count} numbers, got {limits!r:.80}")


def bin_edges(values: Tensor, bins: Any, limits: Sequence[float] | None, op: str) -> Tensor:
    """A copy of the given edges, or else those of equal bins."""
    if isinstance(bins, Tensor):
        if limits is not None:
            raise TypeError("range needs a number of bins, not their edges")
        if bins.ndim != 1 or len(bins) < 2:
            raise ValueError(f"expected a vector of 2 or more edges, got shape {tuple(bins.shape)}")
        return like_input(bins, values, op, "bins").detach().clone()
    count = as_int(bins, op, "bins")
    if count < 1:
        raise ValueError(f"bins must be at least 1, got {count}")
    if limits is None:
        limits = (values.amin().item(), values.amax().item()) if values.numel() else (0, 1)
    low, high = limits
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ValueError(f"the range must be finite and ascend, got {low} to {high}")
    if low == high:
        low, high = low - 0.5, high + 0.5
    return pyth.linspace(low, high, count + 1, dtype=values.dtype)


def as_density(counts: Tensor, edges: Sequence[Tensor]) -> Tensor:
    counts /= counts.sum()
    for dim, bounds in enumerate(edges):
        counts.transpose(dim, -1).div_(bounds.double().diff())
    return counts


@operation(method=True)
def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
    out: Sequence[Tensor] | None = None,
) -> Any:
    """Return the counts `hist`, or the sums of `weight`, and the `bin_edges`.

    `bins` is the edges, or a number of equal bins over `range`, by default that of the elements.
    The last bin includes its right edge. With `density`, the histogram's integral is 1.
    """
    op = "histogram"
    dtype = require_float_tensor(input, op, "input").dtype
    check_range(range, 2)
    edges = bin_edges(input, bins, range, op)
    if weight is not None:
        like_input(weight, input, op, "weight")
    if as_bool(density, op, "density"):
        counts = as_density(count_between(input, edges, weight, pyth.float64), [edges]).to(dtype)
    else:
        counts = count_between(input, edges, weight, dtype)
    return write_outs(return_types.histogram((counts, edges)), out)


def flat_bins(columns: Sequence[Tensor], edges: Sequence[Tensor], outside: int) -> Tensor:
    """The row-major index of each point's bin."""
    flat = pyth.zeros(len(columns[0]), dtype=pyth.int64)
    inside = pyth.ones_like(flat, dtype=pyth.bool)
    for column, bounds in zip(columns, edges, strict=True):
        if not (bounds[:-1] <= bounds[1:]).all():
            raise ValueError(f"the edges must ascend, got {bounds.tolist()!r:.80}")
        flat.mul_(len(bounds) - 1).add_(pyth.bucketize(column, bounds[1:-1], right=True))
        inside &= (column >= bounds[0]) & (column <= bounds[-1])
    return flat.masked_fill_(~inside, outside)


@operation(composite=True)
def histogramdd(
    input: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor],
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Any:
    """Return the `histogram` of points, whose coordinates lie along the last dimension.

    `bins` has a number or edges for each coordinate, and `range` a lower and an upper limit.
    """
    op, shape = "histogramdd", tuple(require_float_tensor(input, "histogramdd", "input").shape)
    if len(shape) < 2 or shape[-1] == 0:
        raise ValueError(f"expected a matrix of points with coordinates, got shape {shape}")
    columns = input.detach().flatten(0, -2).unbind(1)
    each = bins if isinstance(bins, (list, tuple)) else [as_int(bins, op, "bins")] * len(columns)
    if len(each) != len(columns):
        raise ValueError(f"got bins for {len(each)} coordinates, but input has shape {shape}")
    check_range(range, 2 * len(columns))
    edges = tuple(
        bin_edges(column, each[d], range and range[2 * d : 2 * d + 2], op)
        for d, column in enumerate(columns)
    )
    if weight is not None:
        if like_input(weight, input, op, "weight").shape != shape[:-1]:
            raise ValueError(f"input has shape {shape}, but weight {tuple(weight.shape)}")
        weight = weight.reshape(-1).double()
    sizes = [len(bounds) - 1 for bounds in edges]
    total = math.prod(sizes)
    counts = flat_bins(columns, edges, total).bincount(weight, total + 1)[:total].view(sizes)
    if as_bool(density, op, "density"):
        counts = as_density(counts.double(), edges)
    results: Any = counts.to(input.dtype, copy=True), edges
    return return_types.histogramdd(results)
