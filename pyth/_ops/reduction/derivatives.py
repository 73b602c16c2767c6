"""Reductions, and the operations that pick elements by their order."""

from __future__ import annotations

import math
import operator
from typing import Any

import pyth
from pyth import Tensor, where
from pyth._core.numerics import exponents, largest_magnitude
from pyth._core.namespace import derivative
from pyth._ops.reduction.scan_derivatives import products_before
from pyth._autograd.views import zeros
from pyth._ops.pointwise.table import flat, to_greater

Sizes = tuple[int, ...]


def dims_of(dim: Any, rank: int) -> list[int]:
    if rank == 0:
        return []
    if isinstance(dim, (tuple, list)):
        return sorted(operator.index(d) % rank for d in dim) or list(range(rank))
    return list(range(rank)) if dim is None else [operator.index(dim) % rank]


def kept(reduced: Tensor, shape: Sizes, dim: Any) -> Tensor:
    """With the reduced dimensions back in place, so that it broadcasts against the input."""
    if reduced.ndim in (0, len(shape)):
        return reduced
    for d in dims_of(dim, len(shape)):
        reduced = reduced.unsqueeze(d)
    return reduced


def count(shape: Sizes, dim: Any) -> int:
    return math.prod(shape if dim is None else [shape[d] for d in dims_of(dim, len(shape))])


def of_sum(grad: Tensor, shape: Sizes, dim: Any) -> Tensor:
    return kept(grad, shape, dim).expand(shape)


def products_of_others(values: Tensor) -> Tensor:
    """Along the last dimension, with no division by what may be 0."""
    return products_before(values, -1) * products_before(values.flip(-1), -1).flip(-1)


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


def is_normal(values: Tensor) -> Tensor:
    """Neither 0, subnormal, infinite nor NaN."""
    return values.isfinite() & (values.detach().abs() >= pyth.finfo(values.dtype).tiny)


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


def among_ties(grad: Tensor, values: Tensor, chosen: Tensor, dim: Any) -> Tensor:
    """Elements that equal the chosen one share its gradient evenly."""
    chosen = kept(chosen, values.shape, dim)
    ties = (values == chosen) | (values.isnan() & chosen.isnan())
    return where(ties, kept(grad, values.shape, dim) / ties.sum(dim, True), 0)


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


def to_indices(grad: Tensor, shape: Sizes, dim: Any, result_indices: Tensor) -> Tensor:
    if not shape:
        return grad.reshape(())
    dim = -1 if dim is None else dim
    if grad.ndim < len(shape):
        grad, result_indices = grad.unsqueeze(dim), result_indices.unsqueeze(dim)
    return zeros(shape, grad).scatter_(dim, result_indices, grad)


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
derivative("median", input=lambda grad, input, result: among_ties(grad, input, result, None))
extreme("max", reverse=False)
extreme("min", reverse=True)
derivative("max.named", "min.named", "median.named", input=to_indices)
derivative("sort", "topk", "kthvalue", "mode", input=to_indices)
