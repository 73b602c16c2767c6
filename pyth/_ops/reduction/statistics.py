"""`count_nonzero`, `aminmax`, `var_mean`, `std_mean`, `cov` and `corrcoef`."""

from __future__ import annotations

import pyth
from pyth._core.arguments import as_int, dim_or_axis, read_keepdim, require_tensor
from pyth._core.declare import operation
from pyth._core.forms import write_outs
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
    out: Sequence[Tensor] | None = None,
    axis: int | None = None,
    keepdims: bool = False,
) -> return_types._Results:
    """Return `amin` and `amax` as the pair `min`, `max`."""
    require_tensor(input, "aminmax", "input")
    dim, keepdim = dim_or_axis(dim, axis, "aminmax"), read_keepdim(keepdim, keepdims, "aminmax")
    results = pyth.return_types.aminmax((input.amin(dim, keepdim), input.amax(dim, keepdim)))
    return write_outs(results, out, casts=False)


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


def _weights(weights: Tensor, name: str, rows: Tensor) -> Tensor:
    shape, count = tuple(require_tensor(weights, "cov", name).shape), rows.size(1)
    if weights.is_complex() or weights.is_floating_point() != (name == "aweights"):
        raise TypeError(f"cov: fweights are integers and aweights floats, got {weights.dtype}")
    if len(shape) > 1 or weights.numel() != count:
        raise ValueError(f"cov: {name} has shape {shape}, for {count} observations")
    if (weights < 0).any():
        raise ValueError(f"cov: {name} must not be negative, got {weights.min().item()}")
    return weights.to(rows.dtype.to_real()).view(-1)


def _is_inexact(dtype: pyth.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def _variables(input: Tensor, aweights: Tensor | None, op: str) -> tuple[Tensor, pyth.dtype]:
    """A row for each variable, in the dtype to compute in, and the result's dtype."""
    if require_tensor(input, op, "input").ndim > 2:
        raise ValueError(f"{op}: expected a vector or a matrix, got shape {tuple(input.shape)}")
    if input.dtype is pyth.bool:
        raise TypeError(f"{op}: input must hold numbers, got pyth.bool; call float() first")
    dtype = input.dtype
    if aweights is not None:
        dtype = pyth.promote_types(dtype, require_tensor(aweights, op, "aweights").dtype)
    dtype = dtype if _is_inexact(dtype) else pyth.get_default_dtype()
    rows = input if input.ndim == 2 else input.reshape(1, input.numel())
    # float32 may not tell large integers apart.
    return widened(rows.to(dtype)) if _is_inexact(rows.dtype) else rows.double(), dtype


def _products(weighted: Tensor, rows: Tensor, dof: Tensor | int) -> Tensor:
    if not rows.is_complex():
        return (weighted @ rows.t()).div_(dof)
    products = weighted @ rows.t().conj()
    products.diagonal().imag.zero_()  # a variance is real, whatever the rounding
    return pyth.view_as_complex(pyth.view_as_real(products) / dof)


def _covariances(
    rows: Tensor, correction: int, fweights: Tensor | None, aweights: Tensor | None
) -> Tensor:
    """The rows are centered twice: the second time removes the mean's rounding error."""
    if fweights is None and aweights is None:
        rows = rows - rows.mean(1, True)
        rows -= rows.mean(1, True)
        return _products(rows, rows, max(rows.size(1) - correction, 0))
    counts = analytic = rows.new_ones(rows.size(1), dtype=rows.dtype.to_real())
    if fweights is not None:
        counts = _weights(fweights, "fweights", rows)
    if aweights is not None:
        analytic = _weights(aweights, "aweights", rows)
        analytic = ldexp(analytic, -exponents(largest_magnitude(analytic, 0)))
    weights = counts * analytic
    total = weights.sum()
    if total == 0:
        raise ValueError("cov: the weights add up to 0")
    normalized = (weights / total).to(rows.dtype)
    for _ in range(2):
        rows = rows - rows.mv(normalized).unsqueeze(1)
    dof = total - correction * (weights * analytic).sum() / total
    return _products(rows * weights, rows, dof.clamp(min=0))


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
    correction = as_int(correction, "cov", "correction")
    output = _covariances(rows, correction, fweights, aweights)
    if output.sum().isfinite():
        return output.squeeze().to(dtype)
    # Only large rows are scaled: the products of tiny ones underflow no sooner than their result.
    max_exponent = 480 if rows.dtype.to_real() is pyth.float64 else 30
    excess = (exponents(largest_magnitude(rows, 1)) - max_exponent).clamp(min=0)
    output = _covariances(rows / 2.0**excess, correction, fweights, aweights)
    return ldexp(output, excess + excess.t()).squeeze().to(dtype)


@operation(method=True, composite=True)
def corrcoef(input: Tensor) -> Tensor:
    """Return Pearson's correlations of variables, one in each row."""
    rows, dtype = _variables(input, None, "corrcoef")
    covariances = _covariances(rows, 1, None, None)
    variances = covariances.diagonal().real
    if not variances.clamp(2.0**-60, 2.0**60).equal(variances):
        scale = 2.0 ** exponents(largest_magnitude(rows, 1) / 2)  # half, so that the power fits
        covariances = _covariances(rows / scale, 1, None, None)
    if len(covariances) == 1:
        return (covariances / covariances).squeeze().to(dtype)
    deviations = covariances.diagonal().real.sqrt()
    ratios = covariances / deviations.unsqueeze(1) / deviations
    if ratios.is_complex():
        return pyth.complex(ratios.real.clamp(-1, 1), ratios.imag.clamp(-1, 1))
    return ratios.clamp(-1, 1).to(dtype)
