from pyth._core.dtypes cimport default_dtype
from pyth._core.engine cimport TH_Bool, TH_Long, th_dtype, th_view


cdef object load_element(th_dtype dtype, const void *element)
cdef bint store_if_fits(th_dtype dtype, void *element, number) except -1
cdef object overflow_error(th_dtype dtype, number, str op)
cdef int store_element(th_dtype dtype, void *element, number, str op) except -1
cdef int store_scale(th_dtype dtype, void *element, number, str op) except -1
cdef bint is_array(value) except -1
cdef int refuse_masked(source, str op) except -1
cdef object plain_number(value, str op)
cdef object only_element(const th_view *view, str op)
cdef object nested_lists(const th_view *view)


cdef inline th_dtype dtype_of_number(number) noexcept:
    if type(number) is float:
        return default_dtype()
    return TH_Bool if type(number) is bool else TH_Long
