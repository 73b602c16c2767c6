"""Running sums and products, and softmax."""

from __future__ import annotations

import math

import pyth
from pyth import Tensor
from pyth._core.namespace import derivative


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
    if not (result == 0).any():
        return sums_from(grad * result, dim) / input
    # Solve s[i] = grad[i] + input[i + 1] * s[i + 1] with no division, by doubling the reach.
    size, reach = input.size(dim), 1
    sums, factors = grad, ahead(input, dim, 1)
    while reach < size:
        sums = sums + factors * ahead(sums, dim, reach)
        factors, reach = factors * ahead(factors, dim, reach), reach * 2
    return products_before(input, dim) * sums


def ahead(values: Tensor, dim: int, steps: int) -> Tensor:
    """Each element is the one `steps` further on, or 0 past the end."""
    past = pyth.zeros_like(values.narrow(dim, 0, steps))
    return pyth.cat([values.narrow(dim, steps, values.size(dim) - steps), past], dim)


def without_unused_nan(result: Tensor, grad: Tensor, dim: int) -> Tensor:
    """A slice that is all -inf gives NaN, which must not reach the input if nothing used it."""
    if not result.is_cuda and not math.isnan(result.sum().item()):  # a GPU would have to wait
        return result
    return result.masked_fill(result.isnan() & ~grad.any(dim, True), 0)


def softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    result = without_unused_nan(result, grad, dim)
    return result * (grad - (grad * result).sum(dim, True))


def log_softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    return grad.addcmul(without_unused_nan(result, grad, dim).exp(), grad.sum(dim, True), value=-1)


derivative("cumsum", input=lambda grad, dim: sums_from(grad, dim))
derivative("cumprod", input=of_running_product)
derivative("softmax", input=softmax_backward)
derivative("log_softmax", input=log_softmax_backward)
