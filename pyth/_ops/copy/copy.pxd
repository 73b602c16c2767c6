from pyth._core.engine cimport th_device, th_dtype
from pyth._core.tensor cimport Tensor


cdef Tensor converted(Tensor source, th_dtype dtype, memory_format, str op)
cdef Tensor moved(
    Tensor source, th_dtype dtype, th_device *device, memory_format, bint non_blocking, str op
)
