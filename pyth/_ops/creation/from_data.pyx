"""Tensors and storages from Python data: numbers, nested sequences and arrays."""

cimport cython
from cpython.buffer cimport PyObject_CheckBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.sequence cimport PySequence_Check

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype, default_dtype, dtype_object
from pyth._core.elements cimport (
    check_cast,
    dtype_of_number,
    only_element,
    overflow_error,
    plain_scalar,
    store_element,
    store_if_fits,
)
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.operands cimport converted, moved
from pyth._core.runtime cimport as_device, check
from pyth._core.shapes cimport sizes_of
from pyth._core.storage cimport Storage, read_storage, set_storage_builder
from pyth._core.tensor cimport (
    Tensor, allocate, device_of, is_tracked, read, set_tensor_builder, wrap
)
from pyth._core.tensor_options cimport parse_options
from pyth._core.writing cimport move_view
from pyth._interop.buffers cimport is_ndarray, read_buffer, share_if_possible
from pyth._interop.foreign_arrays cimport (
    refuse_requires_grad, sync_after_read, unwrap, unwrap_to_read
)

from _collections_abc import Mapping

import pyth
from pyth._core.declare import operation
from pyth._core.options import contiguous_format, preserve_format
from pyth._core.storage import UntypedStorage
from pyth._core.tensor_options import factory

cdef int INFERRED = -1
# The name under which an assigned value is read. Assignment must not drop gradients.
cdef str ASSIGNMENT = "index"


cdef inline bint is_number(item) noexcept:
    return type(item) is float or type(item) is int or type(item) is bool or type(item) is complex


cdef inline bint is_plain_sequence(item) noexcept:
    return type(item) is list or type(item) is tuple


cdef inline bint is_buffer(item) noexcept:
    return PyObject_CheckBuffer(item) and not isinstance(item, str)


cdef inline bint is_sequence(item) except -1:
    """A mapping has `__getitem__` too, but is not a sequence."""
    return PySequence_Check(item) and not isinstance(item, (str, Mapping))


cdef inline bint is_nested(item) noexcept:
    """For an item that has been normalized."""
    return is_plain_sequence(item) or not (is_number(item) or isinstance(item, Tensor))


cdef Tensor as_scalar(Tensor tensor, str op):
    """As in PyTorch, a tensor inside a list stands for its one element."""
    cdef th_view view
    read(tensor, &view)
    if th.th_view_count(&view) != 1:
        raise ValueError(f"{op}: a tensor in a list needs one element, got shape {sizes_of(&view)}")
    view.rank = 0
    return wrap(&view, op)


@cython.no_gc
cdef class NestedReader:
    """Copies nested data into a new tensor, in one pass when the first leaf's dtype holds for all.

    The result is allocated before the walk, so data that claims an absurd size fails at once.

    The class is not final, so that only `inline` methods can be inlined. That keeps views out of
    the frames of `store`, which recurses once per dimension.
    """

    cdef th_view *view  # the result
    cdef int requested  # its dtype, or INFERRED
    cdef th_dtype inferred  # when inferring, the dtype that holds every leaf so far
    cdef object overflow  # when inferring, a number that only a later leaf's dtype could hold
    cdef str op

    cdef inline object normalize(self, item):
        """A sequence, a Python number, or a tensor for anything that carries its own dtype."""
        return item if is_plain_sequence(item) or is_number(item) else self.normalize_object(item)

    cdef object normalize_object(self, item):
        if isinstance(item, Tensor):
            if self.op is ASSIGNMENT and is_tracked(item) and pyth.is_grad_enabled():
                raise TypeError("index: a list would lose its tensors' gradients; stack() them")
            return as_scalar(item, self.op)
        if self.op is ASSIGNMENT:
            refuse_requires_grad(item, self.op)
        given, item = item, unwrap(item, self.op, self.requested)
        if isinstance(item, Tensor):
            is_scalar = hasattr(given, "requires_grad") and item.numel() == 1  # a tensor, too
            return as_scalar(item, self.op) if is_scalar else item
        if is_number(item):
            return item
        if is_buffer(item):
            return read_buffer(item, self.requested, self.op)
        return item if is_sequence(item) else plain_scalar(item, self.op)

    cdef int infer_shape(self, data) except -1:
        """Take the shape and a first dtype from the first item at each depth."""
        cdef th_view *view = self.view
        cdef th_view inner
        cdef int d
        view.rank = 0
        self.inferred = default_dtype()
        data = self.normalize(data)
        while is_nested(data):
            if view.rank == th.TH_MAX_RANK:
                raise ValueError(
                    f"{self.op}: the data contains itself, or has over {view.rank} dimensions"
                )
            view.dim[view.rank].size = len(data)
            view.rank += 1
            if view.dim[view.rank - 1].size == 0:
                return 0
            data = self.normalize(data[0])

        if is_number(data):
            self.inferred = dtype_of_number(data)
            return 0
        read(data, &inner)
        check(th.th_check_rank(view.rank + inner.rank), self.op)
        for d in range(inner.rank):
            view.dim[view.rank + d].size = inner.dim[d].size
        view.rank += inner.rank
        self.inferred = inner.dtype
        return 0

    cdef int raise_ragged(self, int depth, found) except -1:
        expected = sizes_of(self.view)[depth:]
        raise ValueError(
            f"{self.op}: the data is ragged: at depth {depth}, "
            f"expected {f'shape {expected}' if expected else 'a number'} but found {found}"
        )

    cdef int store(self, data, int depth, Py_ssize_t offset) except -1:
        data = self.normalize(data)
        if not is_nested(data):
            return self.store_leaf(data, depth, offset)
        cdef Py_ssize_t i, length = len(data)
        if depth == self.view.rank or length != self.view.dim[depth].size:
            self.raise_ragged(depth, f"a sequence of {length}")
        PyErr_CheckSignals()
        cdef long stride = self.view.dim[depth].stride
        for i in range(length):
            item = data[i]
            if is_number(item) and depth + 1 == self.view.rank:
                self.store_number(item, offset + i)
            else:
                self.store(item, depth + 1, offset + i * stride)
        return 0

    cdef inline int store_number(self, number, Py_ssize_t offset) except -1:
        cdef th_dtype dtype = self.view.dtype
        cdef char *address = self.view.storage.data + offset * th.th_item_size(dtype)
        if self.requested != INFERRED:
            return store_element(dtype, address, number, self.op)
        if dtype_of_number(number) != self.inferred:
            self.inferred = th.th_promote(self.inferred, dtype_of_number(number))
        if self.inferred == dtype and not store_if_fits(dtype, address, number):
            if self.overflow is None:
                self.overflow = number
        return 0

    cdef int store_leaf(self, leaf, int depth, Py_ssize_t offset) except -1:
        if not is_number(leaf):
            return self.store_tensor(leaf, depth, offset)
        if depth != self.view.rank:
            self.raise_ragged(depth, "a number")
        return self.store_number(leaf, offset)

    cdef int store_tensor(self, Tensor leaf, int depth, Py_ssize_t offset) except -1:
        cdef th_view src, dst
        if self.requested != INFERRED and th.th_is_complex(leaf.ref.dtype) and leaf.ndim:
            check_cast(leaf.ref.dtype, self.view.dtype)
        th.th_view_copy(&dst, self.view)
        for _ in range(depth):
            th.th_view_select(&dst, 0, 0)
        dst.offset = offset
        read(leaf, &src)
        if not th.th_view_same_shape(&src, &dst):
            self.raise_ragged(depth, f"shape {sizes_of(&src)}")
        self.inferred = th.th_promote(self.inferred, src.dtype)
        if src.rank == 0 and self.requested != INFERRED:
            return self.store_number(only_element(&src, self.op), offset)
        return move_view(&dst, &src, False, self.op)


cdef Tensor from_nested(data, int requested, str op):
    cdef th_view view
    cdef NestedReader reader = NestedReader.__new__(NestedReader)
    reader.view, reader.requested, reader.op = &view, requested, op
    reader.infer_shape(data)
    check(th.th_view_pack(&view), op)
    while True:
        view.dtype = reader.inferred if requested == INFERRED else <th_dtype>requested
        result = reader.overflow = None
        result = allocate(&view, op)
        reader.store(data, 0, 0)
        if requested != INFERRED or reader.inferred == view.dtype:
            break
    if reader.overflow is not None:
        raise overflow_error(view.dtype, reader.overflow, op)
    return result


cdef Tensor copy_of(data, int requested, memory_format, str op):
    """`data` has been unwrapped, here and below."""
    cdef Tensor source
    if isinstance(data, Tensor):
        source = data
    elif is_buffer(data):
        source = read_buffer(data, requested, op)
    else:
        return from_nested(data, requested, op)
    cdef th_dtype dtype = source.ref.dtype if requested == INFERRED else <th_dtype>requested
    return converted(source, dtype, memory_format, op)


cdef Tensor copy_on_device(th.th_device *device, data, int requested, str op):
    cdef Tensor source = data if isinstance(data, Tensor) else try_share(data, INFERRED, op)
    if source is None:
        source = copy_of(data, requested, preserve_format, op)
        if device == NULL:
            return source
    cdef th_dtype dtype = source.ref.dtype if requested == INFERRED else <th_dtype>requested
    return moved(source, dtype, device, preserve_format, False, op)


cdef inline int requested_dtype(dtype, str op) except -2:
    return INFERRED if dtype is None else <int>as_dtype(dtype, op)


@factory("names")
def tensor(data: Any, *, dtype: DTypeLike | None = None, **options: Any) -> Tensor:
    """Return a new tensor that holds a copy of `data`.

    `data` is a number, nested sequences, a tensor, a buffer, or any library's array. Without a
    `dtype`, bools give bool, ints int64, floats float32 and complex numbers complex64, and arrays
    keep their own dtype.
    """
    cdef th_view view
    cdef int requested = requested_dtype(dtype, "tensor")
    source = data if type(data) is list else unwrap(data, "tensor", requested)
    if not options:
        result = copy_of(source, requested, preserve_format, "tensor")
        if source is not data:
            sync_after_read(data, source, "tensor")
        return result
    opts = parse_options("tensor", dict(options, dtype=dtype))
    if isinstance(source, Tensor):
        opts.follow(source)
    result = copy_on_device(opts.device, source, opts.wanted, "tensor")
    sync_after_read(data, source, "tensor")
    read(result, &view)
    names = opts.checked_names_of(&view)
    return opts.label(result.pin_memory() if opts.pin_memory else result, names)


cdef Tensor try_share(data, int requested, str op):
    """A tensor on the memory of a tensor or NumPy array of the requested dtype, or else None."""
    cdef Tensor found = None
    if isinstance(data, Tensor):
        found = data
    elif is_ndarray(data):
        found = share_if_possible(data, op)
    if found is not None and requested in (INFERRED, found.ref.dtype):
        return found
    return None


@operation
def as_tensor(
    data: Any, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Like `pyth.tensor`, but a tensor or any library's array is shared if it can be.

    Sharing a read-only array gives a read-only tensor.
    """
    op = "as_tensor"
    cdef int requested = requested_dtype(dtype, op)
    cdef th.th_device *target_device = NULL if device is None else as_device(device, op)
    source = unwrap(data, op, requested)
    found = try_share(source, requested, op)
    if found is not None and (device is None or device_of(found) == target_device):
        return found
    if device is None:
        found = copy_of(source, requested, preserve_format, op)
    else:
        found = copy_on_device(target_device, source, requested, op)
    sync_after_read(data, source, op)
    return found


def build_tensor(data, dtype, bint is_assigned=False):
    """For the tensor classes' constructors, and assignment. Nothing else refers to the result."""
    cdef th_dtype type_num = as_dtype(dtype, "Tensor")
    cdef th_view view
    op = ASSIGNMENT if is_assigned else f"{dtype._legacy_name}Tensor"
    if is_assigned and type(data) is not list:
        refuse_requires_grad(data, op)
    if type(data) is UntypedStorage and not is_assigned:
        data = data._as_typed(dtype)
    if isinstance(data, Storage):
        read_storage(data, &view)
    elif isinstance(data, Tensor):
        read(data, &view)
    else:
        data = unwrap_to_read(data, op, type_num)
        if not PySequence_Check(data) and not PyObject_CheckBuffer(data):
            raise TypeError(f"{op}: expected sizes, a sequence, storage or array, got {data!r:.80}")
        found = try_share(data, type_num, op)
        return copy_of(data, type_num, contiguous_format, op) if found is None else found
    if view.dtype != type_num:
        raise TypeError(f"{op}: cannot share {dtype_object(view.dtype)} memory; cast it with to()")
    return wrap(&view, op)


def build_storage(data, dtype):
    op = f"{dtype._legacy_name}Storage"
    cdef th_dtype type_num = as_dtype(dtype, op)
    data = unwrap_to_read(data, op, type_num)
    if not PySequence_Check(data) and not PyObject_CheckBuffer(data):
        raise TypeError(f"{op}: expected a size, a sequence or an array, got {data!r:.80}")
    values = copy_of(data, type_num, contiguous_format, op)
    if values.ndim != 1:
        raise ValueError(f"{op}: expected 1-D data, got shape {tuple(values.shape)}")
    return values.storage()


set_tensor_builder(build_tensor)
set_storage_builder(build_storage)
