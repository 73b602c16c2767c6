"""`clamp`, `where`, `equal`, `isclose` and `allclose`."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag
from pyth._core.elements cimport plain_number, store_element
from pyth._core.tensor cimport Tensor, check_on, device_of
from pyth._interop.foreign_arrays cimport tensor_argument
from pyth._ops.pointwise.ufunc cimport Ufunc, any_is, apply, operand, result_type

import pyth
from pyth._core.declare import alias, inplace, method, operation


cdef Ufunc CLAMP = Ufunc("clamp"), MAXIMUM = Ufunc("maximum"), MINIMUM = Ufunc("minimum")
cdef Ufunc WHERE = Ufunc("where"), EQUAL = Ufunc("eq")
cdef Ufunc CLOSE = Ufunc("isclose", double_parameters=True)
cdef Ufunc CLOSE_OR_NAN = Ufunc("isclose_or_nan", double_parameters=True)


cdef Tensor apply_clamp(str name, out, bint in_place, Tensor input, low, high):
    if low is None and high is None:
        raise ValueError(f"{name}: at least one of min and max must not be None")
    if high is None:
        return apply(MAXIMUM, name, out, in_place, input, operand(low, name))
    if low is None:
        return apply(MINIMUM, name, out, in_place, input, operand(high, name))
    return apply(CLAMP, name, out, in_place, input, operand(low, name), operand(high, name))


@operation(method=True)
def clamp(
    Tensor input not None,
    min: Operand | None = None,
    max: Operand | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Clamp each element to [`min`, `max`]. `max` wins if they cross, and NaN propagates."""
    return apply_clamp("clamp", out, False, input, min, max)


@inplace(clamp)
def clamp_(Tensor self not None, min: Operand | None = None, max: Operand | None = None) -> Self:
    """In-place version of `clamp`."""
    return apply_clamp("clamp_", self, True, self, min, max)


@operation(method=True)
def clamp_min(Tensor input not None, min: Operand, *, out: Tensor | None = None) -> Tensor:
    """`clamp`, from below only."""
    return apply_clamp("clamp_min", out, False, input, min, None)


@inplace(clamp_min)
def clamp_min_(Tensor self not None, min: Operand) -> Self:
    """In-place version of `clamp_min`."""
    return apply_clamp("clamp_min_", self, True, self, min, None)


@operation(method=True)
def clamp_max(Tensor input not None, max: Operand, *, out: Tensor | None = None) -> Tensor:
    """`clamp`, from above only."""
    return apply_clamp("clamp_max", out, False, input, None, max)


@inplace(clamp_max)
def clamp_max_(Tensor self not None, max: Operand) -> Self:
    """In-place version of `clamp_max`."""
    return apply_clamp("clamp_max_", self, True, self, None, max)


cdef Tensor apply_where(out, Tensor condition, a, b):
    cdef th.th_element element
    if condition.ref.dtype not in (th.TH_Bool, th.TH_Byte):
        raise TypeError(f"where: the condition must be pyth.bool, got {condition.dtype}")
    a, b = operand(a, "where"), operand(b, "where")
    for value in (a, b):
        if not isinstance(value, Tensor):  # it becomes an element, so it must fit
            store_element(result_type(a, b, None), &element, value, "where")
    return apply(WHERE, "where", out, False, condition, a, b)


@operation
def where(
    condition: TensorLike,
    input: Operand | None = None,
    other: Operand | None = None,
    *,
    out: Tensor | None = None,
) -> Any:
    """Take `input` where `condition` holds, and `other` elsewhere.

    With the condition alone, return `nonzero(condition, as_tuple=True)`.
    """
    cdef Tensor mask = tensor_argument(condition, "the condition", "where")
    if input is None and other is None and out is None:
        return pyth.nonzero(mask, as_tuple=True)
    return apply_where(out, mask, input, other)


@method(name="where")
def where_method(Tensor self not None, condition: TensorLike, other: Operand) -> Tensor:
    """Keep this tensor's elements where `condition` holds, and take `other` elsewhere."""
    return apply_where(None, tensor_argument(condition, "the condition", "where"), self, other)


@operation(method=True)
def equal(Tensor input not None, Tensor other not None) -> bool:
    """Return whether the two have the same shape and equal elements. NaN equals nothing."""
    if input.shape != other.shape:
        check_on(other, device_of(input), "equal")
    return input.shape == other.shape and not any_is(EQUAL, "equal", False, input, other)


@method
def __contains__(Tensor self not None, element: Operand, /) -> bool:
    return any_is(EQUAL, "in", True, self, operand(element, "in"))


cdef tuple read_tolerances(str name, Tensor input, Tensor other, rtol, atol):
    if input.ref.dtype != other.ref.dtype:
        raise TypeError(f"{name}: expected the same dtype, got {input.dtype} and {other.dtype}")
    rtol, atol = plain_number(rtol, name), plain_number(atol, name)
    if not (rtol >= 0 and atol >= 0):
        raise ValueError(f"{name}: rtol and atol must be 0 or more, got {rtol} and {atol}")
    return rtol, atol


cdef Ufunc isclose_ufunc(str name, Tensor input, equal_nan):
    cdef bint nans_match = as_flag(equal_nan, name, "equal_nan")
    return CLOSE_OR_NAN if nans_match and th.th_is_inexact(input.ref.dtype) else CLOSE


@operation(method=True)
def isclose(
    Tensor input not None,
    Tensor other not None,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
) -> Tensor:
    """Return where the two are equal, or finite and within `atol + rtol * abs(other)`."""
    tolerances = read_tolerances("isclose", input, other, rtol, atol)
    ufunc = isclose_ufunc("isclose", input, equal_nan)
    return apply(ufunc, "isclose", None, False, input, other, None, tolerances)


@operation(method=True)
def allclose(
    Tensor input not None,
    Tensor other not None,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Return whether `isclose` holds everywhere."""
    tolerances = read_tolerances("allclose", input, other, rtol, atol)
    ufunc = isclose_ufunc("allclose", input, equal_nan)
    return not any_is(ufunc, "allclose", False, input, other, tolerances)


alias("clip", clamp)
alias("clip_", clamp_)
