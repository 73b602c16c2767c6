"""`count_nonzero`, `aminmax`, `var_mean`, `std_mean`, `quantile`, `cov` and `corrcoef`."""

from __future__ import annotations

import pyth
from pyth._core.arguments import (
    as_int,
    check_choice,
    dim_or_axis,
    normalize_dim,
    read_keepdim,
    require_float_tensor,
    require_tensor,
)
from pyth._core.declare import operation
from pyth._core.numerics import exponents, largest_magnitude, ldexp, widened
from pyth._ops.reduction.reduce import std, var

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from pyth import Number, Shape, Tensor, return_types


@operation(method=True, composite=True)
def count_nonzero(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    *,
    axis: int | Sequence[int] | None = None,
) -> Tensor:
    """Return how many elements along `dim`, or in all, are nonzero."""
    return (require_tensor(input, "count_nonzero", "input") != 0).sum(dim, axis=axis)


@operation(method=True, composite=True)
def aminmax(
    input: Tensor,
    *,
    dim: int | None = None,
    keepdim: bool = False,
    axis: int | None = None,
    keepdims: bool = False,
) -> return_types._Results:
    """Return `amin` and `amax` as the pair `min`, `max`."""
    require_tensor(input, "aminmax", "input")
    dim, keepdim = dim_or_axis(dim, axis, "aminmax"), read_keepdim(keepdim, keepdims, "aminmax")
    return pyth.return_types.aminmax((input.amin(dim, keepdim), input.amax(dim, keepdim)))


def _with_mean(reduction: Callable[..., Tensor]) -> None:
    """Declare `var_mean` or `std_mean`."""
    op = f"{reduction.__name__}_mean"

    def function(
        input: Tensor,
        dim: Shape | None = None,
        unbiased: bool | None = None,
        keepdim: bool = False,
        *,
        correction: Number | None = None,
        axis: Shape | None = None,
        keepdims: bool = False,
    ) -> tuple[Tensor, Tensor]:
        dim, keepdim = dim_or_axis(dim, axis, op), read_keepdim(keepdim, keepdims, op)
        first = reduction(input, dim, unbiased, keepdim, correction=correction)
        return first, input.mean(None if isinstance(dim, bool) else dim, keepdim)

    function.__doc__ = f"Return `{reduction.__name__}` and `mean`."
    operation(function, name=op, composite=True)


_with_mean(var)
_with_mean(std)


def _interpolate(below: Tensor, above: Tensor, weights: Tensor) -> Tensor:
    """`lerp`, except that an infinite end is the result. Opposite ones give NaN."""
    infinite = below.isinf() | above.isinf()
    start, end = below.masked_fill(infinite, 0), above.masked_fill(infinite, 0)
    return ((below + above) / 2).where(infinite, start.lerp(end, weights.to(below.dtype)))


@operation(method=True, composite=True)
def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    axis: int | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the `q`-th quantiles along `dim`, or of all elements. NaN propagates.

    A vector `q` adds a first dimension. Between two elements, `interpolation` is "linear",
    "lower", "higher", "midpoint" or "nearest".
    """
    op, methods = "quantile", ("linear", "lower", "higher", "midpoint", "nearest")
    shape = tuple(require_float_tensor(input, op, "input").shape)
    dim, keepdim = dim_or_axis(dim, axis, op), read_keepdim(keepdim, keepdims, op)
    check_choice(interpolation, methods, op, "interpolation")
    if not input.numel():
        raise ValueError(f"{op}: the input must not be empty, got shape {shape}")
    fractions = q if isinstance(q, pyth.Tensor) else input.new_tensor(q, dtype=pyth.float64)
    if fractions.device != input.device:
        raise RuntimeError(f"{op}: q must be on the same device as input, got {fractions.device}")
    if dim is None or not shape:
        normalize_dim(0 if dim is None else dim, len(shape), op)
        values, keepdim_shape = input.reshape(-1), [1] * len(shape)
    else:
        dim = normalize_dim(dim, len(shape), op)
        values, keepdim_shape = input.movedim(dim, 0), [*shape[:dim], 1, *shape[dim + 1 :]]
    values, last = values.sort(0).values, len(values) - 1
    if fractions.ndim > 1 or not ((fractions >= 0) & (fractions <= 1)).all():
        raise ValueError(f"{op}: q must be a number or a vector from 0 to 1, got {q!r:.80}")
    # float32 cannot hold every index of a longer dimension.
    ranks = (widened(fractions) if last <= 2**24 else fractions.double()).reshape(-1) * last
    if interpolation in ("linear", "midpoint"):
        below, above = (values.index_select(0, r.long()) for r in (ranks.floor(), ranks.ceil()))
        weights = ranks.frac().view([-1] + [1] * (values.ndim - 1))
        if interpolation == "midpoint":
            weights = pyth.full_like(weights, 0.5)
        output = _interpolate(widened(below), widened(above), weights).to(input.dtype)
    else:
        rounded = {"lower": ranks.floor, "higher": ranks.ceil, "nearest": ranks.round}
        output = values.index_select(0, rounded[interpolation]().long())
    result: Tensor = pyth.where(values[-1].isnan(), values[-1], output)
    return result.reshape([*fractions.shape, *(keepdim_shape if keepdim else values.shape[1:])])


def _weights(weights: Tensor, name: str, rows: Tensor) -> Tensor:
    shape, count = tuple(require_tensor(weights, "cov", name).shape), rows.size(1)
    if weights.is_floating_point() != (name == "aweights"):
        raise TypeError(f"cov: fweights are integers and aweights floats, got {weights.dtype}")
    if len(shape) > 1 or weights.numel() != count:
        raise ValueError(f"cov: {name} has shape {shape}, for {count} observations")
    if (weights < 0).any():
        raise ValueError(f"cov: {name} must not be negative, got {weights.min().item()}")
    return weights.to(rows.dtype).view(-1)


def _variables(input: Tensor, aweights: Tensor | None, op: str) -> tuple[Tensor, pyth.dtype]:
    """A row for each variable, in the dtype to compute in, and the result's dtype."""
    if require_tensor(input, op, "input").ndim > 2:
        raise ValueError(f"{op}: expected a vector or a matrix, got shape {tuple(input.shape)}")
    if input.dtype is pyth.bool:
        raise TypeError(f"{op}: input must hold numbers, got pyth.bool; call float() first")
    probe = pyth.empty(0, dtype=input.dtype)
    if aweights is not None:
        probe = probe * pyth.empty(0, dtype=require_tensor(aweights, op, "aweights").dtype)
    dtype = probe.dtype if probe.is_floating_point() else pyth.get_default_dtype()
    rows = input if input.ndim == 2 else input.reshape(1, input.numel())
    # float32 may not tell large integers apart.
    return widened(rows.to(dtype)) if rows.is_floating_point() else rows.double(), dtype


def _covariances(
    rows: Tensor, correction: int, fweights: Tensor | None, aweights: Tensor | None
) -> Tensor:
    counts = analytic = rows.new_ones(rows.size(1))
    if fweights is not None:
        counts = _weights(fweights, "fweights", rows)
    if aweights is not None:
        analytic = _weights(aweights, "aweights", rows)
        analytic = ldexp(analytic, -exponents(largest_magnitude(analytic, 0)))
    weights = counts * analytic
    total = weights.sum()
    if (fweights is not None or aweights is not None) and total == 0:
        raise ValueError("cov: the weights add up to 0")
    normalized = weights / total
    for _ in range(2):  # the second time removes the mean's rounding error
        rows = rows - rows.mv(normalized).unsqueeze(1)
    dof = total - correction * (weights * analytic).sum() / total
    weighted = rows if fweights is None and aweights is None else rows * weights
    return weighted @ rows.t() / dof.clamp(min=0)


@operation(method=True, composite=True)
def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    """Return the covariances of variables, one in each row, from observations in the columns.

    `fweights` says how often each observation occurred, and `aweights` how much it matters.
    """
    rows, dtype = _variables(input, aweights, "cov")
    # Only large rows are scaled: the products of tiny ones underflow no sooner than their result.
    max_exponent = 480 if rows.dtype is pyth.float64 else 30
    excess = (exponents(largest_magnitude(rows, 1)) - max_exponent).clamp(min=0)
    output = _covariances(
        rows / 2.0**excess, as_int(correction, "cov", "correction"), fweights, aweights
    )
    return ldexp(output, excess + excess.t()).squeeze().to(dtype)


@operation(method=True, composite=True)
def corrcoef(input: Tensor) -> Tensor:
    """Return Pearson's correlations of variables, one in each row."""
    rows, dtype = _variables(input, None, "corrcoef")
    scale = 2.0 ** exponents(largest_magnitude(rows, 1) / 2)  # half, so that the power fits
    covariances = _covariances(rows / scale, 1, None, None)
    if len(covariances) == 1:
        return (covariances / covariances).squeeze().to(dtype)
    deviations = covariances.diagonal().sqrt()
    return (covariances / deviations.unsqueeze(1) / deviations).clamp(-1, 1).to(dtype)
