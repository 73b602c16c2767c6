from pyth._core.engine cimport th_dtype
from pyth._core.tensor cimport Tensor


cdef Tensor converted(Tensor source, th_dtype tag, memory_format, str op)
