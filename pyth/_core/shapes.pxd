from pyth._core.engine cimport th_view


cdef long as_long(value, str op, str name) except? -1
cdef int wrap_dim(long dim, int rank, str op) except -1
cdef int existing_dim(long dim, int rank, str op) except -1
cdef tuple unpack_ints(tuple arguments)
cdef int read_sizes(th_view *view, sizes, str op) except -1
cdef int read_shape(th_view *view, sizes, str op) except -1
cdef int read_strides(th_view *view, strides, str op) except -1
cdef tuple sizes_of(const th_view *view)
cdef tuple strides_of(const th_view *view)
cdef int apply_format(th_view *view, memory_format, str op) except -1
cdef bint has_format(const th_view *view, memory_format, str op) except -1
