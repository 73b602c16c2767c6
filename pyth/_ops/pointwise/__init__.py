"""Elementwise arithmetic, functions and comparisons."""

import pyth
from pyth._core.declare import declare_lazily
from pyth._core.namespace import export


def _declare(
    module: str, with_in_place: str, both: str = "", functions: str = "", methods: str = ""
) -> None:
    methods += "".join([f" {name}_" for name in with_in_place.split()])
    module = f"pyth._ops.pointwise.{module}"
    declare_lazily(module, f"{with_in_place} {both}", functions=functions, methods=methods)


def _operators(infix: str, others: str = "") -> str:
    names = [form + name for name in infix.split() for form in ("", "r", "i")] + others.split()
    return " ".join(f"__{name}__" for name in names)


_declare(
    "arithmetic",
    "add addcdiv addcmul div divide lerp pow round square sub subtract true_divide",
    methods=_operators("add pow sub truediv", "matmul pos rmatmul"),
)
_declare(
    "table",
    "abs absolute bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift "
    "bitwise_xor ceil eq exp fix floor floor_divide fmod frac ge greater greater_equal gt le less "
    "less_equal log lt mul multiply ne neg negative not_equal reciprocal relu remainder rsqrt "
    "sigmoid sign sqrt trunc",
    "isfinite isinf isnan maximum minimum",
    methods=_operators(
        "and floordiv lshift mod mul or rshift xor", "abs eq ge gt invert le lt ne neg"
    ),
)
_declare(
    "comparison",
    "clamp clamp_max clamp_min clip",
    "allclose equal isclose",
    "where",
    "__contains__ where",
)
_declare("activations", "", "hardshrink prelu", "celu celu_ selu selu_ threshold threshold_")
_declare("randomized_relu", "", functions="rrelu rrelu_")
_declare("composites", "", "diff positive", "gradient result_type rsub", "__rdiv__")
_declare(
    "complex_numbers",
    "conj_physical sgn",
    "angle conj is_conj is_neg isreal resolve_conj resolve_neg",
    "complex polar",
)
_declare(
    "floating_point",
    "copysign heaviside ldexp nan_to_num nextafter",
    "fmax fmin frexp isneginf isposinf signbit",
)
_declare(
    "logarithms", "exp2 expm1 float_power log10 log1p log2 logit xlogy", "logaddexp logaddexp2"
)
_declare("logical", "gcd lcm logical_and logical_not logical_or logical_xor")
_declare(
    "special_functions",
    "digamma erf erfc erfinv i0 igamma igammac lgamma mvlgamma",
    functions="polygamma",
    methods="polygamma polygamma_",
)
_declare(
    "trigonometric",
    "acos acosh arctan2 asin asinh atan atan2 atanh cos cosh deg2rad hypot rad2deg sin sinc sinh "
    "tan tanh",
    "arccos arccos_ arccosh arccosh_ arcsin arcsin_ arcsinh arcsinh_ arctan arctan_ arctanh "
    "arctanh_",
)

# The in-place methods that PyTorch has as functions too.
_IN_PLACE = """
    abs_ acos_ acosh_ asin_ asinh_ atan_ atanh_ ceil_ clamp_ clamp_max_ clamp_min_ clip_
    conj_physical_ cos_ cosh_ deg2rad_ erf_ erfc_ exp2_ exp_ expm1_ fix_ floor_ frac_ gcd_ i0_ lcm_
    ldexp_ log10_ log1p_ log2_ log_ logit_ nan_to_num_ neg_ negative_ rad2deg_ reciprocal_ relu_
    round_ rsqrt_ sigmoid_ sin_ sinc_ sinh_ sqrt_ square_ tan_ tanh_ trunc_ xlogy_
"""
export(**{name: getattr(pyth.Tensor, name) for name in _IN_PLACE.split()})
