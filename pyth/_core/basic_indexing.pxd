from pyth._core.engine cimport th_view


cdef object plain_item(item)
cdef bint is_plain_key(key) noexcept
cdef object basic_key(key)
cdef int apply_key(th_view *view, key) except -1
cdef int select_index(th_view *view, int dim, long index, int shown_dim, str op) except -1
