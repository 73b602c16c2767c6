from pyth._core.engine cimport th_dtype, th_item_size, th_to_real
from pyth._core.storage cimport Storage
from pyth._core.tensor cimport Tensor


cdef bint is_ndarray(value) except -1
cdef bint is_numpy_scalar(value) except -1
cdef Tensor read_buffer(source, int wanted, str op)
cdef Tensor share_if_possible(source, str op)
cdef Storage storage_from_bytes(source, th_dtype dtype)
cdef int buffer_dtype(source) except -2
cdef int refuse_objects(const Py_buffer *buffer, str op) except -1


cdef inline bint is_misaligned(const void *data, th_dtype dtype) noexcept:
    """A complex number is aligned if its parts are."""
    return <size_t>data % th_item_size(th_to_real(dtype)) != 0
