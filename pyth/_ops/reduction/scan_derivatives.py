"""Running sums and products, and softmax."""

from __future__ import annotations

import math

import pyth
from pyth import Tensor, where
from pyth._core.numerics import exponents, largest_magnitude, ldexp
from pyth._core.namespace import derivative
from pyth._ops.pointwise.derivatives import in_float32

MAX_GROWTH = 2.0**64  # of a running product, past which float64 may not hold its steps
Scaled = tuple[Tensor, Tensor]  # fractions, and the binary exponents that go with them


def sums_from(values: Tensor, dim: int) -> Tensor:
    """The sum of each element and those after it."""
    return values.flip(dim).cumsum(dim).flip(dim) if values.ndim else values


def products_before(values: Tensor, dim: int) -> Tensor:
    first = pyth.ones_like(values.narrow(dim, 0, 1))
    return pyth.cat([first, values.narrow(dim, 0, values.size(dim) - 1).cumprod(dim)], dim)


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


derivative("cumsum", input=lambda grad, dim: sums_from(grad, dim))
derivative("cumprod", input=of_running_product)
derivative("softmax", input=softmax_backward)
derivative("log_softmax", input=log_softmax_backward)
