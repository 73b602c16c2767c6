from pyth._core.dtypes cimport default_dtype
from pyth._core.engine cimport TH_Bool, TH_Long, th_dtype, th_is_complex, th_to_complex, th_view


cdef object load_element(th_dtype dtype, const void *element)
cdef bint store_if_fits(th_dtype dtype, void *element, number) except -1
cdef object overflow_error(th_dtype dtype, number, str op)
cdef int store_element(th_dtype dtype, void *element, number, str op) except -1
cdef int store_scale(th_dtype dtype, void *element, number, str op) except -1
cdef bint is_array(value) except -1
cdef int refuse_masked(source, str op) except -1
cdef object plain_number(value, str op)
cdef object plain_scalar(value, str op)
cdef int warn_of_lost_imaginary_part() except -1
cdef object only_element(const th_view *view, str op)
cdef object nested_lists(const th_view *view)


cdef inline th_dtype dtype_of_number(number) noexcept:
    if type(number) is float:
        return default_dtype()
    if type(number) is complex:
        return th_to_complex(default_dtype())
    return TH_Bool if type(number) is bool else TH_Long


cdef inline int check_cast(th_dtype source, th_dtype to) except -1:
    """A warning can run any code, so this comes before tensors are read."""
    if th_is_complex(source) and not th_is_complex(to) and to != TH_Bool:
        warn_of_lost_imaginary_part()
    return 0
