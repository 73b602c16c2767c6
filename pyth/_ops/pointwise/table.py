"""The regular pointwise operations, a row each, with their derivatives.

`Ufunc` in ufunc.pyx explains the keywords, and `pyth._autograd.derivatives` the formulas.
"""

from __future__ import annotations

import pyth
from pyth._autograd.formulas import flat, maximum_backward, same
from pyth._core.declare import alias
from pyth._ops.pointwise.ufunc import binary, unary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pyth import Tensor

LOG_2, LOG_10, ERF_SLOPE = 0.6931471805599453, 2.302585092994046, 1.1283791670955126


def atan2_backward(grad: Tensor, side: Any, other: Any) -> Tensor:
    """`grad * side / (side**2 + other**2)`, scaled so that no square overflows or underflows."""
    side, other = (pyth.as_tensor(value, grad.dtype) for value in (side, other))
    scale = pyth.maximum(side.detach().abs(), other.detach().abs())
    side = side / scale.clamp_(min=pyth.finfo(grad.dtype).tiny)
    squares = (other / scale).square().addcmul_(side, side)
    ratio = side / squares.masked_fill_(squares == 0, 1)
    return ratio.masked_fill_(scale == pyth.inf, 0) * grad / scale


def asinh_backward(grad: Tensor, input: Tensor) -> Tensor:
    scale = input.detach().abs().clamp_(1, pyth.finfo(grad.dtype).max)
    return grad * ((input / scale).square() + scale**-2).rsqrt() / scale


def logaddexp_backward(grad: Tensor, input: Tensor, other: Any) -> Tensor:
    """As in `logsumexp`, -inf has no gradient, and two of inf share it."""
    difference = input - (other if pyth.is_tensor(other) else float(other))
    difference.masked_fill_((input == pyth.inf) & (input == other), 0)
    return grad * difference.masked_fill_(input == -pyth.inf, -pyth.inf).sigmoid_()


def fmod_quotient(input: Any, other: Tensor) -> Tensor:
    """The quotient that `fmod` used. Truncating `input / other` is wrong if that rounded up."""
    return (input / other).sign() * pyth.div(abs(input), abs(other), rounding_mode="floor")


def one_minus_square(input: Tensor) -> Tensor:
    """`1 - input**2`, which does not cancel near 1."""
    return (1 - input) * (1 + input)


def floating(name: str, doc: str, formula: Callable[..., Any] | None = None) -> None:
    unary(name, doc, formula, types="floating")


binary(
    "mul",
    "Return the product.",
    lambda grad, other: grad * other,
    lambda grad, input: grad * input,
    operator="mul",
    wraps=True,
    exact_scalars=True,
)
binary("floor_divide", "Return the quotient's floor.", operator="floordiv", exact_scalars=True)
binary(
    "remainder",
    "Return the remainder that has the divisor's sign.",
    same,
    lambda grad, input, other: -grad * pyth.div(input, other, rounding_mode="floor"),
    operator="mod",
)
binary(
    "fmod",
    "Return the remainder that has the dividend's sign.",
    same,
    lambda grad, input, other: -grad * fmod_quotient(input, other),
)
binary(
    "maximum",
    "Return the larger of each pair, or NaN if either is.",
    lambda grad, input, other: maximum_backward(grad, input, other),
    lambda grad, input, other: maximum_backward(grad, other, input),
    in_place=False,
)
binary(
    "minimum",
    "Return the smaller of each pair, or NaN if either is.",
    lambda grad, input, other: maximum_backward(grad, other, input),
    lambda grad, input, other: maximum_backward(grad, input, other),
    in_place=False,
)
unary("neg", "Return the negation.", lambda grad: -grad, operator="neg")
unary("abs", "Return the absolute value.", lambda grad, input: grad * input.sgn(), operator="abs")
unary("sign", "Return -1, 0 or 1. NaN gives 0.", flat)
unary(
    "relu",
    "Return the elements, with 0 for those that are negative.",
    lambda grad, result: pyth.where(result <= 0, 0, grad),
)

unary("floor", "Round down to an integer.", flat, for_integers="same")
unary("ceil", "Round up to an integer.", flat, for_integers="same")
unary("trunc", "Round towards 0.", flat, for_integers="same")
unary("frac", "Return the fractional part.", same)

floating(
    "reciprocal",
    "Return 1 divided by each element.",
    lambda grad, result: -(grad * result) * result,
)
floating("sqrt", "Return the square root.", lambda grad, result: grad / (result * 2))
floating(
    "rsqrt",
    "Return 1 divided by the square root.",
    lambda grad, result: grad * result / -2 * result * result,
)
floating("exp", "Return e to the power of each element.", lambda grad, result: grad * result)
floating(
    "expm1", "Return `exp(input) - 1`, accurately near 0.", lambda grad, input: grad * input.exp()
)
floating("log", "Return the natural logarithm.", lambda grad, input: grad / input)
floating(
    "log1p", "Return `log(1 + input)`, accurately near 0.", lambda grad, input: grad / (input + 1)
)
floating("log2", "Return the logarithm to base 2.", lambda grad, input: grad / LOG_2 / input)
floating("log10", "Return the logarithm to base 10.", lambda grad, input: grad / LOG_10 / input)
binary(
    "logaddexp",
    "Return `log(exp(input) + exp(other))`, without overflow on the way.",
    lambda grad, input, other: logaddexp_backward(grad, input, other),
    lambda grad, input, other: logaddexp_backward(grad, other, input),
    in_place=False,
)
floating(
    "sigmoid", "Return `1 / (1 + exp(-input))`.", lambda grad, result: grad * (1 - result) * result
)
floating(
    "erf", "Return the error function.", lambda grad, input: grad * (-(input**2)).exp() * ERF_SLOPE
)
floating("lgamma", "Return the logarithm of the gamma function's absolute value.")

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
floating(
    "tanh", "Return the hyperbolic tangent.", lambda grad, result: grad * (1 - result * result)
)
floating("asinh", "Return the inverse hyperbolic sine.", asinh_backward)
floating(
    "acosh",
    "Return the inverse hyperbolic cosine.",
    lambda grad, input: grad * (input.abs() - 1).rsqrt() * (input.abs() + 1).rsqrt(),
)
floating(
    "atanh",
    "Return the inverse hyperbolic tangent.",
    lambda grad, input: grad / one_minus_square(input),
)

binary("eq", "Return where `input == other`.", operator="eq")
binary("ne", "Return where `input != other`.", operator="ne")
binary("lt", "Return where `input < other`.", operator="lt")
binary("le", "Return where `input <= other`.", operator="le")
binary("gt", "Return where `input > other`.", operator="gt")
binary("ge", "Return where `input >= other`.", operator="ge")
unary("isnan", "Return where the elements are NaN.", in_place=False)
unary("isinf", "Return where the elements are infinite.", in_place=False)
unary("isfinite", "Return where the elements are neither infinite nor NaN.", in_place=False)

binary("logical_and", "Return the logical AND.", kernel="bitwise_and", types="bool")
binary("logical_or", "Return the logical OR.", kernel="bitwise_or", types="bool")
binary("logical_xor", "Return the logical XOR.", kernel="bitwise_xor", types="bool")
unary("logical_not", "Return the logical NOT.")
binary("bitwise_and", "Return the bitwise AND.", operator="and", wraps=True)
binary("bitwise_or", "Return the bitwise OR.", operator="or", wraps=True)
binary("bitwise_xor", "Return the bitwise XOR.", operator="xor", wraps=True)
unary("bitwise_not", "Return the bitwise NOT, which is logical for bools.", operator="invert")
binary("bitwise_left_shift", "Shift left. A count outside the width gives 0.", operator="lshift")
binary("bitwise_right_shift", "Shift right, keeping the sign.", operator="rshift")

# Some are of arithmetic.pyx and comparison.pyx, which are imported first.
ALIASES = {
    "absolute": "abs",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "clip": "clamp",
    "divide": "div",
    "greater": "gt",
    "greater_equal": "ge",
    "less": "lt",
    "less_equal": "le",
    "multiply": "mul",
    "negative": "neg",
    "not_equal": "ne",
    "subtract": "sub",
    "true_divide": "div",
}
for new_name, name in ALIASES.items():
    alias(new_name, getattr(pyth, name))
    alias(f"{new_name}_", getattr(pyth.Tensor, f"{name}_"))
