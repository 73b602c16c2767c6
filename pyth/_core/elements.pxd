from pyth._core.engine cimport th_dtype, th_view


cdef object load_element(th_dtype tag, const void *cell)
cdef int store_element(th_dtype tag, void *cell, number, str op) except -1
cdef object plain_number(value, str op)
cdef object only_element(const th_view *view, str op)
cdef object nested_lists(const th_view *view)
