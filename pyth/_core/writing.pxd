# Writes to views, for storages and tensors alike.

from pyth._core cimport engine as th
from pyth._core.runtime cimport run


cdef inline int fill_view(const th.th_view *view, const void *value, str op) except -1:
    cdef th.th_plan plan
    if th.th_fill_if_small(view, value):
        return 0
    return run(th.th_plan_fill(&plan, view, value), &plan, op)


cdef inline int copy_view(const th.th_view *dst, const th.th_view *src, str op) except -1:
    """Copy by PyTorch's rule: `src` broadcasts."""
    cdef th.th_plan plan
    return run(th.th_plan_copy(&plan, dst, src), &plan, op)


cdef inline int copy_paired(const th.th_view *dst, const th.th_view *src, str op) except -1:
    """Copy by Torch7's rule: element counts are equal."""
    cdef th.th_plan plan
    return run(th.th_plan_copy_paired(&plan, dst, src), &plan, op)
