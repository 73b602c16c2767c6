cdef object unwrap(data, str op)
cdef object unwrap_to_read(data, str op)
cdef int finish_reading(data, unwrapped, str op) except -1
