from pyth._core.engine cimport th_view
from pyth._core.tensor cimport Tensor


# Each describes what the operation of its name returns.
cdef int describe_t(th_view *view, Tensor input) except -1
cdef int describe_transpose(th_view *view, Tensor input, dim0, dim1) except -1
cdef int describe_squeeze(th_view *view, Tensor input, tuple which, dim, axis) except -1
cdef int describe_unsqueeze(th_view *view, Tensor input, dim, axis) except -1
