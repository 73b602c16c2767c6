# Writes to views, for storages and tensors alike.

from pyth._core cimport engine as th
from pyth._core.runtime cimport CopyMode, check, copy_between, run


cdef inline int fill_view(const th.th_view *view, const void *value, str op) except -1:
    cdef th.th_plan plan
    if th.th_fill_if_small(view, value):
        return 0
    return run(th.th_plan_fill(&plan, view, value), &plan, op)


cdef inline int copy_view(const th.th_view *dst, const th.th_view *src, str op) except -1:
    """Copy by PyTorch's rule: `src` broadcasts. No work leaves a device by accident this way."""
    cdef th.th_plan plan
    cdef th.th_device *device = th.th_view_device(dst)
    if th.th_copy_if_small(dst, src):
        return 0
    if th.th_view_device(src) != device:
        if device == NULL:
            check(th.th_view_check_reach(src), op)
        check(th.th_check_device(src, device), op)
    return run(th.th_plan_copy(&plan, dst, src), &plan, op)


cdef inline int move_view(
    const th.th_view *dst, const th.th_view *src, bint non_blocking, str op
) except -1:
    """The same, between any two devices."""
    if th.th_view_device(dst) == th.th_view_device(src):
        return copy_view(dst, src, op)
    cdef CopyMode mode = CopyMode.NON_BLOCKING if non_blocking else CopyMode.BLOCKING
    return copy_between(dst, src, mode, op)


cdef inline int copy_paired(const th.th_view *dst, const th.th_view *src, str op) except -1:
    """Copy by Torch7's rule, between any two devices: element counts are equal."""
    cdef th.th_plan plan
    if th.th_view_device(dst) != th.th_view_device(src):
        return copy_between(dst, src, CopyMode.PAIRED, op)
    return run(th.th_plan_copy_paired(&plan, dst, src), &plan, op)
