"""The standard's elementwise functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyth
from pyth import Tensor
from pyth._core.namespace import name_functions
from pyth._core.numerics import as_operand
from pyth.array_api._dtypes import KINDS, promoted, result_type

if TYPE_CHECKING:
    from collections.abc import Callable

Operand = Tensor | complex


def _unary(op: Callable[..., Tensor]) -> Callable[[Tensor], Tensor]:
    def function(x: Tensor, /) -> Tensor:
        return op(x)

    return function


def _binary(op: Callable[..., Tensor]) -> Callable[[Operand, Operand], Tensor]:
    def function(x1: Operand, x2: Operand, /) -> Tensor:
        return op(*_operands(x1, x2))

    return function


def _operands(x1: Operand, x2: Operand) -> list[Any]:
    """A number takes the result's dtype. An int among integers stays one, and so stays exact."""
    if isinstance(x1, Tensor) and isinstance(x2, Tensor):
        return [x1, x2] if x1.dtype is x2.dtype else promoted(x1, x2)
    if not isinstance(x1, Tensor) and not isinstance(x2, Tensor):
        raise TypeError(f"at least one operand must be a tensor, got {x1!r:.40} and {x2!r:.40}")
    if not all(type(x) in (int, float, complex) for x in (x1, x2) if not isinstance(x, Tensor)):
        return [x1, x2]
    dtype = result_type(x1, x2)
    if dtype in KINDS["integral"]:
        return [x1, x2]
    return [x if isinstance(x, Tensor) else as_operand(x, dtype) for x in (x1, x2)]


abs = _unary(pyth.abs)
acos = _unary(pyth.acos)
acosh = _unary(pyth.acosh)
asin = _unary(pyth.asin)
asinh = _unary(pyth.asinh)
atan = _unary(pyth.atan)
atanh = _unary(pyth.atanh)
bitwise_invert = _unary(pyth.bitwise_not)
ceil = _unary(pyth.ceil)
conj = _unary(pyth.conj)
cos = _unary(pyth.cos)
cosh = _unary(pyth.cosh)
exp = _unary(pyth.exp)
floor = _unary(pyth.floor)
imag = _unary(pyth.imag)
isfinite = _unary(pyth.isfinite)
isinf = _unary(pyth.isinf)
isnan = _unary(pyth.isnan)
log = _unary(pyth.log)
log10 = _unary(pyth.log10)
log1p = _unary(pyth.log1p)
log2 = _unary(pyth.log2)
logical_not = _unary(pyth.logical_not)
negative = _unary(pyth.neg)
positive = _unary(pyth.clone)
real = _unary(pyth.real)
reciprocal = _unary(pyth.reciprocal)
signbit = _unary(pyth.signbit)
sin = _unary(pyth.sin)
sinh = _unary(pyth.sinh)
sqrt = _unary(pyth.sqrt)
square = _unary(pyth.square)
tan = _unary(pyth.tan)
trunc = _unary(pyth.trunc)

add = _binary(pyth.add)
atan2 = _binary(pyth.atan2)
bitwise_and = _binary(pyth.bitwise_and)
bitwise_left_shift = _binary(pyth.bitwise_left_shift)
bitwise_or = _binary(pyth.bitwise_or)
bitwise_right_shift = _binary(pyth.bitwise_right_shift)
bitwise_xor = _binary(pyth.bitwise_xor)
copysign = _binary(pyth.copysign)
divide = _binary(pyth.div)
equal = _binary(pyth.eq)
greater = _binary(pyth.gt)
greater_equal = _binary(pyth.ge)
hypot = _binary(pyth.hypot)
less = _binary(pyth.lt)
less_equal = _binary(pyth.le)
logaddexp = _binary(pyth.logaddexp)
logical_and = _binary(pyth.logical_and)
logical_or = _binary(pyth.logical_or)
logical_xor = _binary(pyth.logical_xor)
maximum = _binary(pyth.maximum)
minimum = _binary(pyth.minimum)
multiply = _binary(pyth.mul)
nextafter = _binary(pyth.nextafter)
not_equal = _binary(pyth.ne)
pow = _binary(pyth.pow)
subtract = _binary(pyth.sub)


def clip(x: Tensor, /, min: Any = None, max: Any = None) -> Tensor:
    """The result has the dtype of `x`, whatever the bounds have."""
    if min is None and max is None:
        return x.clone()
    if x.dtype in KINDS["integral"]:
        info = pyth.iinfo(x.dtype)
        min, max = (_saturated(bound, x.dtype, info.min, info.max) for bound in (min, max))
    return pyth.clamp(*promoted(x, min, max)).to(x.dtype)


def _saturated(bound: Any, dtype: pyth.dtype, lowest: int, highest: int) -> Any:
    """A bound within the range of an integer `dtype`, so that promotion loses nothing."""
    if isinstance(bound, (int, float)):
        return int(min(max(bound, lowest), highest))
    if isinstance(bound, Tensor) and bound.dtype is not dtype and bound.dtype in KINDS["integral"]:
        own = pyth.iinfo(bound.dtype)
        return bound.clamp(max(lowest, own.min), min(highest, own.max)).to(dtype)
    return bound


def expm1(x: Tensor, /) -> Tensor:
    """A complex zero gives a real part of +0, where PyTorch keeps its sign."""
    return x.expm1() + complex(0.0, -0.0) if x.is_complex() else x.expm1()


def floor_divide(x1: Operand, x2: Operand, /) -> Tensor:
    """An infinite operand gives the true quotient, where PyTorch follows Python."""
    dividend, divisor = _operands(x1, x2)
    result = pyth.floor_divide(dividend, divisor)
    if not result.is_floating_point():
        return result
    infinite = pyth.as_tensor(dividend).isinf() | pyth.as_tensor(divisor).isinf()
    return pyth.where(infinite, pyth.div(dividend, divisor), result) if infinite.any() else result


def remainder(x1: Operand, x2: Operand, /) -> Tensor:
    """A zero has the divisor's sign too, where PyTorch gives it the dividend's."""
    dividend, divisor = _operands(x1, x2)
    result = pyth.remainder(dividend, divisor)
    if not result.is_floating_point():
        return result
    # Adding 0 turns -0 into +0. `copysign` of the result would lose the gradient there.
    unit = pyth.copysign(result.new_ones(()), divisor).detach()
    return result.mul_(unit).add_(0.0).mul_(unit)


def round(x: Tensor, /) -> Tensor:
    return pyth.view_as_complex(pyth.view_as_real(x).round()) if x.is_complex() else x.round()


def sign(x: Tensor, /) -> Tensor:
    """NaN stays NaN, where PyTorch gives 0."""
    if x.is_complex():
        return x.sgn()
    return x.sign().masked_fill(x.isnan(), pyth.nan) if x.is_floating_point() else x.sign()


def tanh(x: Tensor, /) -> Tensor:
    """At an infinite real part, the imaginary zero has the sign of `x.imag`, unlike in C."""
    result = x.tanh()
    if x.is_complex() and (infinite := x.real.isinf()).any():
        limit = pyth.complex(result.real, result.imag.copysign(x.imag))
        result = pyth.where(infinite, limit, result)
    return result


def where(condition: Tensor, x1: Operand, x2: Operand, /) -> Tensor:
    has_tensor = isinstance(x1, Tensor) or isinstance(x2, Tensor)
    operands = _operands(x1, x2) if has_tensor else (x1, x2)
    result: Tensor = pyth.where(condition.bool(), *operands)
    return result


name_functions(globals())
