from pyth._core.engine cimport th_plan, th_ref, th_status, th_storage, th_view


cdef extern from "ops/pick.h" nogil:
    ctypedef struct th_index:
        th_ref tensor
        bint is_mask
        int dim
        int shown_dim

    ctypedef struct th_selection:
        th_view shape

    th_storage th_storage_over(const void *data, Py_ssize_t size)
    th_status th_select(th_selection *, const th_view *whole, const th_index *, int count, bint)
    void th_selection_free(th_selection *selection)
    th_status th_plan_take(th_plan *plan, const th_view *dst, th_selection *selection)
    th_status th_plan_put(th_plan *plan, th_selection *selection, const th_view *src)
