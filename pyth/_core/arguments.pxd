from pyth._core.engine cimport TH_Bool, th_dtype, th_is_integer
from pyth._core.shapes cimport as_long


cpdef bint as_bool(value, str op, str name) except -1
cpdef object dim_or_axis(dim, axis, str op, default=*)
cpdef bint read_keepdim(keepdim, keepdims, str op) except -1
cpdef tuple require_tensors(tensors, str op)
cdef int require_floating(th_dtype dtype, str op) except -1
cdef int require_inexact(th_dtype dtype, str op) except -1
cdef int require_numeric(th_dtype dtype, str op) except -1
cdef list fill_from_right(str op, tuple positional, dict named)


cdef inline bint as_flag(value, str op, str name) except -1:
    """A bool that may be left as None."""
    return value is not None and value is not False and as_bool(value, op, name)


cdef inline long read_dim(dim, axis, default, str op) except? -1:
    if axis is not None:
        dim = dim_or_axis(dim, axis, op, default)
    return as_long(dim, op, "dim")


cdef inline bint is_integral(th_dtype dtype) noexcept:
    return th_is_integer(dtype) or dtype == TH_Bool
