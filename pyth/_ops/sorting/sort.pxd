from pyth._core.engine cimport th_dtype


cdef int require_ordered(th_dtype dtype, str op) except -1
