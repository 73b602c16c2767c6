"""The circular and hyperbolic functions, and angles."""

from __future__ import annotations

import math

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.declare import method, operation
from pyth._core.numerics import as_operand
from pyth._ops.pointwise.fused_backward import tanh_backward
from pyth._ops.pointwise.ufunc import binary, declare_aliases, floating

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import Tensor


def atan2_backward(grad: Tensor, side: Any, other: Any) -> Tensor:
    """`grad * side / (side**2 + other**2)`, scaled so that no square overflows or underflows."""
    side, other = (as_operand(value, grad.dtype) for value in (side, other))
    scale = pyth.maximum(side.detach().abs(), other.detach().abs())
    side = side / scale.clamp_(min=pyth.finfo(grad.dtype).tiny)
    squares = (other / scale).square().addcmul_(side, side)
    ratio = side / squares.masked_fill_(squares == 0, 1)
    return ratio.masked_fill_(scale == pyth.inf, 0) * grad / scale


def asinh_backward(grad: Tensor, input: Tensor) -> Tensor:
    scale = input.detach().abs().clamp_(1, pyth.finfo(grad.dtype.to_real()).max)
    return grad * ((input / scale).square() + scale**-2).rsqrt() / scale


def one_minus_square(input: Tensor) -> Tensor:
    """`1 - input**2`, which does not cancel near 1."""
    return (1 - input) * (1 + input)


def acosh_backward(grad: Tensor, input: Tensor) -> Tensor:
    x = input if input.is_complex() else input.abs()
    return grad * (x - 1).rsqrt() * (x + 1).rsqrt()


def sinc_backward(grad: Tensor, input: Tensor) -> Tensor:
    """Near 0 the closed form cancels, so the Taylor series takes over."""
    near = input.abs() < 0.25
    x, angle = pyth.where(near, 1, input), pyth.where(near, input, 0) * math.pi
    square = angle * angle
    series: Any = 0.0
    for k in range(8, 0, -1):
        series = series * square + (-1) ** k * 2 * k * math.pi / math.factorial(2 * k + 1)
    return grad * pyth.where(near, series * angle, ((x * math.pi).cos() - x.sinc()) / x)


floating("sin", "Return the sine of angles in radians.", lambda grad, input: grad * input.cos())
floating("cos", "Return the cosine of angles in radians.", lambda grad, input: -grad * input.sin())
floating(
    "tan", "Return the tangent of angles in radians.", lambda grad, result: grad * (1 + result**2)
)
floating(
    "asin", "Return the inverse sine.", lambda grad, input: grad * one_minus_square(input).rsqrt()
)
floating(
    "acos",
    "Return the inverse cosine.",
    lambda grad, input: -grad * one_minus_square(input).rsqrt(),
)
floating("atan", "Return the inverse tangent.", lambda grad, input: grad / (1 + input**2))
binary(
    "atan2",
    "Return the angle of the point (`other`, `input`), from -pi to pi.",
    lambda grad, input, other: atan2_backward(grad, other, input),
    lambda grad, input, other: atan2_backward(-grad, input, other),
    types="floating",
)
floating("sinh", "Return the hyperbolic sine.", lambda grad, input: grad * input.cosh())
floating("cosh", "Return the hyperbolic cosine.", lambda grad, input: grad * input.sinh())
floating("tanh", "Return the hyperbolic tangent.", lambda grad, result: tanh_backward(grad, result))
floating("asinh", "Return the inverse hyperbolic sine.", asinh_backward)
floating("acosh", "Return the inverse hyperbolic cosine.", acosh_backward)
floating(
    "atanh",
    "Return the inverse hyperbolic tangent.",
    lambda grad, input: grad / one_minus_square(input),
)

floating("sinc", "Return `sin(pi * input) / (pi * input)`, or 1 for 0.", sinc_backward)
binary(
    "hypot",
    "Return `sqrt(input**2 + other**2)`, without overflow or underflow on the way.",
    lambda grad, input, result: grad * (input / result),
    lambda grad, other, result: grad * (other / result),
    types="floating",
)
declare_aliases(
    {f"arc{name}": f"a{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")}
)


def require_real(input: Tensor, name: str) -> Tensor:
    if require_tensor(input, name, "input").is_complex():
        raise TypeError(f"not defined for {input.dtype}")
    return input


@operation(method=True, composite=True)
def deg2rad(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Convert angles from degrees to radians."""
    return pyth.mul(require_real(input, "deg2rad"), math.pi / 180, out=out)


@method(composite=True)
def deg2rad_(self: Tensor) -> Tensor:
    """In-place version of `deg2rad`."""
    return require_real(self, "deg2rad_").mul_(math.pi / 180)


@operation(method=True, composite=True)
def rad2deg(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Convert angles from radians to degrees."""
    return pyth.mul(require_real(input, "rad2deg"), 180 / math.pi, out=out)


@method(composite=True)
def rad2deg_(self: Tensor) -> Tensor:
    """In-place version of `rad2deg`."""
    return require_real(self, "rad2deg_").mul_(180 / math.pi)
