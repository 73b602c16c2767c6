from cpython.object cimport PyObject

from pyth._core.tensor cimport Tensor, is_tensor


cdef object unwrap(data, str op, int wanted=*)
cdef object unwrap_to_read(data, str op, int wanted=*)
cdef int sync_after_read(data, unwrapped, str op) except -1
cdef int refuse_requires_grad(data, str op) except -1
cpdef bint is_foreign_array(data) except -1
cdef object defer_to_numpy(str name, left, right)
cdef Tensor array_argument(data, str name, str op)


cdef inline Tensor tensor_argument(data, str name, str op):
    """A mask, an index or a source, which is only read."""
    return <Tensor>data if is_tensor(<PyObject *>data) else array_argument(data, name, op)


cdef inline bint allows_reflected_op(data) except -1:
    """A reflected operator must decline a foreign array, or that one's `-=` rebinds the name."""
    return type(data) is float or type(data) is int or not is_foreign_array(data)
