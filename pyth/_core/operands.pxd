from cpython.pystate cimport PyThreadState

from pyth._core.engine cimport th_device, th_dtype, th_status, th_storage, th_view
from pyth._core.tensor cimport Tensor


cdef enum:
    MAX_HELD = 6

cdef struct Released:
    PyThreadState *thread  # NULL if the GIL was kept
    th_storage *storages[MAX_HELD]
    int count


cdef Tensor as_aligned(Tensor tensor, th_dtype dtype, str op)
cdef Tensor destination(th_view *view, out, tuple inputs, str op)
cdef Tensor destination_on(th_device *device, th_view *view, out, tuple inputs, str op)
cdef Tensor write_out(Tensor result, out, str op)
cdef tuple output_pair(out, str op)
cdef tuple destination_pair(th_view *first, th_view *second, tuple outputs, Tensor input, str op)
cdef tuple write_out_pair(tuple results, tuple outputs, str op)
cdef int hold(
    Released *held,
    long elements,
    str op,
    const th_view *a,
    const th_view *b=*,
    const th_view *c=*,
    const th_view *d=*,
    const th_view *e=*,
    const th_view *f=*,
) except -1
cdef int hold_anywhere(
    Released *held,
    long elements,
    str op,
    const th_view *a,
    const th_view *b,
    const th_view *c,
    const th_view *d,
) except -1
cdef int finish(Released *held, th_status status, str op) except -1
