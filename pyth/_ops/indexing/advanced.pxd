from pyth._core.engine cimport th_dtype, th_element, th_plan, th_ref, th_status, th_storage, th_view
from pyth._core.tensor cimport Tensor


cdef extern from "ops/index/advanced.h" nogil:
    ctypedef enum th_index_kind:
        TH_DIM_INDICES
        TH_MASK
        TH_FLAT_INDICES

    ctypedef enum th_index_convention:
        TH_ZERO_BASED
        TH_WRAP_NEGATIVE

    ctypedef struct th_index:
        th_index_kind kind
        th_index_convention counting
        const th_view *view
        th_ref tensor
        int dim
        int shown_dim

    ctypedef enum th_access_mode:
        TH_FOR_WRITING
        TH_FOR_READING
        TH_FOR_NEW_RESULT

    ctypedef struct th_selection:
        th_view shape
        th_status bounds_status

    ctypedef enum th_update_kind:
        TH_UPDATE_REPLACE
        TH_UPDATE_ADD
        TH_UPDATE_MULTIPLY
        TH_UPDATE_MAXIMUM
        TH_UPDATE_MINIMUM

    ctypedef struct th_update:
        th_update_kind operation
        th_element factor

    ctypedef struct th_indexing_job:
        pass

    th_storage th_storage_wrap(const void *data, Py_ssize_t size)
    th_update th_update_of(th_update_kind operation, th_dtype dtype)
    th_status th_select(th_selection *, const th_view *base, const th_index *, int, th_access_mode)
    void th_selection_free(th_selection *selection)
    th_status th_plan_take(th_plan *, th_indexing_job *, const th_view *dst, th_selection *)
    th_status th_plan_put(th_plan *, th_indexing_job *, th_selection *, const th_view *, th_update)


cdef int check_same_dtype(Tensor tensor, Tensor other, str name, str op) except -1
cdef object number_to_fill(value, str op)
