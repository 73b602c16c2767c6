"""`quantile` and `nanquantile`."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import (
    check_choice,
    dim_or_axis,
    normalize_dim,
    read_keepdim,
    require_float_tensor,
)
from pyth._core.declare import operation
from pyth._core.forms import write_out
from pyth._core.numerics import widened

METHODS = ("linear", "lower", "higher", "midpoint", "nearest")


def interpolate(below: Tensor, above: Tensor, weights: Tensor) -> Tensor:
    """`lerp`, except that an infinite end is the result. Opposite ones give NaN."""
    infinite = below.isinf() | above.isinf()
    start, end = below.masked_fill(infinite, 0), above.masked_fill(infinite, 0)
    return ((below + above) / 2).where(infinite, start.lerp(end, weights.to(below.dtype)))


def quantiles_of_sorted(
    values: Tensor, fractions: Tensor, interpolation: str, skips_nan: bool
) -> Tensor:
    """The quantiles along the first dimension, which is sorted and so ends with any NaNs."""
    last = len(values) - 1
    # float32 cannot hold every index of a longer dimension.
    fractions = widened(fractions) if last <= 2**24 else fractions.double()
    ranks = fractions.reshape([-1] + [1] * (values.ndim - 1))
    ranks = ranks * ((last - values.isnan().sum(0)).clamp_(min=0) if skips_nan else last)

    def at(rounded: Tensor) -> Tensor:
        indices = rounded.long()
        return values.gather(0, indices) if skips_nan else values.index_select(0, indices.view(-1))

    if interpolation in ("linear", "midpoint"):
        weights = ranks.frac() if interpolation == "linear" else pyth.full_like(ranks, 0.5)
        output = interpolate(widened(at(ranks.floor())), widened(at(ranks.ceil())), weights)
    else:
        rounding = {"lower": ranks.floor, "higher": ranks.ceil, "nearest": ranks.round}
        output = at(rounding[interpolation]())
    output = output.to(values.dtype)
    return output if skips_nan else pyth.where(values[-1].isnan(), values[-1], output)


def declare_quantile(op: str, skips_nan: bool, doc: str) -> None:
    def function(
        input: Tensor,
        q: float | Tensor,
        dim: int | None = None,
        keepdim: bool = False,
        *,
        interpolation: str = "linear",
        out: Tensor | None = None,
        axis: int | None = None,
        keepdims: bool = False,
    ) -> Tensor:
        shape = tuple(require_float_tensor(input, op, "input").shape)
        dim, keepdim = dim_or_axis(dim, axis, op), read_keepdim(keepdim, keepdims, op)
        check_choice(interpolation, METHODS, op, "interpolation")
        if not input.numel():
            raise ValueError(f"{op}: the input must not be empty, got shape {shape}")
        fractions = q if isinstance(q, pyth.Tensor) else input.new_tensor(q, dtype=pyth.float64)
        if fractions.device != input.device:
            raise RuntimeError(
                f"{op}: q must be on the same device as input, got {fractions.device}"
            )
        if dim is None or not shape:
            normalize_dim(0 if dim is None else dim, len(shape), op)
            values, keepdim_shape = input.reshape(-1), [1] * len(shape)
        else:
            dim = normalize_dim(dim, len(shape), op)
            values, keepdim_shape = input.movedim(dim, 0), [*shape[:dim], 1, *shape[dim + 1 :]]
        if fractions.is_complex():
            raise TypeError(f"{op}: q must be real, got {fractions.dtype}")
        if fractions.ndim > 1 or not ((fractions >= 0) & (fractions <= 1)).all():
            raise ValueError(f"{op}: q must be a number or a vector from 0 to 1, got {q!r:.80}")
        result = quantiles_of_sorted(values.sort(0).values, fractions, interpolation, skips_nan)
        kept = keepdim_shape if keepdim else values.shape[1:]
        return write_out(result.reshape([*fractions.shape, *kept]), out)

    function.__doc__ = doc
    operation(function, name=op, method=True, composite=True)


declare_quantile(
    "quantile",
    False,
    """Return the `q`-th quantiles along `dim`, or of all elements. NaN propagates.

    A vector `q` adds a first dimension. Between two elements, `interpolation` is "linear",
    "lower", "higher", "midpoint" or "nearest".
    """,
)
declare_quantile("nanquantile", True, "Return the `quantile` of the elements that are not NaN.")
