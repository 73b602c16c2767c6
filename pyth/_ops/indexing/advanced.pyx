"""Advanced indexing: lists, arrays, tensors or negative steps in `t[...]`, and `index_put`."""

from cpython.buffer cimport PyObject_CheckBuffer
from cpython.exc cimport PyErr_WarnEx
from cpython.sequence cimport PySequence_Check

from pyth._core cimport engine as th
from pyth._core.arguments cimport is_integral
from pyth._core.basic_indexing cimport apply_key, is_plain_key, plain_item
from pyth._core.elements cimport check_cast, is_array, only_element, plain_scalar, store_element
from pyth._core.operands cimport converted
from pyth._core.runtime cimport check, run
from pyth._core.tensor cimport (
    Tensor, allocate, allocate_on, assign, device_of, read, read_item, set_indexers, wrap,
    write_item
)
from pyth._interop.buffers cimport is_ndarray, read_buffer
from pyth._interop.foreign_arrays cimport (
    array_argument, refuse_requires_grad, tensor_argument, unwrap_to_read
)

import pyth
from pyth._core.declare import operation


cdef extern from "ops/index/fast_paths.h" nogil:
    ctypedef struct th_row_list:
        pass

    bint th_try_list_rows(th_row_list *, th_view *result, const th_view *base, const th_view *index)
    void th_take_listed_rows(const th_view *result, const th_view *base, const th_row_list *)

cdef object FULL_SLICE = slice(None)
# PyTorch treats a list as a tuple of indices only if it is shorter than this.
cdef Py_ssize_t MAX_LIST_AS_TUPLE = 32


cdef inline bint is_mask(Tensor index) noexcept:
    return index.ref.dtype == th.TH_Bool or index.ref.dtype == th.TH_Byte


cdef inline bint is_sequence(item) noexcept:
    return PySequence_Check(item) and not isinstance(item, (str, bytes))


cdef Tensor index_from_array(array):
    if array.dtype.kind not in "biu" and array.size:
        raise IndexError(f"index: an index array must hold integers or bools, got {array.dtype}")
    if array.dtype.kind == "u" and array.itemsize == 8 and array.size and int(array.max()) >> 63:
        raise IndexError(f"index: index {array.max()} is out of bounds")
    return read_buffer(array, th.TH_Long, "index")


cdef Tensor index_from_data(data):
    cdef Tensor index
    if is_ndarray(data):
        index = index_from_array(data)
    elif type(data) is bool or is_sequence(data) or PyObject_CheckBuffer(data):
        try:
            index = pyth.tensor(data)
        except (OverflowError, TypeError) as error:
            raise IndexError(f"index: expected 64-bit ints or bools ({error})") from None
    else:
        index = None
    # An empty list has no dtype of its own.
    if index is not None and not is_integral(index.ref.dtype):
        index = None if index.numel() else index.long()
    if index is None:
        raise IndexError(
            "index: only integers, slices, ellipsis (...), None, and integer or bool arrays "
            f"are valid indices, got {data!r:.80}"
        )
    return index


cdef int check_uint8_index(Tensor index, str op) except -1:
    """uint8 is a mask to PyTorch and indices to NumPy. Above 1, the second is likely meant."""
    if index.ref.dtype == th.TH_Byte and index.numel() and index.max().item() > 1:
        raise IndexError(
            f"{op}: uint8 is read as a mask, but this holds {index.max().item()}; "
            "convert it to int64 for indices, or to bool for a mask"
        )
    return 0


cdef object read_key_item(item):
    """A basic index, an index tensor or a mask."""
    cdef th_view view
    if is_plain_key(item) and type(item) is not tuple:
        return item
    if type(item) is slice:
        return plain_item(item)
    if not isinstance(item, Tensor):
        item = unwrap_to_read(item, "index")
        if not isinstance(item, Tensor):
            if not is_ndarray(item):
                item = plain_item(item)
                if type(item) is not tuple and is_plain_key(item):
                    return item
            item = index_from_data(item)
        check_uint8_index(item, "index")
    read(item, &view)
    if not is_integral(view.dtype):
        raise IndexError(f"index: an index tensor must hold integers or bools, got {item.dtype}")
    return only_element(&view, "index") if view.rank == 0 and not is_mask(item) else item


cdef inline bint has_dimensions(item) except -1:
    if type(item) is int or type(item) is bool:
        return False
    return is_sequence(item) or (is_array(item) and getattr(item, "ndim", 1) != 0)


cdef bint treat_as_tuple(key) except -1:
    if type(key) is not list or len(<list>key) >= MAX_LIST_AS_TUPLE:
        return False
    for item in <list>key:
        if item is None or item is Ellipsis or type(item) is slice or has_dimensions(item):
            PyErr_WarnEx(
                UserWarning,
                b"index: this list is read as a tuple, an item for each dimension. "
                b"Write t[tuple(key)] for that, or t[key, ...] for one index",
                1,
            )
            return True
    return False


cdef tuple read_key(key):
    """The items of a key, after which using it runs no Python code."""
    if isinstance(key, tuple) or treat_as_tuple(key):
        return tuple([read_key_item(item) for item in tuple(key)])
    return (read_key_item(key),)


cdef int dims_consumed(item) except -1:
    cdef th_view view
    if not isinstance(item, Tensor):
        return item is not None and item is not Ellipsis
    read(item, &view)
    return view.rank if is_mask(item) else 1


cdef tuple basic_part(tuple items):
    """The key with a full slice for each dimension that a tensor indexes."""
    cdef list basic = []
    for item in items:
        basic += [FULL_SLICE] * dims_consumed(item) if isinstance(item, Tensor) else [item]
    return tuple(basic)


cdef inline bint is_reversed(item) noexcept:
    """For an item that `read_key` gave, whose only slices that are not plain are these."""
    return type(item) is slice and not is_plain_key(item)


cdef inline bint has_tensors(tuple items) noexcept:
    for item in items:
        if isinstance(item, Tensor):
            return True
    return False


cdef list reversed_dims(Tensor tensor, tuple items):
    """The result's dimensions that have a negative step, counted from its end, or None."""
    cdef th_view view
    cdef int kept = 0, first = -1, previous = 0, inserted = 0, dim
    for item in items:
        if is_reversed(item):
            break
    else:
        return None
    read(tensor, &view)
    cdef int unnamed = view.rank
    for item in items:
        unnamed -= dims_consumed(item)
    unnamed = max(unnamed, 0)
    cdef list found = []
    for item in items:
        if isinstance(item, Tensor):
            read(item, &view)
            inserted = max(inserted, 1 if is_mask(item) else view.rank)
            # The dimensions of the indices go first, unless those are adjacent.
            first, previous = kept if first < 0 else first if kept == previous else 0, kept
        elif item is Ellipsis:
            kept, unnamed = kept + unnamed, 0
        elif type(item) is not int:
            if is_reversed(item):
                found.append(kept)
            kept += 1
    return [dim - kept - unnamed - (inserted if dim < first else 0) for dim in found]


cdef int copy_reversed(const th_view *dst, const th_view *src, list dims) except -1:
    cdef th_plan plan
    cdef bint flipped[th.TH_MAX_RANK]
    cdef int d
    for d in range(dst.rank):
        flipped[d] = False
    for d in dims:
        if dst.rank + d >= 0:  # as it is, unless the tensor has changed since the key was read
            flipped[dst.rank + d] = True
    return run(th.th_plan_flip(&plan, dst, src, flipped), &plan, "index")


cdef bint try_assign_reversed(Tensor tensor, tuple items, Tensor value, list dims) except -1:
    """Without a temporary, for a basic key and a source that is like the destination."""
    cdef th_view dst, src
    if has_tensors(items) or value.ref.dtype != tensor.ref.dtype:
        return False
    read(tensor, &dst)
    read(value, &src)
    apply_key(&dst, items)
    check(th.th_view_check_bounds(&dst), "index")
    check(th.th_view_check_bounds(&src), "index")
    if device_of(value) != device_of(tensor) or not th.th_view_same_shape(&dst, &src):
        return False
    if th.th_views_may_overlap(&dst, &src):
        return False
    copy_reversed(&dst, &src, dims)
    return True


cdef inline th_index make_index(Tensor index, int dim, int shown_dim) noexcept:
    cdef th_index_kind kind = TH_MASK if is_mask(index) else TH_DIM_INDICES
    return th_index(kind, TH_WRAP_NEGATIVE, NULL, index.ref, dim, shown_dim)


cdef int select(
    th_selection *selection, th_view *view, tuple items, tuple basic, th_access_mode access
) except -1:
    """Apply a key's basic part to a view, and then select from it by the key's tensors."""
    cdef th_index indices[th.TH_MAX_RANK]
    cdef int count = 0, dim = 0, shown_dim = 0, consumed, skipped = view.rank
    apply_key(view, basic)
    for item in basic:
        skipped -= dims_consumed(item)
    for item in items:
        consumed = skipped if item is Ellipsis else dims_consumed(item)
        if isinstance(item, Tensor):
            if count == th.TH_MAX_RANK:
                raise IndexError(f"index: too many indices: at most {count} tensors and masks")
            indices[count] = make_index(item, dim, shown_dim)
            count += 1
        dim += 1 if item is None else 0 if type(item) is int else consumed
        shown_dim += consumed
    if skipped < 0 or dim > view.rank:
        raise IndexError("index: a mask changed its shape while the key was read")
    return check(th_select(selection, view, indices, count, access), "index")


def read_advanced(Tensor tensor not None, key):
    cdef th_view view, dst, index
    cdef th_selection selection
    cdef th_plan plan
    cdef th_indexing_job job
    cdef th_row_list rows
    if isinstance(key, Tensor):
        read(key, &index)
        read(tensor, &view)
        if th_try_list_rows(&rows, &dst, &view, &index):
            result = allocate(&dst, "index")
            th_take_listed_rows(&dst, &view, &rows)
            return result

    cdef tuple items = read_key(key)
    cdef list flipped = reversed_dims(tensor, items)
    if not has_tensors(items):
        read(tensor, &view)
        apply_key(&view, items)
        if flipped is None:
            return wrap(&view, "index")
        check(th.th_view_check_bounds(&view), "index")
        th.th_view_copy(&dst, &view)
        check(th.th_view_pack_in_order(&dst), "index")
        result = allocate_on(&dst, device_of(tensor), "index")
        copy_reversed(&dst, &view, flipped)
        return result

    basic = basic_part(items)
    read(tensor, &view)
    select(&selection, &view, items, basic, TH_FOR_NEW_RESULT)
    try:
        th.th_view_copy(&dst, &selection.shape)
        check(th.th_view_pack_in_order(&dst), "index")
        result = allocate(&dst, "index")
        run(th_plan_take(&plan, &job, &dst, &selection), &plan, "index")
        check(selection.bounds_status, "index")
    finally:
        th_selection_free(&selection)
    return result if flipped is None else result.flip(flipped)


cdef int put(th_selection *selection, th_view *src, bint accumulate, str op) except -1:
    """Write to a selection, and free it."""
    cdef th_plan plan
    cdef th_indexing_job job
    cdef th_update_kind kind = TH_UPDATE_ADD if accumulate else TH_UPDATE_REPLACE
    cdef th_update update = th_update_of(kind, src.dtype)
    try:
        while src.rank > selection.shape.rank and src.dim[0].size == 1:
            th.th_view_select(src, 0, 0)
        return run(th_plan_put(&plan, &job, selection, src, update), &plan, op)
    finally:
        th_selection_free(selection)


def write_advanced(Tensor tensor not None, key, value, bint accumulate=False):
    """`accumulate` is for a tensor of zeros: a key with no index tensor assigns all the same."""
    cdef th_view view, src
    cdef th_selection selection
    cdef th.th_element element
    cdef th_storage number = th_storage_wrap(&element, 1)
    cdef tuple items = read_key(key)
    cdef list flipped = reversed_dims(tensor, items) if isinstance(value, Tensor) else None
    if flipped is not None:
        if try_assign_reversed(tensor, items, value, flipped):
            return
        value = value.flip([dim for dim in flipped if dim >= -value.ndim])
    if not has_tensors(items):
        assign(tensor, items, value, "index")
        return

    if isinstance(value, Tensor):
        check_cast((<Tensor>value).ref.dtype, tensor.ref.dtype)
    else:
        th.th_view_init(&src, tensor.ref.dtype, &number)
        store_element(src.dtype, &element, value, "index")
    basic = basic_part(items)
    if isinstance(value, Tensor):
        read(value, &src)
    read(tensor, &view)
    select(&selection, &view, items, basic, TH_FOR_WRITING)
    put(&selection, &src, accumulate, "index")


cdef int check_same_dtype(Tensor tensor, Tensor other, str name, str op) except -1:
    if other.ref.dtype != tensor.ref.dtype:
        raise TypeError(f"{op}: the tensor is {tensor.dtype}, but {name} is {other.dtype}")
    return 0


cdef object number_to_fill(value, str op):
    """The plain number that a number or a 0-dim tensor stands for."""
    if type(value) is float or type(value) is int:
        return value
    if not isinstance(value, Tensor):
        refuse_requires_grad(value, op)
    elif value.ndim != 0:
        raise ValueError(f"{op}: value must be a number or 0-dim, got shape {tuple(value.shape)}")
    return plain_scalar(value, op)


cdef object as_index_tensor(item, str op):
    if item is None or isinstance(item, Tensor):
        return item
    index = array_argument(item, "an index", op)
    check_uint8_index(index, op)
    return index


cdef Tensor put_by_indices(Tensor target, indices, source, bint accumulate, bint copy, str op):
    cdef th_view view, src
    cdef th_selection selection
    cdef th_index parsed[th.TH_MAX_RANK]
    cdef int count = 0, dim = 0
    if not isinstance(indices, (tuple, list)):
        raise TypeError(f"{op}: indices must be a tuple of tensors, got {type(indices).__name__}")
    cdef tuple items = tuple(indices)
    for item in items:
        if item is not None and not isinstance(item, Tensor):
            items = tuple([as_index_tensor(entry, op) for entry in items])
            break
    cdef Tensor values = tensor_argument(source, "values", op)
    check_same_dtype(target, values, "values", op)
    if copy:
        target = converted(target, target.ref.dtype, None, op)
    read(target, &view)
    for item in items:
        if dim > view.rank or count == th.TH_MAX_RANK:
            raise IndexError(f"{op}: too many indices for a tensor of {view.rank} dimensions")
        if item is None:
            dim += 1
            continue
        if not is_integral((<Tensor>item).ref.dtype):
            raise IndexError(f"{op}: an index tensor must hold integers or bools, got {item.dtype}")
        parsed[count] = make_index(item, dim, dim)
        count += 1
        dim += dims_consumed(item)
    if count == 0 or dim > view.rank:
        raise IndexError(f"{op}: {count} index tensors index {dim} of {view.rank} dimensions")
    read(values, &src)
    check(th_select(&selection, &view, parsed, count, TH_FOR_WRITING), op)
    put(&selection, &src, accumulate, op)
    return target


@operation(method=True)
def index_put(
    Tensor input not None,
    indices: Sequence[TensorLike | None],
    values: TensorLike,
    accumulate: bool = False,
) -> Tensor:
    """Out-of-place version of `Tensor.index_put_`."""
    return put_by_indices(input, indices, values, accumulate, True, "index_put")


@operation(method=True, mutates="input", variant_of=index_put)
def index_put_(
    Tensor input not None,
    indices: Sequence[TensorLike | None],
    values: TensorLike,
    accumulate: bool = False,
) -> Tensor:
    """Do `input[indices] = values`, where None stands for a whole dimension.

    With `accumulate` the values are added, in order, and so duplicate indices add up.
    """
    return put_by_indices(input, indices, values, accumulate, False, "index_put_")


@operation(name="__getitem__", module=None)
def getitem(Tensor input not None, key):
    return read_item(input, key)


@operation(name="__setitem__", module=None, mutates="input")
def setitem(Tensor input not None, key, value):
    write_item(input, key, value)


set_indexers(read_advanced, write_advanced, getitem, setitem)
