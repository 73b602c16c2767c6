"""Exports a view's memory through the buffer protocol. The storage is pinned until release."""

from cpython.buffer cimport (
    PyBUF_ANY_CONTIGUOUS,
    PyBUF_C_CONTIGUOUS,
    PyBUF_F_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBUF_ND,
    PyBUF_STRIDES,
    PyBUF_WRITABLE,
)
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.limits cimport LONG_MAX

from pyth._core cimport engine as th
from pyth._core.runtime cimport check
from pyth._core.shapes cimport sizes_of, strides_of

# The tensor may be reshaped or repointed meanwhile, so an export keeps its own description. The
# sizes and then the strides follow this header.
ctypedef struct Export:
    th.th_storage *storage

# Consumers expect an address even when there are no elements.
cdef long nothing


class ReadOnlyError(ValueError, BufferError):
    """A ValueError, as for any write to read-only memory, and a BufferError, as protocols ask."""


cdef bint is_column_major(const th_view *view) noexcept:
    cdef th_view flipped
    cdef int d
    flipped.rank = view.rank
    for d in range(view.rank):
        flipped.dim[d] = view.dim[view.rank - 1 - d]
    return th.th_view_is_contiguous(&flipped)


cdef inline bint asks(int flags, int request) noexcept:
    return flags & request == request


cdef bint satisfies(const th_view *view, int flags) noexcept:
    if asks(flags, PyBUF_C_CONTIGUOUS) or not asks(flags, PyBUF_STRIDES):
        return th.th_view_is_contiguous(view)
    if asks(flags, PyBUF_F_CONTIGUOUS):
        return is_column_major(view)
    if asks(flags, PyBUF_ANY_CONTIGUOUS):
        return th.th_view_is_contiguous(view) or is_column_major(view)
    return True


cdef int export_buffer(Py_buffer *buffer, owner, const th_view *view, int flags) except -1:
    if th.th_view_device(view) != NULL:
        raise TypeError(
            f"buffer: NumPy and Python's buffers cannot read memory on {owner.device}; "
            "call cpu() first"
        )
    check(th.th_view_check_reach(view), "buffer")
    if flags & PyBUF_WRITABLE and th.th_view_check_writable(view) != th.TH_OK:
        raise ReadOnlyError(f"buffer: {th.th_last_error().message.decode()}")
    cdef long count = th.th_view_count(view), item_size = th.th_item_size(view.dtype)
    if count > LONG_MAX // item_size:
        raise OverflowError(f"buffer: {count} elements of {item_size} bytes are too many")
    if flags & PyBUF_FORMAT and not th.th_dtypes[<int>view.dtype].format:
        raise TypeError(
            f"buffer: NumPy and Python's buffers have no {owner.dtype}; call float() first"
        )
    if not satisfies(view, flags):
        raise BufferError(
            f"buffer: shape {sizes_of(view)} with strides {strides_of(view)} is not contiguous "
            "in the order that this consumer needs; call contiguous() first"
        )

    cdef Export *export = <Export *>PyMem_Malloc(sizeof(Export) + view.rank * sizeof(th.th_dim))
    if export == NULL:
        raise MemoryError("buffer: not enough memory")
    cdef th.th_status pinned = th.th_pin(view.storage)
    if pinned != th.TH_OK:
        PyMem_Free(export)
        check(pinned, "buffer")
    export.storage = view.storage

    cdef Py_ssize_t *sizes = <Py_ssize_t *>(export + 1)
    cdef Py_ssize_t *strides = sizes + view.rank
    cdef int d
    for d in range(view.rank):
        sizes[d] = view.dim[d].size
        # A stride too large to give in bytes is one that is never taken.
        strides[d] = min(view.dim[d].stride, LONG_MAX // item_size) * item_size

    buffer.obj = owner
    buffer.internal = export
    buffer.buf = <void *>th.th_view_data(view) if count else <void *>&nothing
    buffer.len = count * item_size
    buffer.itemsize = item_size
    buffer.readonly = th.th_storage_is_read_only(view.storage)
    buffer.format = <char *>th.th_dtypes[<int>view.dtype].format if flags & PyBUF_FORMAT else NULL
    buffer.ndim = view.rank if asks(flags, PyBUF_ND) else 1
    buffer.shape = sizes if asks(flags, PyBUF_ND) else NULL
    buffer.strides = strides if asks(flags, PyBUF_STRIDES) else NULL
    buffer.suboffsets = NULL
    return 0


cdef void release_buffer(Py_buffer *buffer) noexcept:
    cdef Export *export = <Export *>buffer.internal
    th.th_unpin(export.storage)
    PyMem_Free(export)
