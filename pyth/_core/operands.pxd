from cpython.pystate cimport PyThreadState

from pyth._core.engine cimport th_device, th_dtype, th_status, th_storage, th_view
from pyth._core.tensor cimport Tensor, check_not_read_only


cdef enum:
    MAX_PINNED = 6

cdef enum Devices:
    HOST_ONLY
    ANY_DEVICE

cdef struct Released:
    PyThreadState *thread  # NULL if the GIL was kept
    th_storage *storages[MAX_PINNED]
    int count


cdef Tensor moved(
    Tensor source, th_dtype dtype, th_device *device, memory_format, bint non_blocking, str op
)
cdef Tensor converted(Tensor source, th_dtype dtype, memory_format, str op)
cdef int fit_output(Tensor out, th_view *view, str op) except -1
cdef int refuse_output_type(out, th_dtype dtype, str op) except -1
cdef th_dtype output_type(out, th_dtype fallback, str op) except *
cdef int check_output(out, th_dtype dtype, str op) except -1
cdef Tensor as_aligned(Tensor tensor, th_dtype dtype, str op)
cdef Tensor destination(th_view *view, out, tuple inputs, str op)
cdef Tensor destination_on(th_device *device, th_view *view, out, tuple inputs, str op)
cdef Tensor write_out(Tensor result, out, str op)
cdef tuple output_pair(out, str op)
cdef tuple destination_pair(th_view *first, th_view *second, tuple outputs, Tensor input, str op)
cdef tuple write_out_pair(tuple results, tuple outputs, str op)
cdef int release_gil(
    Released *gil, long elements, str op, Devices devices, const th_view *a, const th_view *b=*,
    const th_view *c=*, const th_view *d=*, const th_view *e=*, const th_view *f=*,
) except -1
cdef int acquire_gil(Released *gil, th_status status, str op) except -1


cdef inline Tensor as_output(out, str op):
    if not isinstance(out, Tensor):
        raise TypeError(f"{op}: out must be a tensor, got {type(out).__name__}")
    check_not_read_only(<Tensor>out, op)
    return <Tensor>out
