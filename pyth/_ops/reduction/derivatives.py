"""The derivatives of reductions, scans and distances."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

import pyth
from pyth import Tensor, where
from pyth._autograd.formulas import (
    among_ties,
    dims_of,
    flat,
    in_float32,
    kept,
    products_before,
    products_of_others,
    to_greater,
    to_indices,
)
from pyth._core.declare import derivative, keep_half_precision
from pyth._core.numerics import exponents, is_normal, largest_magnitude, ldexp
from pyth._ops.reduction.distances import centred_doubles, chunk_shape, rows_per_product

Sizes = tuple[int, ...]
MAX_GROWTH = 2.0**64  # of a running product, past which float64 may not hold its steps
Scaled = tuple[Tensor, Tensor]  # fractions, and the binary exponents that go with them


def count(shape: Sizes, dim: Any) -> int:
    return math.prod(shape if dim is None else [shape[d] for d in dims_of(dim, len(shape))])


def of_sum(grad: Tensor, shape: Sizes, dim: Any) -> Tensor:
    return kept(grad, shape, dim).expand(shape)


def of_product(grad: Tensor, input: Tensor, dim: Any) -> Tensor:
    if input.numel() <= 1:
        return of_sum(grad, input.shape, dim)
    grad = kept(grad, input.shape, dim)
    if not pyth.is_grad_enabled():
        product = input.prod(dim, True)
        if is_normal(product).all():
            return (product / input).mul_(grad)
        widens = input.dtype is pyth.float32 and not input.is_cuda  # a GPU does not rescale
        if widens and largest_magnitude(input, None).isfinite():
            return of_float_product(grad, input, dim)
    dims = dims_of(dim, input.ndim)
    last = range(-len(dims), 0)
    moved = input.movedim(dims, [*last])
    others = products_of_others(moved.flatten(last[0]).double())  # so that partial products fit
    return grad * others.to(grad.dtype).reshape(moved.shape).movedim([*last], dims)


def of_float_product(grad: Tensor, input: Tensor, dim: Any) -> Tensor:
    """If the product of the nonzero factors does not fit float64, no quotient fits float32."""
    vanishes = input == 0
    factors = input.masked_fill(vanishes, 1)
    pyth.div(factors.prod(dim, True, dtype=pyth.float64) * grad, factors, out=factors)
    others_vanish = vanishes.sum(dim, True) + (grad == 0) * 2 > vanishes
    return factors.masked_fill_(others_vanish, 0)


def of_variance(grad: Tensor, input: Tensor, dim: Any, unbiased: Any, correction: Any) -> Tensor:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    lost = correction if correction is not None else unbiased is not False
    freedom = max(count(input.shape, dim) - float(lost), 0)
    centred = input - input.mean(dim, True)
    centred -= centred.mean(dim, True)  # the mean's rounding error
    return centred.mul_(kept(grad, input.shape, dim) * 2 / freedom)


def of_deviation(
    grad: Tensor, input: Tensor, result: Tensor, dim: Any, unbiased: Any, correction: Any
) -> Tensor:
    """The slopes are the same at any scale, so a power of two brings the deviation near 1."""
    unit = 2.0 ** exponents(result / 2)
    input = input / kept(unit, input.shape, dim)
    return of_variance(over(grad, result / unit * 2), input, dim, unbiased, correction)


def over(numerator: Tensor, denominator: Tensor) -> Tensor:
    """The quotient, or 0 in place of a division by 0."""
    vanishes = denominator == 0
    return (numerator / where(vanishes, 1, denominator)).masked_fill_(vanishes, 0)


def of_norm(grad: Tensor, input: Tensor, result: Tensor, p: Any, dim: Any) -> Tensor:
    if isinstance(p, str) and p == "nuc":
        return of_nuclear_norm(grad, input, (-2, -1) if dim is None else dim)
    p = 2 if p is None or isinstance(p, str) else float(p)
    if p == 0:
        return flat(input)
    if math.isinf(p):
        return among_ties(grad, input.abs(), result, dim) * input.sign()
    grad, result = kept(grad, input.shape, dim), kept(result, input.shape, dim)
    if p == 1:
        return grad * input.sign()
    if p > 0 and not result.is_cuda and not (is_normal(result) | (result == 0)).all():
        # The slopes are the same at a scale where the norm fits.
        input = input / 2.0 ** exponents(largest_magnitude(input, dim) / 2)
        result = input.norm(p, dim, True)
    if 0 < p < 2:  # the ratio to the norm may underflow where its power would not
        ours, whole = (where(t == 0, 1, t.abs()) ** abs(p - 1) for t in (input, result))
        return grad * where(input == 0, 0, (whole / ours if p < 1 else ours / whole) * input.sign())
    share = over(input, result)
    if p == 2:
        return grad * share
    return grad * share.sign() * where(share == 0, 1, share.abs()) ** (p - 1)


def of_nuclear_norm(grad: Tensor, input: Tensor, dim: Any) -> Tensor:
    dims = dims_of(dim, input.ndim)
    order = [d for d in range(input.ndim) if d not in dims] + dims
    u, _, vh = pyth.linalg.svd(input.permute(order), full_matrices=False)
    return kept(grad, input.shape, dim) * (u @ vh).permute([*map(order.index, range(input.ndim))])


def of_distance(grad: Tensor, input: Tensor, other: Tensor, result: Tensor, p: Any) -> Tensor:
    gaps = input - other
    # The result may have been rounded to 16 bits, and then no gap would equal it.
    return of_norm(grad, gaps, gaps.norm(p) if math.isinf(p) else result, p, None)


def logsumexp_backward(grad: Tensor, input: Tensor, result: Tensor, dim: Any) -> Tensor:
    """The softmax, where -inf has no gradient even if all is -inf, and elements of inf share it."""
    most = pyth.finfo(grad.dtype).max
    shift = kept(result.detach(), input.shape, dim).clamp(-most, most)
    weights = input.clamp(max=most).sub_(shift).exp_()
    # They add up to 1 only as far as the result is exact, and a large one has few decimals.
    return weights * over(kept(grad, input.shape, dim), weights.sum(dim, True))


def extreme(name: str, reverse: bool) -> None:
    """`max` and `min` reduce everything or one dimension, or take another tensor as `dim`."""

    def between(grad: Tensor, ours: Tensor, theirs: Tensor) -> Tensor:
        return to_greater(grad, theirs, ours) if reverse else to_greater(grad, ours, theirs)

    def of_input(grad: Tensor, input: Tensor, dim: Any, other: Any) -> Tensor:
        if dim is None and other is None:
            return among_ties(grad, input, getattr(input.detach(), name)(), None)
        return between(grad, input, dim if other is None else other)

    derivative(
        name,
        input=of_input,
        dim=lambda grad, input, dim: between(grad, dim, input),
        other=lambda grad, input, other: between(grad, other, input),
    )


def sums_from(values: Tensor, dim: int) -> Tensor:
    """The sum of each element and those after it."""
    return values.flip(dim).cumsum(dim).flip(dim) if values.ndim else values


def of_running_product(grad: Tensor, input: Tensor, result: Tensor, dim: int) -> Tensor:
    if input.numel() <= 1:
        return grad
    input = input.to(grad.dtype)
    limits, values = pyth.finfo(result.dtype), result.detach()
    least = limits.tiny / limits.eps  # which leaves room for the gradient as a factor
    if least <= values.norm(-pyth.inf).item() and values.norm(pyth.inf).item() <= 1 / least:
        return sums_from(grad * result, dim) / input

    # Solve s[i] = grad[i] + input[i + 1] * s[i + 1] with no division, by doubling the reach.
    growth = largest_magnitude(input, None).item()
    if growth > 1:  # so a product that is too small for float32 may come back
        grad, input = grad.double(), input.double()
    size, reach = input.size(dim), 1
    sums, factors = grad, ahead(input, dim, 1)
    while reach < size:
        if growth > 1:
            growth *= max(largest_magnitude(factors, None).item(), 1)
        if growth > MAX_GROWTH:
            return of_scaled_product(grad, input, dim)
        sums = sums + factors * ahead(sums, dim, reach)
        factors, reach = factors * ahead(factors, dim, reach), reach * 2
    return products_before(input, dim) * sums


def of_scaled_product(grad: Tensor, input: Tensor, dim: int) -> Tensor:
    """The same doubling, with the exponents kept apart so that every step stays in range."""
    # With these powers of two taken out, the running product stays near 1.
    totals = input.detach().abs().log2().nan_to_num(0, 0, 0).cumsum(dim).round()
    before = ahead(totals.flip(dim), dim, 1).flip(dim)
    input = ldexp(input, before - totals)

    size, reach = input.size(dim), 1
    factors, shift = ahead(input, dim, 1), exponents(grad)
    sums, scales = ldexp(grad, -shift), totals + shift
    while reach < size:
        later = factors * ahead(sums, dim, reach), ahead(scales, dim, reach)
        sums, scales = added((sums, scales), later)
        factors, reach = factors * ahead(factors, dim, reach), reach * 2
    return ldexp(products_before(input, dim) * sums, scales + before - totals)


def added(left: Scaled, right: Scaled) -> Scaled:
    (a, of_a), (b, of_b) = left, right
    scales = where(b == 0, of_a, where(a == 0, of_b, pyth.maximum(of_a, of_b)))
    # A 0 may have any exponent, and must not meet an infinite power.
    a, b = (t * 2.0 ** (own - scales).clamp_(max=1000) for t, own in (left, right))
    return a + b, scales


def ahead(values: Tensor, dim: int, steps: int) -> Tensor:
    """Each element is the one `steps` further on, or 0 past the end."""
    past = pyth.zeros_like(values.narrow(dim, 0, steps))
    return pyth.cat([values.narrow(dim, steps, values.size(dim) - steps), past], dim)


def without_unused_nan(result: Tensor, grad: Tensor, dim: int) -> Tensor:
    """A slice that is all -inf gives NaN, which must not reach the input if nothing used it."""
    if not result.is_cuda and not math.isnan(result.sum().item()):  # a GPU would have to wait
        return result
    return result.masked_fill(result.isnan() & ~grad.any(dim, True), 0)


def weighted_excess(grad: Tensor, weights: Tensor, mean: Tensor) -> Tensor:
    return weights * (grad - mean)


def softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    result = without_unused_nan(result, grad, dim)
    if grad.itemsize > 2:
        return weighted_excess(grad, result, (grad * result).sum(dim, True))
    mean = (grad * result).sum(dim, True, dtype=pyth.float32)
    return in_float32(weighted_excess, grad, result, mean)


def less_shares(grad: Tensor, logarithms: Tensor, total: Tensor) -> Tensor:
    return grad.addcmul(logarithms.exp(), total, value=-1)


def log_softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    result = without_unused_nan(result, grad, dim)
    if grad.itemsize > 2:
        return less_shares(grad, result, grad.sum(dim, True))
    return in_float32(less_shares, grad, result, grad.sum(dim, True, dtype=pyth.float32))


def by_differences(grad: Tensor, x1: Tensor, x2: Tensor, result: Tensor, p: float) -> Tensor:
    height, width = chunk_shape(x2)
    strips, parts = x2.unsqueeze(1).split(width, 2), []
    for part, rows, distances in zip(
        *(t.split(height, 1) for t in (grad, x1, result)), strict=True
    ):
        chunks = zip(part.split(width, 2), strips, distances.split(width, 2), strict=True)
        terms = (of_norm(g, rows.unsqueeze(2) - x, d, p, -1).sum(2) for g, x, d in chunks)
        parts.append(reduce(pyth.add, terms))
    return pyth.cat(parts, 1)


def cdist_backward(
    grad: Tensor, x1: Tensor, x2: Tensor, result: Tensor, p: float, by_product: bool
) -> Tensor:
    """For `x1`."""
    if not (by_product and x1.numel() and x2.numel()):
        return by_differences(grad, x1, x2, result, p)
    right, parts = centred_doubles(x2, x2), []
    step = rows_per_product(x1, x2)
    for part, rows, distances in zip(*(t.split(step, 1) for t in (grad, x1, result)), strict=True):
        left = centred_doubles(rows, x2)
        # The product cancels for a pair that is much closer together than to the centre.
        least = left.detach().norm(2, -1, True) * 2.0**-16 + 1e-150
        if ((distances >= least) | (distances == 0)).all() and distances.amax() < pyth.inf:
            weights = over(part.double(), distances.double())
            parts.append((left * weights.sum(-1, True) - weights @ right).to(grad.dtype))
        else:
            parts.append(by_differences(part, rows, x2, distances, p))
    return pyth.cat(parts, 1)


derivative("sum", input=of_sum)
derivative("mean", input=lambda grad, shape, dim: of_sum(grad, shape, dim) / count(shape, dim))
derivative("prod", input=of_product)
derivative("var", input=of_variance)
derivative("std", input=of_deviation)
derivative("norm", input=of_norm)
derivative(
    "dist",
    input=of_distance,
    other=lambda grad, input, other, result, p: -of_distance(grad, input, other, result, p),
)
derivative("logsumexp", input=logsumexp_backward)
derivative(
    "amax", "amin", input=lambda grad, input, result, dim: among_ties(grad, input, result, dim)
)
extreme("max", reverse=False)
extreme("min", reverse=True)
derivative("max.named", "min.named", input=to_indices)
derivative("cumsum", input=lambda grad, dim: sums_from(grad, dim))
derivative("cumprod", input=of_running_product)
derivative("softmax", input=softmax_backward)
derivative("log_softmax", input=log_softmax_backward)
derivative(
    "pairwise_distances",
    x1=cdist_backward,
    x2=lambda grad, x1, x2, result, p, by_product: cdist_backward(
        grad.mT, x2, x1, result.mT, p, by_product
    ),
)
keep_half_precision("log_softmax", "softmax")  # these widen for themselves, a block at a time
