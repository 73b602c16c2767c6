cdef int register_reducers() except -1
