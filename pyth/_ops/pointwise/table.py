"""The commonest pointwise operations, a row each, with their derivatives.

`Ufunc` in ufunc.pyx explains the keywords, and `pyth._autograd.derivatives` the formulas.
"""

from __future__ import annotations

import pyth
from pyth._autograd.formulas import flat, maximum_backward, same
from pyth._ops.pointwise.fused_backward import sigmoid_backward, threshold_backward
from pyth._ops.pointwise.ufunc import binary, declare_aliases, floating, unary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import Tensor


def fmod_quotient(input: Any, other: Tensor) -> Tensor:
    """The quotient that `fmod` used. Truncating `input / other` is wrong if that rounded up."""
    return (input / other).sign() * pyth.div(abs(input), abs(other), rounding_mode="floor")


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
    lambda grad, result: threshold_backward(grad, result, 0),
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
floating("log", "Return the natural logarithm.", lambda grad, input: grad / input)
floating(
    "sigmoid",
    "Return `1 / (1 + exp(-input))`.",
    lambda grad, result: sigmoid_backward(grad, result),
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

binary("bitwise_and", "Return the bitwise AND.", operator="and", wraps=True)
binary("bitwise_or", "Return the bitwise OR.", operator="or", wraps=True)
binary("bitwise_xor", "Return the bitwise XOR.", operator="xor", wraps=True)
unary("bitwise_not", "Return the bitwise NOT, which is logical for bools.", operator="invert")
binary("bitwise_left_shift", "Shift left. A count outside the width gives 0.", operator="lshift")
binary("bitwise_right_shift", "Shift right, keeping the sign.", operator="rshift")

ALIASES = {
    "absolute": "abs",
    "fix": "trunc",
    "greater": "gt",
    "greater_equal": "ge",
    "less": "lt",
    "less_equal": "le",
    "multiply": "mul",
    "negative": "neg",
    "not_equal": "ne",
}
declare_aliases(ALIASES)
