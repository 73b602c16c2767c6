"""`rrelu`, the leaky rectifier whose slopes are random in training."""

from __future__ import annotations

import pyth
from pyth import Generator, Tensor
from pyth._core.arguments import as_bool, require_float_tensor
from pyth._core.declare import functional, operation
from pyth._ops.pointwise.activations import leaky_relu

__all__ = ["rrelu", "rrelu_"]


def apply_slopes(
    input: Tensor,
    lower: float,
    upper: float,
    training: bool,
    generator: Generator | None,
    inplace: bool,
) -> Tensor:
    require_float_tensor(input, "rrelu", "input")
    if not lower <= upper:
        raise ValueError(f"lower must not exceed upper, got {lower} and {upper}")
    if not as_bool(training, "rrelu", "training"):
        return leaky_relu(input if inplace else input.contiguous(), (lower + upper) / 2, inplace)
    # As in PyTorch, only the elements that need a slope draw one, in index order.
    sloped = input <= 0
    draws = input.new_empty(int(sloped.sum()), dtype=pyth.float64)
    draws.uniform_(lower, upper, generator=generator)
    slopes = input.new_ones(input.shape).masked_scatter_(sloped, draws.to(input.dtype))
    return input.mul_(slopes) if inplace else slopes * input


@operation(composite=True, name="rrelu")
def rrelu_with_generator(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: Generator | None = None,
) -> Tensor:
    """`nn.functional.rrelu`, with a choice of generator."""
    return apply_slopes(input, lower, upper, training, generator, False)


@operation(composite=True)
def rrelu_(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: Generator | None = None,
) -> Tensor:
    """In-place version of `rrelu`."""
    return apply_slopes(input, lower, upper, training, generator, True)


@functional
def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """`leaky_relu` with slopes drawn from `lower` to `upper` if `training`, or else their mean."""
    return apply_slopes(input, lower, upper, training, None, inplace)
