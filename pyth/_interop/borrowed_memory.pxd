from pyth._core.engine cimport th_device, th_dtype, th_storage, th_view
from pyth._core.storage cimport Storage
from pyth._core.tensor cimport Tensor


cdef Storage borrow_storage(th_dtype dtype, void *data, Py_ssize_t size, owner, str op)
cdef Tensor borrow(th_view *view, void *data, owner, str op, th_device *device=*)
cdef object borrowed_from(const th_storage *storage)
