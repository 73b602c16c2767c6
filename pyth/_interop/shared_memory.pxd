cdef int prepare() except -1
