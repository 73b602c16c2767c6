cimport cython

from pyth._core.engine cimport th_device, th_dtype, th_view
from pyth._core.tensor cimport Tensor


@cython.final
cdef class TensorOptions:
    cdef str op
    cdef int wanted  # the th_dtype of dtype= or of out=, or else -1
    cdef th_device *device
    cdef bint has_device  # from device= or out=
    cdef bint requires_grad
    cdef bint pin_memory
    cdef bint sparse
    cdef object size
    cdef object names
    cdef object memory_format
    cdef object generator
    cdef Tensor out

    cdef int parse(self, dict options) except -1
    cdef th_dtype dtype_or(self, th_dtype fallback) noexcept
    cdef void follow(self, Tensor like) noexcept
    cdef int describe(self, th_view *view, tuple size, th_dtype fallback) except -1
    cdef int describe_like(self, th_view *view, Tensor like) except -1
    cdef tuple checked_names_of(self, const th_view *view)
    cdef Tensor label(self, Tensor result, tuple names)
    cdef int check_no_internal_overlap(self, const th_view *view) except -1
    cdef Tensor create_sparse(self, th_dtype dtype)
    cdef Tensor create(self, th_view *view)
    cdef Tensor create_zeroed(self, th_view *view)


cdef TensorOptions parse_options(str op, dict options)
