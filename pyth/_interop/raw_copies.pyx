"""Copies between tensors and plain buffers, with no conversion."""

from cpython.buffer cimport PyObject_CheckBuffer

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype, dtype_object
from pyth._core.elements cimport refuse_masked
from pyth._core.engine cimport th_view
from pyth._core.shapes cimport as_long, read_shape, sizes_of
from pyth._core.tensor cimport Tensor
from pyth._interop.borrowed_memory cimport borrow
from pyth._interop.buffers cimport buffer_dtype, read_buffer, refuse_objects

from pyth._core.declare import method, operation


cdef extern from "Python.h":
    Py_buffer *PyMemoryView_GET_BUFFER(object memory)


cdef object as_memoryview(source, str op):
    if not PyObject_CheckBuffer(source):
        raise TypeError(f"{op}: expected a buffer, got {type(source).__name__}")
    refuse_masked(source, op)
    return memoryview(source)


cdef object require_writable(memory, str op):
    if memory.readonly:
        raise ValueError(f"{op}: the buffer is read-only")
    return memory


cdef object raw_memory(source, th.th_dtype dtype, str op):
    """Bytes may hold any dtype, but an array's itemsize must match."""
    memory = as_memoryview(source, op)
    refuse_objects(PyMemoryView_GET_BUFFER(memory), op)
    is_array = memory.itemsize > 1 or hasattr(source, "dtype") or hasattr(source, "typecode")
    if is_array and memory.itemsize != th.th_item_size(dtype):
        raise ValueError(
            f"{op}: the buffer's items have {memory.itemsize} bytes, "
            f"but those of {dtype_object(dtype)} have {th.th_item_size(dtype)}"
        )
    return memory


cdef Tensor buffer_prefix(memory, th.th_dtype dtype, count, str op):
    """A contiguous buffer's first elements. They may be misaligned, so are only for copying."""
    cdef th_view view
    if count * th.th_item_size(dtype) > memory.nbytes:
        raise ValueError(
            f"{op}: {count} elements of {dtype_object(dtype)} exceed "
            f"the buffer's {memory.nbytes} bytes"
        )
    th.th_view_of_storage(&view, dtype, NULL)
    view.dim[0].size = count
    return borrow(&view, PyMemoryView_GET_BUFFER(memory).buf, memory, op)


@operation
def tensor_of_data(buf: Any, shape: Sequence[int], dtype: DTypeLike) -> Tensor:
    """Return a tensor that holds a copy of the raw, row-major bytes at the start of `buf`.

    `buf` is plain bytes, or an array with the itemsize of `dtype`. Nothing is converted.
    """
    cdef th_view view
    cdef th.th_dtype type_num = as_dtype(dtype, "tensor_of_data")
    read_shape(&view, shape, "tensor_of_data")
    count, sizes = 1, sizes_of(&view)
    for size in sizes:
        count *= size
    memory = raw_memory(buf, type_num, "tensor_of_data")
    if not memory.c_contiguous:
        memory = memoryview(memory.tobytes())
    return buffer_prefix(memory, type_num, count, "tensor_of_data").clone().view(sizes)


cdef Tensor first_elements(Tensor tensor, long count):
    """The first `count` elements in row-major order. Any temporary is under twice their size."""
    if count == tensor.numel():
        return tensor
    while tensor.ndim > 1 and count <= tensor.numel() // len(tensor):
        tensor = tensor[0]
    rows = (count - 1) // (tensor.numel() // len(tensor)) + 1
    return tensor[:rows].reshape(-1)[:count]


@method(mutates="buf")
def copy_data(Tensor self not None, buf: Any, numel: int | None = None) -> None:
    """Write the first `numel` elements, by default all, to the start of `buf` in row-major order.

    `buf` is writable and contiguous: plain bytes, or an array with this tensor's itemsize.
    """
    cdef long count = self.numel() if numel is None else as_long(numel, "copy_data", "numel")
    if not 0 <= count <= self.numel():
        raise ValueError(f"copy_data: cannot take {count} of {self.numel()} elements")
    memory = require_writable(raw_memory(buf, self.ref.dtype, "copy_data"), "copy_data")
    if not memory.c_contiguous:
        raise ValueError(f"copy_data: a buffer of strides {memory.strides} is not contiguous")
    if count:
        buffer_prefix(memory, self.ref.dtype, count, "copy_data").copy(first_elements(self, count))


cdef bint is_compatible(Tensor tensor, memory) except -1:
    if tensor.ref.tensor == NULL or tensor.numel() == 0 or memory.ndim != 1:
        return False
    return buffer_dtype(memory) == tensor.ref.dtype


@method(mutates="self")
def copy_from_array(Tensor self not None, a: Any, offset: int | None = None) -> bool:
    """Copy a 1-D buffer into this tensor, and return whether that could be done.

    The tensor must be contiguous, not empty, and of exactly the buffer's dtype and length. With an
    `offset`, the buffer is written from that flat index on, and need only fit. Otherwise
    nothing is written, and nothing is raised.
    """
    memory = as_memoryview(a, "copy_from_array")
    start = 0 if offset is None else offset
    if type(start) is not int:  # an int too large for int64 merely does not fit
        start = as_long(start, "copy_from_array", "offset")
    if not is_compatible(self, memory) or not self.is_contiguous():
        return False
    room = self.numel() - len(memory)
    if not 0 <= start <= room or (offset is None and room):
        return False
    source = read_buffer(memory, self.ref.dtype, "copy_from_array")
    self.view(-1).narrow(0, start, len(memory)).copy_(source)
    return True


@method(mutates="a")
def copy_to_array(Tensor self not None, a: Any) -> bool:
    """Copy the elements, row-major, into a 1-D buffer, and return whether that could be done.

    The tensor must not be empty, and must have exactly the buffer's dtype and length. Otherwise
    nothing is written, and nothing is raised.
    """
    memory = as_memoryview(a, "copy_to_array")
    if not is_compatible(self, memory) or len(memory) != self.numel():
        return False
    step = require_writable(memory, "copy_to_array").strides[0]
    if step >= 0 and step % memory.itemsize == 0:
        read_buffer(memory, self.ref.dtype, "copy_to_array").copy(self)
    else:
        import numpy

        numpy.asarray(memory)[:] = self.reshape(-1).numpy(force=True)
    return True
