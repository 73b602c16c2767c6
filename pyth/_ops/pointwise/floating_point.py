"""Signs, exponents, neighbours, NaN and infinities."""

from __future__ import annotations

import math

import pyth
from pyth import return_types
from pyth._autograd.formulas import flat
from pyth._core.arguments import require_tensor
from pyth._core.declare import derivative, inplace, operation
from pyth._core.forms import declare_inplace, write_out, write_outs
from pyth._core.numerics import as_operand
from pyth._ops.pointwise.ufunc import Ufunc, binary, unary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import Operand, Tensor

NEXT_AFTER, NAN_TO_NUM = (
    Ufunc("nextafter"),
    Ufunc("nan_to_num", exact_scalars=True, double_parameters=True),
)
MANTISSA, EXPONENT, HEAVISIDE = Ufunc("mantissa"), Ufunc("exponent"), Ufunc("heaviside")
FLOATS = pyth.float16, pyth.bfloat16, pyth.float32, pyth.float64
LARGEST = {dtype: pyth.finfo(dtype).max for dtype in FLOATS}


def is_nan(value: Any) -> Any:
    return value != value


unary("signbit", "Return where the sign bit is set, as it is in -0.0.", in_place=False)
unary("isposinf", "Return where the elements are positive infinity.", in_place=False)
unary("isneginf", "Return where the elements are negative infinity.", in_place=False)
binary(
    "copysign",
    "Return the magnitude of `input` with the sign of `other`.",
    lambda grad, input, result: grad * input.sign() * result.sign(),
    flat,
    types="floating",
)
binary(
    "fmax",
    "Return the larger of each pair. A number wins over NaN.",
    lambda grad, input, other: pyth.where((input >= other) | is_nan(other), grad, 0),
    lambda grad, input, other: pyth.where((input >= other) | is_nan(other), 0, grad),
    for_integers="maximum",
    in_place=False,
)
binary(
    "fmin",
    "Return the smaller of each pair. A number wins over NaN.",
    lambda grad, input, other: pyth.where((input <= other) | is_nan(other), grad, 0),
    lambda grad, input, other: pyth.where((input <= other) | is_nan(other), 0, grad),
    for_integers="minimum",
    in_place=False,
)
binary(
    "ldexp",
    "Return `input * 2**other`, without overflow or underflow on the way.",
    lambda grad, other: pyth.ldexp(grad, other),
    lambda grad, result: grad * result * math.log(2),
    types="floating",
    exact_scalars=True,
)


@operation(method=True)
def frexp(input: Tensor, *, out: tuple[Tensor, Tensor] | None = None) -> Any:
    """Return `mantissa`, of a size in [0.5, 1), and the `int32` `exponent` that `ldexp` undoes."""
    mantissa = MANTISSA.apply("frexp", require_tensor(input, "frexp", "input"))
    results = return_types.frexp((mantissa, EXPONENT.apply("frexp", input).int()))
    return write_outs(results, out, casts=False)


def next_half(input: Any, other: Any, dtype: pyth.dtype) -> Tensor:
    """A step in `float32` gives the direction, and the bits of the magnitude then follow it."""
    start, end = (as_operand(value, dtype) for value in (input, other))
    wide = NEXT_AFTER.apply("nextafter", start.float(), end.float())
    size = start.abs()
    bits = size.view(pyth.int16) + (wide.abs() > size) + (wide.abs() < size).short().neg_()
    return pyth.where(wide.isnan(), math.nan, bits.view(dtype).copysign(wide).to(dtype))


@operation(method=True)
def nextafter(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Return the floating-point number next to `input`, in the direction of `other`."""
    dtype = pyth.result_type(input, other)
    if dtype in (pyth.float16, pyth.bfloat16):
        return write_out(next_half(input, other, dtype), out)
    return NEXT_AFTER.apply("nextafter", input, other, out=out)


declare_inplace(nextafter)


@operation(method=True)
def heaviside(input: Tensor, values: Operand, *, out: Tensor | None = None) -> Tensor:
    """Return 1 where `input` is positive, `values` where it is 0, and 0 elsewhere."""
    require_tensor(input, "heaviside", "input")
    if isinstance(values, pyth.Tensor) and values.dtype is not input.dtype:
        raise TypeError(f"expected the same dtype, got {input.dtype} and {values.dtype}")
    return HEAVISIDE.apply("heaviside", input, values, out=out)


declare_inplace(heaviside)


def replacement(value: Any) -> float:
    if pyth.is_tensor(value) or not hasattr(value, "__float__"):
        raise TypeError(f"expected a number, got {type(value).__name__}")
    return float(value)


def replace_non_finite(input: Tensor, out: Tensor | None, nan: Any, high: Any, low: Any) -> Tensor:
    largest = LARGEST.get(require_tensor(input, "nan_to_num", "input").dtype, 0.0)
    nan = 0.0 if nan is None else nan if type(nan) is float else replacement(nan)
    high = None if high is None else replacement(high)
    low = None if low is None else replacement(low)
    if largest:
        limits = largest if high is None else high, -largest if low is None else low
        return NAN_TO_NUM.apply("nan_to_num", input, nan, parameters=limits, out=out)
    if input.is_complex():
        parts = replace_non_finite(pyth.view_as_real(input), None, nan, high, low)
        return write_out(pyth.view_as_complex(parts), out)
    return input.clone() if out is None else write_out(input, out)


@operation(method=True)
def nan_to_num(
    input: Tensor,
    nan: float | None = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return a copy with NaN and infinities replaced, by default by 0 and the dtype's limits."""
    return replace_non_finite(input, out, nan, posinf, neginf)


@inplace(nan_to_num)
def nan_to_num_(
    self: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """In-place version of `nan_to_num`."""
    return replace_non_finite(self, self, nan, posinf, neginf)


def nan_to_num_backward(grad: Tensor, input: Tensor) -> Tensor:
    if not input.is_complex():
        return pyth.where(input.isfinite(), grad, 0)
    return pyth.complex(
        nan_to_num_backward(grad.real, input.real), nan_to_num_backward(grad.imag, input.imag)
    )


derivative("frexp", input=lambda grad, result_exponent: grad[0].ldexp(-result_exponent))
derivative(
    "nextafter", input=lambda grad, input, other: pyth.where(input != other, grad, 0), other=flat
)
derivative("heaviside", input=flat, values=lambda grad, input: pyth.where(input == 0, grad, 0))
derivative("nan_to_num", input=nan_to_num_backward)
