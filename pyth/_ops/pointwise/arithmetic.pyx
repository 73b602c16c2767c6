"""The pointwise arithmetic whose arguments choose between kernels."""

from cpython.object cimport PyObject

from pyth._core cimport engine as th
from pyth._core.dtypes cimport dtype_object
from pyth._core.elements cimport plain_scalar
from pyth._core.runtime cimport number_text
from pyth._core.shapes cimport as_long
from pyth._core.tensor cimport Tensor, is_tensor, needs_dispatch
from pyth._interop.foreign_arrays cimport allows_reflected_op, defer_to_numpy
from pyth._ops.pointwise.ufunc cimport Ufunc, apply, as_operand, operand, result_type

import pyth
from pyth._core.declare import inplace, method, operation
from pyth._interop.foreign_arrays import copy_if_array
from pyth._ops.pointwise.ufunc import declare_aliases, infix


cdef Ufunc ADD = Ufunc("add", wraps=True), ADD_SCALED = Ufunc("add_scaled", wraps=True)
cdef Ufunc SUB = Ufunc("sub", wraps=True, rejects_bool=True)
cdef Ufunc SUB_SCALED = Ufunc("add_scaled", wraps=True, rejects_bool=True)
cdef Ufunc DIV = Ufunc("div", types="floating", exact_scalars=True)
cdef Ufunc FLOOR_DIV = Ufunc("floor_divide", exact_scalars=True)
cdef Ufunc TRUNC_DIV = Ufunc("trunc_divide", exact_scalars=True)
cdef Ufunc POW = Ufunc("pow"), SQUARE = Ufunc("square")
cdef Ufunc SMALL_POWER = Ufunc("pow", for_complex="small_power")
cdef Ufunc ADDCMUL = Ufunc("addcmul"), ADDCDIV = Ufunc("addcdiv")
cdef Ufunc LERP = Ufunc("lerp", exact_scalars=True)
cdef Ufunc ROUND = Ufunc("round", for_integers="same")
cdef Ufunc TO_FRACTION = Ufunc("round_to_fraction"), TO_MULTIPLE = Ufunc("round_to_multiple")
cdef dict SPECIAL_POWERS = {
    2: SQUARE,
    3: Ufunc("cube"),
    0.5: Ufunc("sqrt"),
    -0.5: Ufunc("rsqrt"),
    -1: Ufunc("reciprocal"),
    -2: Ufunc("reciprocal_square"),
}


cdef Tensor add_or_sub(str name, out, bint in_place, a, b, alpha, bint subtracts):
    a, b, alpha = operand(a, name), operand(b, name), plain_scalar(alpha, name)
    if type(alpha) is int and alpha == 1:
        return apply(SUB if subtracts else ADD, name, out, in_place, a, b)
    if subtracts:
        return apply(SUB_SCALED, name, out, in_place, a, b, None, (-alpha,))
    return apply(ADD_SCALED, name, out, in_place, a, b, None, (alpha,))


@operation(method=True, factor="alpha")
def add(input: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """Return `input + alpha * other`."""
    return add_or_sub("add", out, False, input, other, alpha, False)


@inplace(add, factor="alpha")
def add_(Tensor self not None, other: Operand, *, alpha: Number = 1) -> Self:
    """In-place version of `add`."""
    return add_or_sub("add_", self, True, self, other, alpha, False)


@operation(method=True, factor="alpha")
def sub(input: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """Return `input - alpha * other`."""
    return add_or_sub("sub", out, False, input, other, alpha, True)


@inplace(sub, factor="alpha")
def sub_(Tensor self not None, other: Operand, *, alpha: Number = 1) -> Self:
    """In-place version of `sub`."""
    return add_or_sub("sub_", self, True, self, other, alpha, True)


cdef Tensor divide(str name, out, bint in_place, a, b, mode):
    if mode is not None and mode not in ("floor", "trunc"):
        raise ValueError(f'{name}: rounding_mode must be None, "floor" or "trunc", got {mode!r}')
    cdef Ufunc ufunc = DIV if mode is None else FLOOR_DIV if mode == "floor" else TRUNC_DIV
    return apply(ufunc, name, out, in_place, operand(a, name), operand(b, name))


@operation(method=True)
def div(
    input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Tensor | None = None
) -> Tensor:
    """Return the quotient, as floats unless `rounding_mode` is "floor" or "trunc"."""
    return divide("div", out, False, input, other, rounding_mode)


@inplace(div)
def div_(Tensor self not None, other: Operand, *, rounding_mode: str | None = None) -> Self:
    """In-place version of `div`."""
    return divide("div_", self, True, self, other, rounding_mode)


infix("add", ADD, add)
infix("sub", SUB, sub)
infix("truediv", DIV, div)


cdef Tensor power(str name, out, bint in_place, base, exponent):
    if isinstance(base, Tensor) and not isinstance(exponent, Tensor):
        dtype = result_type(base, exponent, None)
        if not th.th_is_inexact(dtype) and exponent < 0:
            raise ValueError(
                f"{name}: integers to negative integer powers are not allowed, "
                f"got {dtype_object(dtype)} and {number_text(exponent)}"
            )
        special = SPECIAL_POWERS.get(exponent)
        if special is not None:
            if dtype != (<Tensor>base).ref.dtype:
                base = base.to(dtype_object(dtype))
            return apply(special, name, out, in_place, base)
        if th.th_is_complex(dtype) and type(exponent) is int and 3 < exponent < 16:
            return apply(SMALL_POWER, name, out, in_place, base, exponent)
    return apply(POW, name, out, in_place, base, exponent)


@operation(method=True)
def pow(input: Operand, exponent: Operand, *, out: Tensor | None = None) -> Tensor:
    """Return `input` to the power `exponent`."""
    return power("pow", out, False, operand(input, "pow"), operand(exponent, "pow"))


@inplace(pow)
def pow_(Tensor self not None, exponent: Operand) -> Self:
    """In-place version of `pow`."""
    return power("pow_", self, True, self, operand(exponent, "pow_"))


@method(variant_of=pow)
def __pow__(Tensor self not None, other: Operand, /) -> Tensor:
    other = as_operand(other)
    return other if other is NotImplemented else power("pow", None, False, self, other)


@method(variant_of=pow, reflected=True)
def __rpow__(Tensor self not None, other: Operand, /) -> Tensor:
    base = as_operand(other) if allows_reflected_op(other) else NotImplemented
    if base is NotImplemented:
        return defer_to_numpy("pow", other, self)
    return power("pow", None, False, base, self)


@inplace(pow)
def __ipow__(Tensor self not None, other: Operand, /) -> Self:
    other = as_operand(other)
    return other if other is NotImplemented else power("pow_", self, True, self, other)


@operation(method=True)
def square(Tensor input not None, *, out: Tensor | None = None) -> Tensor:
    """Return each element times itself."""
    return power("square", out, False, input, 2)


@inplace(square)
def square_(Tensor self not None) -> Self:
    """In-place version of `square`."""
    return power("square_", self, True, self, 2)


@method
def __pos__(Tensor self not None, /) -> Tensor:
    if self.ref.dtype == th.TH_Bool:
        raise TypeError("unary + is not defined for pyth.bool")
    return self


cdef dict PUBLIC = vars(pyth)  # quicker than a module's attributes


cdef inline object matmul_operand(Tensor tensor, other):
    """An array has no version counter, so one that may be saved for backward is copied."""
    if needs_dispatch(tensor) and not is_tensor(<PyObject *>other):
        other = copy_if_array(other, "other", "matmul")
    found = as_operand(other)
    if found is not other and isinstance(found, Tensor) and found.dtype is not tensor.dtype:
        # NumPy multiplies these by any dtype, and did so before tensors could hold them.
        if found.is_complex() or (not found.dtype.is_signed and found.itemsize > 1):
            return NotImplemented
    return found


@method(composite=True)
def __matmul__(Tensor self not None, other: Tensor, /) -> Tensor:
    other = matmul_operand(self, other)
    return PUBLIC["matmul"](self, other) if isinstance(other, Tensor) else NotImplemented


@method(composite=True)
def __rmatmul__(Tensor self not None, other: Tensor | NDArray[Any], /) -> Tensor:
    left = matmul_operand(self, other) if allows_reflected_op(other) else NotImplemented
    if not isinstance(left, Tensor):
        return defer_to_numpy("matmul", other, self)
    return pyth.matmul(left, self)


@operation(method=True, factor="value")
def addcmul(
    Tensor input not None,
    Tensor tensor1 not None,
    Tensor tensor2 not None,
    *,
    value: Number = 1,
    out: Tensor | None = None,
) -> Tensor:
    """Return `input + value * tensor1 * tensor2`."""
    value = plain_scalar(value, "addcmul")
    return apply(ADDCMUL, "addcmul", out, False, input, tensor1, tensor2, (value,))


@inplace(addcmul, factor="value")
def addcmul_(
    Tensor self not None, Tensor tensor1 not None, Tensor tensor2 not None, *, value: Number = 1
) -> Self:
    """In-place version of `addcmul`."""
    value = plain_scalar(value, "addcmul_")
    return apply(ADDCMUL, "addcmul_", self, True, self, tensor1, tensor2, (value,))


cdef Tensor add_quotient(str name, out, bint in_place, a, Tensor b, Tensor c, value):
    if not th.th_is_inexact(b.ref.dtype) and not th.th_is_inexact(c.ref.dtype):
        raise TypeError(f"{name}: integer division is not supported, got {b.dtype} and {c.dtype}")
    return apply(ADDCDIV, name, out, in_place, a, b, c, (plain_scalar(value, name),))


@operation(method=True, factor="value")
def addcdiv(
    Tensor input not None,
    Tensor tensor1 not None,
    Tensor tensor2 not None,
    *,
    value: Number = 1,
    out: Tensor | None = None,
) -> Tensor:
    """Return `input + value * tensor1 / tensor2`."""
    return add_quotient("addcdiv", out, False, input, tensor1, tensor2, value)


@inplace(addcdiv, factor="value")
def addcdiv_(
    Tensor self not None, Tensor tensor1 not None, Tensor tensor2 not None, *, value: Number = 1
) -> Self:
    """In-place version of `addcdiv`."""
    return add_quotient("addcdiv_", self, True, self, tensor1, tensor2, value)


cdef Tensor interpolate(str name, out, bint in_place, Tensor start, Tensor end, weight):
    if start.ref.dtype != end.ref.dtype or not th.th_is_inexact(end.ref.dtype):
        raise TypeError(f"{name}: expected one floating dtype, got {start.dtype} and {end.dtype}")
    return apply(LERP, name, out, in_place, start, end, operand(weight, name))


@operation(method=True)
def lerp(
    Tensor input not None, Tensor end not None, weight: Operand, *, out: Tensor | None = None
) -> Tensor:
    """Return `input + weight * (end - input)`, which is exact at both ends."""
    return interpolate("lerp", out, False, input, end, weight)


@inplace(lerp)
def lerp_(Tensor self not None, Tensor end not None, weight: Operand) -> Self:
    """In-place version of `lerp`."""
    return interpolate("lerp_", self, True, self, end, weight)


cdef Tensor round_to(str name, out, bint in_place, Tensor input, decimals):
    cdef long digits = as_long(decimals, name, "decimals")
    if digits == 0:
        return apply(ROUND, name, out, in_place, input)
    cdef long limit = 308 if input.ref.dtype == th.TH_Double else 38
    if not -limit <= digits <= limit:
        raise OverflowError(f"{name}: decimals must be within {limit} of 0, got {digits}")
    if not th.th_is_floating(input.ref.dtype):
        raise TypeError(f"{name}: decimals needs a floating-point dtype, got {input.dtype}")
    cdef Ufunc ufunc = TO_FRACTION if digits > 0 else TO_MULTIPLE
    return apply(ufunc, name, out, in_place, input, None, None, (float(f"1e{abs(digits)}"),))


@operation(method=True)
def round(Tensor input not None, *, decimals: int = 0, out: Tensor | None = None) -> Tensor:
    """Round to `decimals` places. Ties round to even."""
    return round_to("round", out, False, input, decimals)


@inplace(round)
def round_(Tensor self not None, *, decimals: int = 0) -> Self:
    """In-place version of `round`."""
    return round_to("round_", self, True, self, decimals)


declare_aliases({"divide": "div", "subtract": "sub", "true_divide": "div"})
