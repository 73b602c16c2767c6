from pyth._core.engine cimport th_dtype


cpdef bint as_bool(value, str op, str name) except -1
cpdef object dim_or_axis(dim, axis, str op, default=*)
cpdef bint read_keepdim(keepdim, keepdims, str op) except -1
cpdef tuple require_tensors(tensors, str op)
cdef int require_floating(th_dtype dtype, str op) except -1
cdef int require_numeric(th_dtype dtype, str op) except -1
cdef list fill_from_right(str op, tuple positional, dict named)


cdef inline bint as_flag(value, str op, str name) except -1:
    """A bool that may be left as None."""
    return value is not None and value is not False and as_bool(value, op, name)
