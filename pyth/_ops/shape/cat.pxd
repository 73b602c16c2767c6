from pyth._core.engine cimport th_plan, th_ref, th_status, th_view


cdef extern from "ops/copy/cat.h" nogil:
    th_status th_plan_cat(th_plan *, const th_view *dst, int dim, const th_ref *inputs, long count)
    th_status th_plan_roll(th_plan *, const th_view *dst, const th_view *src, const long *shifts)


cdef object suggested_format(const th_view *view)
