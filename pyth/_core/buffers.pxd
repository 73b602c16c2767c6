from pyth._core.tensor cimport Tensor


cdef bint is_ndarray(value) except -1
cdef Tensor read_buffer(source, int wanted, str op)
cdef Tensor share_if_possible(source, str op)
