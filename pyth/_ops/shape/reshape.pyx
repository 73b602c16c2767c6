"""`view`, `reshape` and `flatten`."""

from cpython.object cimport PyObject

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype, dtype as DType, dtype_object
from pyth._core.engine cimport th_view
from pyth._core.fast_paths cimport (
    PyObject_Vectorcall, PyVectorcall_NARGS, fast_path, read_plain_sizes
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_long, read_sizes, shape_argument, sizes_of, strides_of, wrap_dim
from pyth._core.tensor cimport Tensor, allocate_on, device_of, is_tensor, read, wrap
from pyth._core.writing cimport copy_paired

from pyth._core.declare import method, operation


cdef Tensor reinterpret(Tensor tensor, th.th_dtype dtype):
    cdef th_view view
    cdef int d
    read(tensor, &view)
    check(th.th_view_check_bounds(&view), "view")
    if dtype == view.dtype:
        return wrap(&view, "view")

    cdef long old = th.th_item_size(view.dtype), new = th.th_item_size(dtype)
    prefix = f"view: cannot view {dtype_object(view.dtype)} as {dtype_object(dtype)}"
    if old != new:
        if view.rank == 0 or view.dim[view.rank - 1].stride != 1:
            raise ValueError(f"{prefix}: the last stride must be 1, got {strides_of(&view)}")
        view.offset = rescale(view.offset, old, new, prefix, "the offset")
        for d in range(view.rank - 1):
            view.dim[d].stride = rescale(view.dim[d].stride, old, new, prefix, "a stride")
        d = view.rank - 1
        view.dim[d].size = rescale(view.dim[d].size, old, new, prefix, "the last size")

    # The host's kernels take misaligned elements, which many safetensors files have.
    if device_of(tensor) != NULL and <size_t>view.storage.data % th.th_item_size(dtype):
        raise ValueError(f"{prefix}: the memory is not aligned to {new} bytes; clone it first")
    return wrap_as(&view, dtype, "view")


cdef Tensor wrap_as(th_view *view, th.th_dtype dtype, str op):
    """A tensor of another dtype on the same memory. The view's geometry is in its elements."""
    cdef th.th_storage *window
    cdef th.th_dtype old = view.dtype
    view.dtype = dtype
    if view.storage == NULL:
        return wrap(view, op)
    cdef long size = view.storage.size * th.th_item_size(old) // th.th_item_size(dtype)
    check(th.th_storage_window(&window, dtype, view.storage, old, 0, size), op)
    view.storage = window
    try:
        return wrap(view, op)
    finally:
        th.th_storage_release(window)


cdef long rescale(count, long old, long new, str prefix, str name) except -1:
    if count * old % new != 0:
        raise ValueError(f"{prefix}: {name}, {count}, is not a multiple of {new // old}")
    return count * old // new


cdef Tensor view_or_copy(Tensor tensor, th_view *shape, bint may_copy, str op):
    cdef th_view source
    read(tensor, &source)
    check(th.th_shape_infer(shape, th.th_view_count(&source)), op)
    if th.th_view_reshape(shape, &source):
        return wrap(shape, op)
    if not may_copy:
        raise ValueError(
            f"{op}: shape {sizes_of(&source)} with strides {strides_of(&source)} cannot be viewed "
            f"as {sizes_of(shape)}; use reshape(), which copies if it must"
        )
    check(th.th_view_pack(shape), op)
    result = allocate_on(shape, th.th_view_device(&source), op)
    copy_paired(shape, &source, op)
    return result


cdef inline Tensor reshape_to(Tensor tensor, sizes, bint may_copy, str op):
    cdef th_view target
    read_sizes(&target, sizes, op)
    return view_or_copy(tensor, &target, may_copy, op)


@method(fast_path=fast_path(view_fast_path))
def view(
    Tensor self not None,
    *shape: Shape | dtype,
    size: Shape | None = None,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """Return a view of another shape, in which one size may be -1. Never copies.

    Given a dtype, it reads the same bytes as that dtype, scaling the last dimension to fit. The
    storage cannot be resized while such a view lives.
    """
    if dtype is not None:
        if shape or size is not None:
            raise TypeError(f"view: got both a shape, {shape or size}, and a dtype, {dtype}")
        return reinterpret(self, as_dtype(dtype, "view"))
    if len(shape) == 1 and type(shape[0]) is DType and size is None:
        return reinterpret(self, as_dtype(shape[0], "view"))
    return reshape_to(self, shape_argument(shape, size, "view"), False, "view")


@method
def view_as(Tensor self not None, Tensor other not None) -> Tensor:
    """Return a view with the shape of `other`."""
    return reshape_to(self, other.shape, False, "view_as")


@operation(method=True, fast_path=fast_path(reshape_fast_path))
def reshape(Tensor input not None, *size: Shape, shape: Shape | None = None) -> Tensor:
    """Return the elements in another shape, in which one size may be -1: a view if one exists."""
    return reshape_to(input, shape_argument(size, shape, "reshape"), True, "reshape")


cdef inline object try_plain_sizes(
    function, PyObject **arguments, size_t nargsf, PyObject *keywords, bint may_copy
):
    cdef th_view target
    cdef Py_ssize_t count = PyVectorcall_NARGS(nargsf)
    if keywords == NULL and count > 1 and is_tensor(arguments[0]):
        if read_plain_sizes(&target, arguments + 1, count - 1):
            op = "reshape" if may_copy else "view"
            return view_or_copy(<Tensor>arguments[0], &target, may_copy, op)
    return PyObject_Vectorcall(function, arguments, nargsf, keywords)


cdef object view_fast_path(function, PyObject **arguments, size_t nargsf, PyObject *keywords):
    return try_plain_sizes(function, arguments, nargsf, keywords, False)


cdef object reshape_fast_path(function, PyObject **arguments, size_t nargsf, PyObject *keywords):
    return try_plain_sizes(function, arguments, nargsf, keywords, True)


@method
def reshape_as(Tensor self not None, Tensor other not None) -> Tensor:
    """Return the elements in the shape of `other`."""
    return reshape_to(self, other.shape, True, "reshape_as")


@operation(method=True)
def flatten(Tensor input not None, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Flatten the dimensions from `start_dim` to `end_dim` into one: a view if one exists."""
    cdef th_view target
    cdef long first = as_long(start_dim, "flatten", "start_dim")
    cdef long last = as_long(end_dim, "flatten", "end_dim")
    read(input, &target)
    first, last = wrap_dim(first, target.rank, "flatten"), wrap_dim(last, target.rank, "flatten")
    if first > last:
        raise ValueError(f"flatten: start_dim {start_dim} comes after end_dim {end_dim}")
    if target.rank == 0:
        check(th.th_view_unsqueeze(&target, 0), "flatten")
    elif first == last:
        return input
    for _ in range(last - first):
        target.dim[first].size *= target.dim[first + 1].size
        th.th_view_select(&target, first + 1, 0)
    return view_or_copy(input, &target, True, "flatten")


@operation
def view_as_real(Tensor input not None) -> Tensor:
    """Return a real view of a complex tensor, whose new last dimension has the two parts."""
    cdef th_view view
    cdef int d
    read(input, &view)
    if not th.th_is_complex(view.dtype):
        raise TypeError(f"view_as_real: expected a complex tensor, got {input.dtype}")
    check(th.th_view_check_bounds(&view), "view_as_real")
    check(th.th_check_rank(view.rank + 1), "view_as_real")
    view.offset *= 2
    for d in range(view.rank):
        view.dim[d].stride *= 2
    view.dim[view.rank] = th.th_dim(2, 1)
    view.rank += 1
    return wrap_as(&view, th.th_to_real(view.dtype), "view_as_real")


@operation
def view_as_complex(Tensor input not None) -> Tensor:
    """Return a complex view of a real tensor, whose last dimension has the two parts."""
    cdef th_view view
    cdef int d
    read(input, &view)
    if view.dtype != th.TH_Float and view.dtype != th.TH_Double:
        raise TypeError(f"view_as_complex: expected float32 or float64, got {input.dtype}")
    check(th.th_view_check_bounds(&view), "view_as_complex")
    cdef bint has_elements = th.th_view_count(&view) > 0
    cdef int last = view.rank - 1
    if last < 0 or view.dim[last].size != 2 or (has_elements and view.dim[last].stride != 1):
        raise ValueError(
            "view_as_complex: the last dimension must have size 2 and stride 1, "
            f"got shape {sizes_of(&view)} with strides {strides_of(&view)}"
        )
    cdef long odd = view.offset
    for d in range(last):
        odd |= view.dim[d].stride if view.dim[d].size > 1 else 0
    if has_elements and odd & 1:
        raise ValueError(
            "view_as_complex: the offset and the other strides must be even, "
            f"got offset {view.offset} and strides {strides_of(&view)}; clone it first"
        )
    view.offset //= 2
    view.rank = last
    for d in range(last):
        view.dim[d].stride //= 2
    return wrap_as(&view, th.th_to_complex(view.dtype), "view_as_complex")
