"""Advanced indexing: keys that hold lists, arrays, index tensors or masks."""

from cpython.buffer cimport PyObject_CheckBuffer
from cpython.exc cimport PyErr_WarnEx
from cpython.sequence cimport PySequence_Check

from pyth._core cimport engine as th
from pyth._core.buffers cimport is_ndarray, read_buffer
from pyth._core.dtypes cimport dtype_of
from pyth._core.elements cimport only_element, store_element
from pyth._core.indexing cimport apply_key, is_plain_key, plain_item
from pyth._core.runtime cimport check, run
from pyth._core.tensor cimport Tensor, allocate, assign, read, set_key_handlers, wrap

from pyth._core.construction import tensor as tensor_of

cdef object EVERYTHING = slice(None)
# PyTorch reads a list as a whole key only if it is shorter than this.
cdef Py_ssize_t LONG_LIST = 32


cdef inline bint is_mask(Tensor index) noexcept:
    return index.ref.dtype == th.TH_Bool or index.ref.dtype == th.TH_Byte


cdef inline bint is_sequence(item) noexcept:
    return PySequence_Check(item) and not isinstance(item, (str, bytes))


cdef Tensor index_from_array(array):
    if array.dtype.kind not in "biu" and array.size:
        raise IndexError(f"index: an array must hold integers or bools, got {array.dtype}")
    if array.dtype.kind == "u" and array.itemsize == 8 and array.size and array.max() >> 63:
        raise IndexError(f"index: {array.max()} is out of range")
    return read_buffer(array, th.TH_Long, "index")


cdef Tensor index_from_data(data):
    cdef Tensor index
    if is_ndarray(data):
        index = index_from_array(data)
    elif type(data) is bool or is_sequence(data) or PyObject_CheckBuffer(data):
        try:
            index = tensor_of(data)
        except (OverflowError, TypeError) as error:
            raise IndexError(f"index: expected 64-bit ints or bools ({error})") from None
    else:
        index = None
    # An empty list has no type of its own.
    if index is not None and th.th_is_floating(index.ref.dtype):
        index = None if index.numel() else index.long()
    if index is None:
        raise IndexError(
            f"index: expected ints, slices, ..., None, or ints or bools in bulk, got {data!r:.80}"
        )
    return index


cdef object read_item(item):
    """A plain item, or a tensor of positions or flags."""
    cdef th_view view
    if not isinstance(item, Tensor):
        if not is_ndarray(item):
            item = plain_item(item)
            if type(item) is not tuple and is_plain_key(item):
                return item
        item = index_from_data(item)
    read(item, &view)
    if th.th_is_floating(view.dtype):
        raise IndexError(f"index: a tensor must hold integers or bools, got {dtype_of(view.dtype)}")
    return only_element(&view, "index") if view.rank == 0 and not is_mask(item) else item


cdef bint stands_for_tuple(key) except -1:
    if type(key) is not list or len(<list>key) >= LONG_LIST:
        return False
    for item in <list>key:
        if item is None or item is Ellipsis or type(item) is slice or is_sequence(item):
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
    if isinstance(key, tuple) or stands_for_tuple(key):
        return tuple([read_item(item) for item in tuple(key)])
    return (read_item(key),)


cdef int dims_covered(item) except -1:
    cdef th_view view
    if not isinstance(item, Tensor):
        return item is not None and item is not Ellipsis
    read(item, &view)
    return view.rank if is_mask(item) else 1


cdef tuple basic_part(tuple items):
    """The key that applies all but the tensors, and leaves whole the dimensions that they cover."""
    cdef list basic = []
    for item in items:
        basic += [EVERYTHING] * dims_covered(item) if isinstance(item, Tensor) else [item]
    return tuple(basic)


cdef int select(
    th_selection *selection, th_view *view, tuple items, tuple basic, bint writing
) except -1:
    """Apply a key's basic part to a view, and then select from it by the key's tensors."""
    cdef th_index indices[th.TH_MAX_RANK]
    cdef int count = 0, dim = 0, shown_dim = 0, width, skipped = view.rank
    apply_key(view, basic)
    for item in basic:
        skipped -= dims_covered(item)
    for item in items:
        width = skipped if item is Ellipsis else dims_covered(item)
        if isinstance(item, Tensor):
            if count == th.TH_MAX_RANK:
                raise IndexError(f"index: a key holds at most {count} index tensors and masks")
            indices[count] = th_index((<Tensor>item).ref, is_mask(item), dim, shown_dim)
            count += 1
        dim += 1 if item is None else 0 if type(item) is int else width
        shown_dim += width
    if skipped < 0 or dim > view.rank:
        raise IndexError("index: a mask changed its shape while the key was read")
    return check(th_select(selection, view, indices, count, writing), "index")


def read_picked(Tensor tensor not None, key):
    cdef th_view view, dst
    cdef th_selection selection
    cdef th_plan plan
    cdef tuple items = read_key(key)
    if is_plain_key(items):
        read(tensor, &view)
        apply_key(&view, items)
        return wrap(&view, "index")

    basic = basic_part(items)
    read(tensor, &view)
    select(&selection, &view, items, basic, False)
    try:
        th.th_view_copy(&dst, &selection.shape)
        check(th.th_view_pack_in_order(&dst), "index")
        result = allocate(&dst, "index")
        run(th_plan_take(&plan, &dst, &selection), &plan, "index")
    finally:
        th_selection_free(&selection)
    return result


def write_picked(Tensor tensor not None, key, value):
    cdef th_view view, src
    cdef th_selection selection
    cdef th_plan plan
    cdef th.th_element element
    cdef th_storage number = th_storage_over(&element, 1)
    cdef tuple items = read_key(key)
    if is_plain_key(items):
        assign(tensor, items, value, "index")
        return

    if not isinstance(value, Tensor):
        th.th_view_init(&src, tensor.ref.dtype, &number)
        store_element(src.dtype, &element, value, "index")
    basic = basic_part(items)
    if isinstance(value, Tensor):
        read(value, &src)
    read(tensor, &view)
    select(&selection, &view, items, basic, True)
    try:
        while src.rank > selection.shape.rank and src.dim[0].size == 1:
            th.th_view_select(&src, 0, 0)
        run(th_plan_put(&plan, &selection, &src), &plan, "index")
    finally:
        th_selection_free(&selection)


set_key_handlers(read_picked, write_picked)
