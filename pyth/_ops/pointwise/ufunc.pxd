cimport cython

from pyth._core.engine cimport th_device, th_dtype, th_element, th_status, th_view
from pyth._core.tensor cimport Tensor


cdef extern from "ops/pointwise/pointwise.h" nogil:
    ctypedef bint flag "bool"
    enum: TH_MAX_INPUTS

    ctypedef struct th_op_traits:
        int inputs
        bint returns_bool
        bint returns_real
        bint has_condition

    ctypedef struct th_op:
        const char *name
        th_op_traits traits

    ctypedef struct th_pointwise:
        const th_op *op
        th_dtype dtype
        bint exact_scalars
        const th_view **inputs
        th_element *parameters
        th_device *device

    bint th_find_op(th_op *op, const char *name)
    th_dtype th_kernel_type(th_dtype dtype)
    th_status th_pointwise_describe(th_view *result, th_pointwise *call)
    th_status th_pointwise_run(const th_view *dst, const th_pointwise *call)
    th_status th_pointwise_find(flag *found, bint expected, th_pointwise *call)


cdef enum Promotion:
    PROMOTED
    FLOATING
    BOOLEAN


@cython.final
cdef class Ufunc:
    cdef th_op kernels, complex_kernels
    cdef Ufunc for_integers, for_mixed_signs
    cdef Promotion promotion
    cdef bint wraps, exact_scalars, rejects_bool, double_parameters


cdef object convert_operand(value)
cdef object operand(value, str name)
cdef th_dtype result_type(a, b, c) except *
cdef Tensor apply(Ufunc ufunc, str name, out, bint in_place, a, b=*, c=*, tuple parameters=*)
cdef bint any_is(Ufunc ufunc, str name, bint expected, a, b, tuple parameters=*) except -1


cdef inline object as_operand(value):
    """A tensor or a plain number, or else NotImplemented."""
    if isinstance(value, Tensor) or type(value) is float or type(value) is int:
        return value
    return convert_operand(value)
