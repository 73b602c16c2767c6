from pyth._core.engine cimport th_view
from pyth._core.tensor cimport Tensor


cdef Tensor borrow(th_view *view, void *data, lender, str op)
