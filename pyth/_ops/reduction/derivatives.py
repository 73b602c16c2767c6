"""The derivatives of reductions, scans and distances."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

import pyth
from pyth import Tensor, where
from pyth._autograd.formulas import (
    dims_of,
    flat,
    in_float32,
    kept,
    maximum_backward,
    products_before,
    products_of_others,
    scatter_to_indices,
    split_among_ties,
    zeros,
)
from pyth._core.declare import derivative, keep_half_precision
from pyth._core.numerics import exponents, in_double, is_normal, largest_magnitude, ldexp
from pyth._ops.reduction.distances import centred_doubles, chunk_shape, rows_per_mm
from pyth._ops.reduction.scans import fused_softmax_backward

Shape = tuple[int, ...]
MAX_GROWTH = 2.0**64  # of a running product, past which float64 may not hold its steps
MAX_EXPONENT = 100  # of e, which leaves room in float64 for the gradient as a factor
Scaled = tuple[Tensor, Tensor]  # fractions, and the binary exponents that go with them


def reduced_count(shape: Shape, dim: Any) -> int:
    return math.prod(shape if dim is None else [shape[d] for d in dims_of(dim, len(shape))])


def sum_backward(grad: Tensor, shape: Shape, dim: Any) -> Tensor:
    return kept(grad, shape, dim).expand(shape)


def nansum_backward(grad: Tensor, input: Tensor, dim: Any) -> Tensor:
    return where(input.isnan(), 0, kept(grad, input.shape, dim))


def nanmean_backward(grad: Tensor, input: Tensor, dim: Any) -> Tensor:
    is_nan = input.isnan()
    return where(is_nan, 0, kept(grad, input.shape, dim) / (~is_nan).sum(dim, True).clamp_(min=1))


def prod_backward(grad: Tensor, input: Tensor, dim: Any) -> Tensor:
    if input.numel() <= 1:
        return sum_backward(grad, input.shape, dim)
    grad = kept(grad, input.shape, dim)
    if not pyth.is_grad_enabled():
        product = input.prod(dim, True)
        if is_normal(product).all():
            return (product / input).mul_(grad)
        widens = input.dtype is pyth.float32 and not input.is_cuda  # a GPU does not rescale
        if widens and largest_magnitude(input, None).isfinite():
            return prod_backward_float32(grad, input, dim)
    dims = dims_of(dim, input.ndim)
    last = range(-len(dims), 0)
    moved = input.movedim(dims, [*last])
    others = products_of_others(in_double(moved.flatten(last[0])))  # so partial products fit
    return grad * others.to(grad.dtype).reshape(moved.shape).movedim([*last], dims)


def prod_backward_float32(grad: Tensor, input: Tensor, dim: Any) -> Tensor:
    """If the product of the nonzero factors does not fit float64, no quotient fits float32."""
    is_zero = input == 0
    factors = input.masked_fill(is_zero, 1)
    pyth.div(factors.prod(dim, True, dtype=pyth.float64) * grad, factors, out=factors)
    others_have_zero = is_zero.sum(dim, True) + (grad == 0) * 2 > is_zero
    return factors.masked_fill_(others_have_zero, 0)


def var_backward(grad: Tensor, input: Tensor, dim: Any, unbiased: Any, correction: Any) -> Tensor:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    ddof = correction if correction is not None else unbiased is not False
    dof = max(reduced_count(input.shape, dim) - float(ddof), 0)
    centred = input - input.mean(dim, True)
    centred -= centred.mean(dim, True)  # the mean's rounding error
    return centred.mul_(kept(grad, input.shape, dim) * 2 / dof)


def std_backward(
    grad: Tensor, input: Tensor, result: Tensor, dim: Any, unbiased: Any, correction: Any
) -> Tensor:
    """The gradient is the same at any scale, so a power of two brings the deviation near 1."""
    scale = 2.0 ** exponents(result / 2)
    input = input / kept(scale, input.shape, dim)
    return var_backward(safe_div(grad, result / scale * 2), input, dim, unbiased, correction)


def safe_div(numerator: Tensor, denominator: Tensor) -> Tensor:
    """The quotient, or 0 in place of a division by 0."""
    is_zero = denominator == 0
    return (numerator / where(is_zero, 1, denominator)).masked_fill_(is_zero, 0)


def norm_backward(grad: Tensor, input: Tensor, result: Tensor, p: Any, dim: Any) -> Tensor:
    if isinstance(p, str) and p == "nuc":
        return nuclear_norm_backward(grad, input, (-2, -1) if dim is None else dim)
    p = 2 if p is None or isinstance(p, str) else float(p)
    if p == 0:
        return flat(input)
    if math.isinf(p):
        return split_among_ties(grad, input.abs(), result, dim) * input.sgn()
    grad, result = kept(grad, input.shape, dim), kept(result, input.shape, dim)
    if p == 1:
        return grad * input.sgn()
    if p > 0 and not result.is_cuda and not (is_normal(result) | (result == 0)).all():
        # The gradient is the same at a scale where the norm fits.
        input = input / 2.0 ** exponents(largest_magnitude(input, dim) / 2)
        result = input.norm(p, dim, True)
    if 0 < p < 2:  # the ratio to the norm may underflow where its power would not
        top, bottom = (where(t == 0, 1, t.abs()) ** abs(p - 1) for t in (input, result))
        return grad * where(input == 0, 0, (bottom / top if p < 1 else top / bottom) * input.sgn())
    ratio = safe_div(input, result)
    if p == 2:
        return grad * ratio
    return grad * ratio.sgn() * where(ratio == 0, 1, ratio.abs()) ** (p - 1)


def nuclear_norm_backward(grad: Tensor, input: Tensor, dim: Any) -> Tensor:
    dims = dims_of(dim, input.ndim)
    order = [d for d in range(input.ndim) if d not in dims] + dims
    u, _, vh = pyth.linalg.svd(input.permute(order), full_matrices=False)
    return kept(grad, input.shape, dim) * (u @ vh).permute([*map(order.index, range(input.ndim))])


def dist_backward(grad: Tensor, input: Tensor, other: Tensor, result: Tensor, p: Any) -> Tensor:
    difference = input - other
    # The result may have been rounded to 16 bits, and then no difference would equal it.
    return norm_backward(grad, difference, difference.norm(p) if math.isinf(p) else result, p, None)


def logsumexp_backward(grad: Tensor, input: Tensor, result: Tensor, dim: Any) -> Tensor:
    """The softmax, where -inf has no gradient even if all is -inf, and elements of inf share it."""
    if result.is_complex():
        return kept(grad, input.shape, dim) * (input - kept(result, input.shape, dim)).exp()
    largest = pyth.finfo(grad.dtype).max
    shift = kept(result.detach(), input.shape, dim).clamp(-largest, largest)
    weights = input.clamp(max=largest).sub_(shift).exp_()
    # They add up to 1 only as far as the result is exact, and a large one has few decimals.
    return weights * safe_div(kept(grad, input.shape, dim), weights.sum(dim, True))


def declare_max_min(name: str, reverse: bool) -> None:
    """`max` and `min` reduce everything or one dimension, or take another tensor as `dim`."""

    def binary_backward(grad: Tensor, a: Tensor, b: Tensor) -> Tensor:
        return maximum_backward(grad, b, a) if reverse else maximum_backward(grad, a, b)

    def input_backward(grad: Tensor, input: Tensor, dim: Any, other: Any) -> Tensor:
        if dim is None and other is None:
            return split_among_ties(grad, input, getattr(input.detach(), name)(), None)
        return binary_backward(grad, input, dim if other is None else other)

    derivative(
        name,
        input=input_backward,
        dim=lambda grad, input, dim: binary_backward(grad, dim, input),
        other=lambda grad, input, other: binary_backward(grad, other, input),
    )


def reverse_cumsum(grad: Tensor, dim: int) -> Tensor:
    """The sum of each element and those after it."""
    return grad.flip(dim).cumsum(dim).flip(dim) if grad.ndim else grad


def running_extrema_backward(grad: Tensor, dim: int, result_indices: Tensor) -> Tensor:
    return zeros(grad.shape, grad).scatter_add_(dim, result_indices, grad)


def logcumsumexp_backward(grad: Tensor, input: Tensor, dim: int) -> Tensor:
    """Element j gets the sum, over i from j on, of `grad[i] * exp(input[j] - result[i])`."""
    if input.numel() == 0:
        return grad
    if input.ndim == 0:
        return logcumsumexp_backward(grad[None], input[None], 0)[0]
    # From the largest element, since a large result has few decimals.
    x, size = in_double(input), input.size(dim)
    peak = x.detach().real.nan_to_num(0, 0, -math.inf).amax(dim, True).nan_to_num(0, 0, 0)
    shifted = x - peak
    logs = shifted.logcumsumexp(dim)
    if logs.detach().real.norm(pyth.inf) < MAX_EXPONENT:
        return (shifted.exp() * reverse_cumsum(grad * (-logs).exp(), dim)).to(grad.dtype)

    # Solve s[i] = grad[i] + exp(logs[i] - logs[i + 1]) * s[i + 1] by a doubling scan.
    largest, is_empty = pyth.finfo(pyth.float64).max, x.real == -pyth.inf
    x = x.masked_fill(is_empty, -largest).masked_fill_(x.real == pyth.inf, largest)
    logs, sums, step = x.logcumsumexp(dim), in_double(grad), 1
    while step < size:
        rest = size - step
        factors = (logs.narrow(dim, 0, rest) - logs.narrow(dim, step, rest)).exp()
        earlier = sums.narrow(dim, 0, rest) + factors * sums.narrow(dim, step, rest)
        sums, step = pyth.cat([earlier, sums.narrow(dim, rest, step)], dim), step * 2
    return ((x - logs).exp() * sums).masked_fill(is_empty, 0).to(grad.dtype)


def cumprod_backward(grad: Tensor, input: Tensor, result: Tensor, dim: int) -> Tensor:
    if input.numel() <= 1:
        return grad
    input = input.to(grad.dtype)
    limits, values = pyth.finfo(result.dtype.to_real()), result.detach()
    smallest = limits.tiny / limits.eps  # which leaves room for the gradient as a factor
    if smallest <= values.norm(-pyth.inf).item() and values.norm(pyth.inf).item() <= 1 / smallest:
        return reverse_cumsum(grad * result, dim) / input

    # Solve s[i] = grad[i] + input[i + 1] * s[i + 1] with no division, by a doubling scan.
    growth = largest_magnitude(input, None).item()
    if growth > 1:  # so a product that is too small for float32 may come back
        grad, input = in_double(grad), in_double(input)
    size, step = input.size(dim), 1
    sums, factors = grad, shift_left(input, dim, 1)
    while step < size:
        if growth > 1:
            growth *= max(largest_magnitude(factors, None).item(), 1)
        if growth > MAX_GROWTH:
            return cumprod_backward_scaled(grad, input, dim)
        sums = sums + factors * shift_left(sums, dim, step)
        factors, step = factors * shift_left(factors, dim, step), step * 2
    return products_before(input, dim) * sums


def cumprod_backward_scaled(grad: Tensor, input: Tensor, dim: int) -> Tensor:
    """The same doubling, with the exponents kept apart so that every step stays in range."""
    # With these powers of two taken out, the running product stays near 1.
    totals = input.detach().abs().log2().nan_to_num(0, 0, 0).cumsum(dim).round()
    before = shift_left(totals.flip(dim), dim, 1).flip(dim)
    input = ldexp(input, before - totals)

    size, step = input.size(dim), 1
    factors, shift = shift_left(input, dim, 1), exponents(grad)
    sums, scales = ldexp(grad, -shift), totals + shift
    while step < size:
        later = factors * shift_left(sums, dim, step), shift_left(scales, dim, step)
        sums, scales = add_scaled((sums, scales), later)
        factors, step = factors * shift_left(factors, dim, step), step * 2
    return ldexp(products_before(input, dim) * sums, scales + before - totals)


def add_scaled(left: Scaled, right: Scaled) -> Scaled:
    (a, a_exponent), (b, b_exponent) = left, right
    scales = where(
        b == 0, a_exponent, where(a == 0, b_exponent, pyth.maximum(a_exponent, b_exponent))
    )
    # A 0 may have any exponent, and must not meet an infinite power.
    a, b = (t * 2.0 ** (own - scales).clamp_(max=1000) for t, own in (left, right))
    return a + b, scales


def shift_left(values: Tensor, dim: int, steps: int) -> Tensor:
    """Each element is the one `steps` further on, or 0 past the end."""
    padding = pyth.zeros_like(values.narrow(dim, 0, steps))
    return pyth.cat([values.narrow(dim, steps, values.size(dim) - steps), padding], dim)


def without_unused_nan(result: Tensor, grad: Tensor, dim: int) -> Tensor:
    """A slice that is all -inf gives NaN, which must not reach the input if nothing used it."""
    if not result.is_cuda and not math.isnan(result.sum().item()):  # a GPU would have to wait
        return result
    return result.masked_fill(result.isnan() & ~grad.any(dim, True), 0)


def softmax_kernel(grad: Tensor, result: Tensor, dim: int, logarithm: bool) -> Tensor | None:
    return None if pyth.is_grad_enabled() else fused_softmax_backward(grad, result, dim, logarithm)


def softmax_formula(grad: Tensor, weights: Tensor, mean: Tensor) -> Tensor:
    return weights * (grad - mean)


def softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    if (fused := softmax_kernel(grad, result, dim, False)) is not None:
        return fused
    result = without_unused_nan(result, grad, dim)
    if grad.itemsize > 2:
        return softmax_formula(grad, result, (grad * result).sum(dim, True))
    mean = (grad * result).sum(dim, True, dtype=pyth.float32)
    return in_float32(softmax_formula, grad, result, mean)


def log_softmax_formula(grad: Tensor, log_probs: Tensor, total: Tensor) -> Tensor:
    return grad.addcmul(log_probs.exp(), total, value=-1)


def log_softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    if (fused := softmax_kernel(grad, result, dim, True)) is not None:
        return fused
    result = without_unused_nan(result, grad, dim)
    if grad.itemsize > 2:
        return log_softmax_formula(grad, result, grad.sum(dim, True))
    return in_float32(log_softmax_formula, grad, result, grad.sum(dim, True, dtype=pyth.float32))


def cdist_backward_direct(grad: Tensor, x1: Tensor, x2: Tensor, result: Tensor, p: float) -> Tensor:
    height, width = chunk_shape(x2)
    strips, parts = x2.unsqueeze(1).split(width, 2), []
    for part, rows, distances in zip(
        *(t.split(height, 1) for t in (grad, x1, result)), strict=True
    ):
        chunks = zip(part.split(width, 2), strips, distances.split(width, 2), strict=True)
        terms = (norm_backward(g, rows.unsqueeze(2) - x, d, p, -1).sum(2) for g, x, d in chunks)
        parts.append(reduce(pyth.add, terms))
    return pyth.cat(parts, 1)


def cdist_backward(
    grad: Tensor, x1: Tensor, x2: Tensor, result: Tensor, p: float, use_mm: bool
) -> Tensor:
    """For `x1`."""
    if not (use_mm and x1.numel() and x2.numel()):
        return cdist_backward_direct(grad, x1, x2, result, p)
    right, parts = centred_doubles(x2, x2), []
    step = rows_per_mm(x1, x2)
    for part, rows, distances in zip(*(t.split(step, 1) for t in (grad, x1, result)), strict=True):
        left = centred_doubles(rows, x2)
        # The product cancels for a pair that is much closer together than to the centre.
        smallest = left.detach().norm(2, -1, True) * 2.0**-16 + 1e-150
        if ((distances >= smallest) | (distances == 0)).all() and distances.amax() < pyth.inf:
            weights = safe_div(part.double(), distances.double())
            parts.append((left * weights.sum(-1, True) - weights @ right).to(grad.dtype))
        else:
            parts.append(cdist_backward_direct(part, rows, x2, distances, p))
    return pyth.cat(parts, 1)


derivative("sum", input=sum_backward)
derivative(
    "mean",
    input=lambda grad, shape, dim: sum_backward(grad, shape, dim) / reduced_count(shape, dim),
)
derivative("nansum", input=nansum_backward)
derivative("nanmean", input=nanmean_backward)
derivative("prod", input=prod_backward)
derivative("var", input=var_backward)
derivative("std", input=std_backward)
derivative("norm", input=norm_backward)
derivative(
    "dist",
    input=dist_backward,
    other=lambda grad, input, other, result, p: -dist_backward(grad, input, other, result, p),
)
derivative("logsumexp", input=logsumexp_backward)
derivative(
    "amax",
    "amin",
    input=lambda grad, input, result, dim: split_among_ties(grad, input, result, dim),
)
declare_max_min("max", reverse=False)
declare_max_min("min", reverse=True)
derivative("max.named", "min.named", input=scatter_to_indices)
derivative("cumsum", input=reverse_cumsum)
derivative("cumprod", input=cumprod_backward)
derivative("cummax", "cummin", input=running_extrema_backward)
derivative("logcumsumexp", input=logcumsumexp_backward)
derivative("softmax", input=softmax_backward)
derivative("log_softmax", input=log_softmax_backward)
derivative(
    "pairwise_distances",
    x1=cdist_backward,
    x2=lambda grad, x1, x2, result, p, use_mm: cdist_backward(
        grad.mT, x2, x1, result.mT, p, use_mm
    ),
)
keep_half_precision("log_softmax", "softmax")  # these upcast by themselves, a block at a time
