"""The regular pointwise operations, a row each. `Op` in _core/pointwise.pyx explains the rules."""

import pyth._core.arithmetic
import pyth._core.choosing  # noqa: F401  (its operators must exist before the last line)
from pyth._core.namespace import NAMES
from pyth._core.pointwise_forms import alias, binary, enable_operators, unary

binary("mul", "Return the product.", operator="mul", wraps=True, exact_scalars=True)
binary("floor_divide", "Return the quotient's floor.", operator="floordiv", exact_scalars=True)
binary("remainder", "Return the remainder that has the divisor's sign.", operator="mod")
binary("fmod", "Return the remainder that has the dividend's sign.")
binary("maximum", "Return the larger of each pair, or NaN if either is.", in_place=False)
binary("minimum", "Return the smaller of each pair, or NaN if either is.", in_place=False)
unary("neg", "Return the negation.", operator="neg")
unary("abs", "Return the absolute value.", operator="abs")
unary("sign", "Return -1, 0 or 1. NaN gives 0.")
unary("relu", "Return the elements, with 0 for those that are negative.")

unary("floor", "Round downwards.", for_integers="same")
unary("ceil", "Round upwards.", for_integers="same")
unary("trunc", "Round towards 0.", for_integers="same")
unary("frac", "Return what `trunc` removes.")

unary("reciprocal", "Return 1 divided by each element.", types="floating")
unary("sqrt", "Return the square root.", types="floating")
unary("rsqrt", "Return 1 divided by the square root.", types="floating")
unary("exp", "Return e to the power of each element.", types="floating")
unary("expm1", "Return `exp(input) - 1`, accurately near 0.", types="floating")
unary("log", "Return the natural logarithm.", types="floating")
unary("log1p", "Return `log(1 + input)`, accurately near 0.", types="floating")
unary("log2", "Return the logarithm to base 2.", types="floating")
unary("log10", "Return the logarithm to base 10.", types="floating")
unary("sigmoid", "Return `1 / (1 + exp(-input))`.", types="floating")
unary("erf", "Return the error function.", types="floating")
unary("lgamma", "Return the logarithm of the gamma function's absolute value.", types="floating")

unary("sin", "Return the sine of angles in radians.", types="floating")
unary("cos", "Return the cosine of angles in radians.", types="floating")
unary("tan", "Return the tangent of angles in radians.", types="floating")
unary("asin", "Return the inverse sine.", types="floating")
unary("acos", "Return the inverse cosine.", types="floating")
unary("atan", "Return the inverse tangent.", types="floating")
binary("atan2", "Return the angle of the point (`other`, `input`), within pi.", types="floating")
unary("sinh", "Return the hyperbolic sine.", types="floating")
unary("cosh", "Return the hyperbolic cosine.", types="floating")
unary("tanh", "Return the hyperbolic tangent.", types="floating")
unary("asinh", "Return the inverse hyperbolic sine.", types="floating")
unary("acosh", "Return the inverse hyperbolic cosine.", types="floating")
unary("atanh", "Return the inverse hyperbolic tangent.", types="floating")

binary("eq", "Return where `input == other`.", operator="eq")
binary("ne", "Return where `input != other`.", operator="ne")
binary("lt", "Return where `input < other`.", operator="lt")
binary("le", "Return where `input <= other`.", operator="le")
binary("gt", "Return where `input > other`.", operator="gt")
binary("ge", "Return where `input >= other`.", operator="ge")
unary("isnan", "Return where the elements are NaN.", in_place=False)
unary("isinf", "Return where the elements are infinite.", in_place=False)
unary("isfinite", "Return where the elements are neither infinite nor NaN.", in_place=False)

binary("logical_and", "Return where neither is 0.", kernel="bitwise_and", types="bool")
binary("logical_or", "Return where either is not 0.", kernel="bitwise_or", types="bool")
binary("logical_xor", "Return where just one is 0.", kernel="bitwise_xor", types="bool")
unary("logical_not", "Return where the elements are 0.")
binary("bitwise_and", "Return the bits that both have.", operator="and", wraps=True)
binary("bitwise_or", "Return the bits that either has.", operator="or", wraps=True)
binary("bitwise_xor", "Return the bits that just one has.", operator="xor", wraps=True)
unary("bitwise_not", "Invert every bit, or a bool's truth.", operator="invert")
binary("bitwise_left_shift", "Shift left. A count outside the width gives 0.", operator="lshift")
binary("bitwise_right_shift", "Shift right, keeping the sign.", operator="rshift")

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
    NAMES[new_name] = alias(new_name, name)

enable_operators()
