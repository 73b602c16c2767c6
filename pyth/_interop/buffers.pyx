"""Tensors from NumPy arrays and other buffers. NumPy is imported only when it is needed."""

cimport cython
from cpython.buffer cimport (
    PyBUF_RECORDS_RO,
    PyBuffer_IsContiguous,
    PyBuffer_Release,
    PyObject_CheckBuffer,
    PyObject_GetBuffer,
)
from cpython.object cimport Py_TPFLAGS_HEAPTYPE, Py_TYPE
from libc.string cimport memcpy

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype
from pyth._core.elements cimport refuse_masked
from pyth._core.engine cimport th_view
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_long
from pyth._core.storage cimport new_storage
from pyth._interop.borrowed_memory cimport borrow, borrow_storage

import sys

from pyth._core.declare import operation


cdef extern from "Python.h":
    bint PY_LITTLE_ENDIAN


cdef dict KINDS = {
    **dict.fromkeys(b"?", th.TH_BOOLEAN),
    **dict.fromkeys(b"BHILQNc", th.TH_UNSIGNED),
    **dict.fromkeys(b"bhilqn", th.TH_SIGNED),
    **dict.fromkeys(b"efdg", th.TH_FLOATING),
    **dict.fromkeys(b"FDG", th.TH_COMPLEX),
}


@cython.final
@cython.no_gc
cdef class Export:
    """An acquired buffer. Its exporter cannot be resized until the buffer is released."""

    cdef Py_buffer buffer
    cdef int kind  # of its elements, or -1 if they are not numbers
    cdef int type_num  # or -1 if pyth has no such dtype
    cdef bint swapped

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)


cdef inline int find_kind(const char *format) except -2:
    if format[0] == b"Z" and format[1] in b"fdg" and not format[2]:
        return th.TH_COMPLEX
    return KINDS.get(format[0], -1) if format[0] and not format[1] else -1


cdef inline int find_dtype(int kind, Py_ssize_t item_size) noexcept:
    """Formats have synonyms, as "q" is for "l", so they match by kind and size."""
    cdef int i
    for i in range(th.TH_DTYPE_COUNT):
        if th.th_dtypes[i].kind == kind and th.th_item_size(<th.th_dtype>i) == item_size:
            if th.th_dtypes[i].format != NULL:
                return i
    return -1


cdef Export acquire_buffer(source, str op):
    cdef Export export = Export.__new__(Export)
    try:
        PyObject_GetBuffer(source, &export.buffer, PyBUF_RECORDS_RO)
    except ValueError as error:
        if not is_ndarray(source):
            raise
        raise unsupported_dtype(source, op) from error

    cdef const char *format = export.buffer.format if export.buffer.format else <char *>b"B"
    if format[0] in b"@=<>!^":
        export.swapped = format[0] in b">!" if PY_LITTLE_ENDIAN else format[0] == b"<"
        export.swapped &= export.buffer.itemsize > 1
        format += 1
    export.kind = find_kind(format)
    if export.kind == th.TH_UNSIGNED and export.buffer.ndim == 1 and is_numpy_scalar(source):
        export.kind = export.kind if isinstance(source, bytes) else -1  # datetime64 exports bytes
    export.type_num = find_dtype(export.kind, export.buffer.itemsize)
    if export.kind >= 0 and Py_TYPE(source).tp_flags & Py_TPFLAGS_HEAPTYPE:  # not plain ndarray
        refuse_masked(source, op)
    return export


cdef object unsupported_dtype(source, str op):
    element = source.dtype if hasattr(source, "dtype") else repr(memoryview(source).format)
    return TypeError(f"{op}: pyth has no dtype for {element}; convert the data first")


cdef str describe(Export export, th_view *view):
    """Fill in a view of the export, or give the reason why none can describe it."""
    cdef Py_buffer *buffer = &export.buffer
    cdef Py_ssize_t size, step
    cdef int d
    check(th.th_check_rank(buffer.ndim), "buffer")
    th.th_view_init(view, <th.th_dtype>export.type_num, NULL)
    view.rank = buffer.ndim
    for d in range(view.rank):
        size = buffer.shape[d]
        step = buffer.strides[d] if buffer.strides else -1
        view.dim[d] = th.th_dim(size, step // buffer.itemsize)
        if step >= 0 and step % buffer.itemsize == 0:
            continue
        view.dim[d].stride = -1
        if size > 1 and buffer.len > 0 and buffer.strides:
            problem = "is negative" if step < 0 else "is not a multiple of the itemsize"
            return f"the stride of dimension {d}, {step} bytes, {problem}"
    check(th.th_view_complete_strides(view), "buffer")
    return "its bytes are swapped (not in native byte order)" if export.swapped else None


cdef str why_not_shareable(Export export, th_view *view):
    reason = describe(export, view)
    if reason is None and export.buffer.len and is_misaligned(export.buffer.buf, view.dtype):
        return f"its data is misaligned for {export.buffer.itemsize}-byte elements"
    return reason


cdef Tensor tensor_from_export(Export export, th_view *view, void *data, str op):
    result = borrow(view, data, export, op)
    if export.buffer.readonly:
        th.th_storage_set_flags(view.storage, th.TH_STORAGE_READ_ONLY)
    return result


cdef inline object numpy_class(str name):
    # NumPy may be absent, blocked with None, or half imported by another thread.
    return getattr(sys.modules.get("numpy"), name, ())


cdef bint is_ndarray(value) except -1:
    return isinstance(value, numpy_class("ndarray"))


cdef bint is_numpy_scalar(value) except -1:
    return isinstance(value, numpy_class("generic"))


cdef int refuse_objects(const Py_buffer *buffer, str op) except -1:
    # Field names stand between colons.
    if buffer.format and b"O" in b"".join((<bytes>buffer.format).split(b":")[::2]):
        raise TypeError(f"{op}: the buffer holds Python objects")
    return 0


cdef int buffer_dtype(source) except -2:
    """The dtype of a buffer's elements as they lie in memory, or -1."""
    cdef Export export = acquire_buffer(source, "buffer")
    return -1 if export.swapped else export.type_num


cdef Tensor share_if_possible(source, str op):
    cdef th_view view
    cdef Export export = acquire_buffer(source, op)
    if export.type_num < 0 or why_not_shareable(export, &view) is not None:
        return None
    return tensor_from_export(export, &view, export.buffer.buf, op)


cdef Tensor read_buffer(source, int wanted, str op):
    """A tensor of a buffer's values, for reading only. It may or may not share their memory.

    `wanted` is the dtype that they will be converted to, or -1.
    """
    cdef th_view view
    cdef Export export = acquire_buffer(source, op)
    if export.type_num >= 0 and describe(export, &view) is None:
        return tensor_from_export(export, &view, export.buffer.buf, op)
    if export.kind < 0 or (export.type_num < 0 and wanted < 0):
        raise unsupported_dtype(source, op)

    cdef int type_num = export.type_num
    if type_num < 0:  # extended precision
        type_num = th.TH_ComplexDouble if export.kind == th.TH_COMPLEX else th.TH_Double
    import numpy

    plain = numpy.array(memoryview(source), dtype=th.th_dtypes[type_num].name.decode(), order="C")
    return read_buffer(plain, wanted, op)


cdef Storage storage_from_bytes(source, th_dtype dtype):
    """A resizable storage of a buffer's raw bytes. If it can, it shares them until resized."""
    cdef Export export = acquire_buffer(source, "pickle")
    cdef Py_buffer *buffer = &export.buffer
    cdef long item_size = th.th_item_size(dtype)
    cdef Storage result
    if buffer.len % item_size or not PyBuffer_IsContiguous(buffer, b"C"):
        raise ValueError(f"pickle: {buffer.len} bytes are not contiguous {item_size}-byte items")
    if buffer.len and not buffer.readonly and not is_misaligned(buffer.buf, dtype):
        result = borrow_storage(dtype, buffer.buf, buffer.len // item_size, export, "pickle")
        th.th_storage_set_flags(result.storage, th.TH_STORAGE_RESIZABLE)
        return result
    result = new_storage(dtype, buffer.len // item_size, "pickle")
    if buffer.len:
        memcpy(result.storage.data, buffer.buf, buffer.len)
    return result


@operation
def from_numpy(ndarray: NDArray[Any], /) -> Tensor:
    """Return a tensor that shares the memory of a NumPy array, and keeps it alive.

    The array must be aligned and in native byte order, with no negative strides; `pyth.tensor`
    copies any array. The tensor's storage cannot be resized, and is read-only if the array is.
    """
    cdef th_view view
    if not is_ndarray(ndarray):
        raise TypeError(f"from_numpy: expected a NumPy array, got {type(ndarray).__name__}")
    cdef Export export = acquire_buffer(ndarray, "from_numpy")
    if export.type_num < 0:
        raise unsupported_dtype(ndarray, "from_numpy")
    reason = why_not_shareable(export, &view)
    if reason is not None:
        raise ValueError(f"from_numpy: cannot share this array: {reason}; pyth.tensor copies it")
    return tensor_from_export(export, &view, export.buffer.buf, "from_numpy")


@operation
def frombuffer(buffer: Any, *, dtype: DTypeLike, count: int = -1, offset: int = 0) -> Tensor:
    """Return a 1-D tensor that shares the raw bytes of a contiguous buffer.

    It has `count` elements, or with -1 all of them, from `offset` bytes in. It is read-only if the
    buffer is.
    """
    cdef th_view view
    cdef th.th_dtype type_num = as_dtype(dtype, "frombuffer")
    cdef long item_size = th.th_item_size(type_num)
    cdef long size = as_long(count, "frombuffer", "count")
    cdef long start = as_long(offset, "frombuffer", "offset")
    if not PyObject_CheckBuffer(buffer):
        raise TypeError(f"frombuffer: expected a buffer, got {type(buffer).__name__}")
    cdef Export export = acquire_buffer(buffer, "frombuffer")
    refuse_objects(&export.buffer, "frombuffer")
    if not PyBuffer_IsContiguous(&export.buffer, b"C"):
        raise ValueError("frombuffer: cannot share a buffer that is not contiguous")

    cdef long length = export.buffer.len, available = length - max(start, 0)
    if start < 0 or available < 0 or not -1 <= size <= available // item_size:
        raise ValueError(f"frombuffer: count {count} at offset {offset} exceeds the {length} bytes")
    if size == -1 and available % item_size:
        raise ValueError(f"frombuffer: {available} bytes are not a multiple of {item_size}")
    cdef char *data = <char *>export.buffer.buf + start
    th.th_view_of_storage(&view, type_num, NULL)
    view.dim[0].size = available // item_size if size == -1 else size
    if view.dim[0].size and is_misaligned(data, type_num):
        raise ValueError(f"frombuffer: offset {offset} is misaligned for {item_size}-byte elements")
    return tensor_from_export(export, &view, data, "frombuffer")
