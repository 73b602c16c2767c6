"""`gather`, `scatter`, `take`, `index_select`, `index_add` and their relatives."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport read_dim
from pyth._core.elements cimport is_array, plain_scalar, store_element, store_scale
from pyth._core.engine cimport th_status, th_view
from pyth._core.operands cimport (
    ANY_DEVICE, Released, acquire_gil, check_output, converted, destination_on, release_gil,
    write_out
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport sizes_of, wrap_dim
from pyth._core.tensor cimport Tensor, check_on, device_of, read
from pyth._interop.foreign_arrays cimport array_argument, refuse_requires_grad, tensor_argument
from pyth._ops.indexing.advanced cimport (
    TH_DIM_INDICES, TH_FLAT_INDICES, TH_FOR_NEW_RESULT, TH_FOR_READING, TH_UPDATE_ADD,
    TH_UPDATE_MULTIPLY, TH_UPDATE_REPLACE, TH_WRAP_NEGATIVE, TH_ZERO_BASED, check_same_dtype,
    number_to_fill, th_access_mode, th_index, th_update, th_update_kind, th_update_of
)

from pyth._core.declare import inplace, operation
from pyth._core.options import contiguous_format


cdef extern from "ops/index/index_ops.h" nogil:
    th_status th_index_select(const th_view *dst, const th_view *src, th_index, th_access_mode)
    th_status th_index_update(const th_view *dst, th_index, const th_view *src, th_update)
    th_status th_index_fill(const th_view *dst, th_index, const void *value)
    th_status th_gather_elements(const th_view *dst, const th_view *src, th_index, th_access_mode)
    th_status th_scatter_elements(const th_view *dst, th_index, const th_view *src, th_update)
    th_status th_scatter_value(const th_view *dst, th_index, const void *value, th_update)


cdef object IN_PLACE = object()  # what the in-place variants pass as `out`


cdef int read_index(
    th_index *index, th_view *index_view, Tensor tensor, long dim, int rank, str op
) except -1:
    read(tensor, index_view)
    cdef bint holds_indices = th.th_is_integer(index_view.dtype) and index_view.dtype != th.TH_Byte
    if not holds_indices and th.th_view_count(index_view):
        raise TypeError(f"{op}: index must hold integers other than uint8, got {tensor.dtype}")
    index.kind, index.counting, index.view = TH_DIM_INDICES, TH_ZERO_BASED, index_view
    index.dim = index.shown_dim = wrap_dim(dim, rank, op)
    return 0


cdef int broadcast_across(th_view *src, th_view *indices, int dim, str op) except -1:
    """Broadcast both in every dimension but `dim`."""
    cdef int d
    cdef bint fits = src.rank == indices.rank
    for d in range(src.rank if fits else 0):
        if d != dim and 1 != src.dim[d].size != indices.dim[d].size != 1:
            fits = False
    if not fits:
        raise ValueError(
            f"{op}: shape {sizes_of(src)} and indices of shape {sizes_of(indices)} must have the "
            f"same number of dimensions, and broadcast except in dimension {dim}"
        )
    for d in range(src.rank):
        if d != dim and src.dim[d].size == 1:
            src.dim[d] = th.th_dim(indices.dim[d].size, 0)
        elif d != dim and indices.dim[d].size == 1:
            indices.dim[d] = th.th_dim(src.dim[d].size, 0)
    return 0


cdef Tensor read_by_index(Tensor input, dim, axis, given, IndexUnit unit, out, str op):
    cdef th_view dst, src, index_view
    cdef th_index index
    cdef Released gil
    cdef long d = read_dim(dim, axis, None, op)
    cdef Tensor indices = tensor_argument(given, "index", op)
    check_output(out, input.ref.dtype, op)
    read(input, &src)
    read_index(&index, &index_view, indices, d, src.rank, op)
    if unit == FLAT_ELEMENT:
        index.kind, index.counting = TH_FLAT_INDICES, TH_WRAP_NEGATIVE
    elif unit == BROADCAST_ELEMENT:
        broadcast_across(&src, &index_view, index.dim, op)
        if not th.th_exceeds_int64(index_view.dtype):  # whose largest values load as negative
            index.counting = TH_WRAP_NEGATIVE
        unit = ELEMENT
    th.th_view_copy(&dst, &src if unit == SLICE else &index_view)
    dst.dtype = src.dtype
    if unit == SLICE:
        dst.dim[index.dim].size = th.th_view_count(&index_view)
    check(th.th_view_pack(&dst), op)
    result = destination_on(device_of(input), &dst, out, (input, indices), op)
    cdef th_access_mode access = TH_FOR_READING if result is out else TH_FOR_NEW_RESULT
    check_on(indices, device_of(input), op)
    release_gil(&gil, th.th_view_count(&dst), op, ANY_DEVICE, &dst, &src, &index_view)
    if unit == ELEMENT:
        acquire_gil(&gil, th_gather_elements(&dst, &src, index, access), op)
    else:
        acquire_gil(&gil, th_index_select(&dst, &src, index, access), op)
    return write_out(result, out, op)


cdef Tensor update_by_index(
    Tensor target, long dim, Tensor indices, IndexUnit unit, source, th_update update, str op
):
    """`source` is a tensor, or a plain number."""
    cdef th_view dst, src, index_view
    cdef th_index index
    cdef th.th_element value
    cdef Released gil
    cdef th_status status
    cdef bint is_scalar = not isinstance(source, Tensor)
    if is_scalar:
        store_element(target.ref.dtype, &value, source, op)
    else:
        read(source, &src)
    read(target, &dst)
    read_index(&index, &index_view, indices, dim, dst.rank, op)
    cdef long count = th.th_view_count(&index_view)
    if unit == SLICE and dst.rank:
        count = max(count, th.th_view_count(&dst) // max(dst.dim[index.dim].size, 1) * count)
    check_on(indices, device_of(target), op)
    if is_scalar and count:  # the engine would allow it, for Torch7's sake
        check(th.th_view_check_bounds(&dst), op)
        check(th.th_check_no_internal_overlap(&dst), op)
    release_gil(&gil, count, op, ANY_DEVICE, &dst, &index_view, NULL if is_scalar else &src)
    if unit == ELEMENT and is_scalar:
        status = th_scatter_value(&dst, index, &value, update)
    elif unit == ELEMENT:
        status = th_scatter_elements(&dst, index, &src, update)
    elif is_scalar:
        index.counting = TH_WRAP_NEGATIVE
        status = th_index_fill(&dst, index, &value)
    else:
        status = th_index_update(&dst, index, &src, update)
    acquire_gil(&gil, status, op)
    return target


cdef Tensor index_update(
    Tensor input, dim, axis, index, IndexUnit unit, source, th_update_kind kind, alpha, out, str op
):
    cdef long d = read_dim(dim, axis, None, op)
    cdef th_update update = th_update_of(kind, input.ref.dtype)
    cdef Tensor indices = tensor_argument(index, "index", op)
    if alpha is not None:
        alpha = plain_scalar(alpha, op)
        if type(alpha) is not int and not th.th_is_inexact(input.ref.dtype) and alpha.real % 1:
            raise TypeError(f"{op}: alpha must be an integer for {input.dtype}, got {alpha}")
        store_scale(input.ref.dtype, &update.factor, alpha, op)
    if isinstance(source, Tensor):
        check_same_dtype(input, source, "the source", op)
    if out is IN_PLACE:
        return update_by_index(input, d, indices, unit, source, update, op)
    check_output(out, input.ref.dtype, op)
    memory_format = contiguous_format if unit == ELEMENT or isinstance(source, Tensor) else None
    input = converted(input, input.ref.dtype, memory_format, op)
    return write_out(update_by_index(input, d, indices, unit, source, update, op), out, op)


cdef object source_or_number(src, str op):
    if type(src) is float or type(src) is int:
        return src
    if is_array(src) and getattr(src, "ndim", 1) != 0:
        return array_argument(src, "the source", op)
    refuse_requires_grad(src, op)
    return plain_scalar(src, op)


cdef Tensor scatter_update(Tensor input, dim, axis, index, src, value, reduce, out, str op):
    cdef th_update_kind kind = TH_UPDATE_REPLACE
    if reduce is not None:
        if reduce not in ("add", "multiply"):
            raise ValueError(f"{op}: reduce must be 'add' or 'multiply', got {reduce!r:.80}")
        kind = TH_UPDATE_ADD if reduce == "add" else TH_UPDATE_MULTIPLY
    if (src is None) == (value is None):
        raise TypeError(f"{op}: expected exactly one of src and value")
    if src is None:
        source = plain_scalar(value, op)
    else:
        source = src if isinstance(src, Tensor) else source_or_number(src, op)
    return index_update(input, dim, axis, index, ELEMENT, source, kind, None, out, op)


cdef Tensor add_update(Tensor input, dim, axis, index, IndexUnit unit, source, alpha, out, str op):
    source = tensor_argument(source, "the source", op)
    return index_update(input, dim, axis, index, unit, source, TH_UPDATE_ADD, alpha, out, op)


cdef Tensor replace_slices(Tensor input, dim, axis, index, source, out, str op):
    return index_update(input, dim, axis, index, SLICE, source, TH_UPDATE_REPLACE, None, out, op)


@operation(method=True)
def index_select(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    *, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Return a copy of the slices along `dim` that the vector `index` lists."""
    return read_by_index(input, dim, axis, index, SLICE, out, "index_select")


@operation(method=True)
def gather(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    *, axis: int | None = None, sparse_grad: bool = False, out: Tensor | None = None,
) -> Tensor:
    """Return an element for each entry of `index`: for `dim` 1, `input[i, index[i, j]]` at (i, j).

    `index` has as many dimensions as `input`, and is no larger except in `dim`. `sparse_grad` has
    no effect.
    """
    return read_by_index(input, dim, axis, index, ELEMENT, out, "gather")


@operation(method=True)
def take(Tensor input not None, index: TensorLike, *, out: Tensor | None = None) -> Tensor:
    """Index the flattened tensor. The result has the shape of `index`, which may be negative."""
    return read_by_index(input, 0, None, index, FLAT_ELEMENT, out, "take")


@operation(method=True)
def take_along_dim(
    Tensor input not None, indices: TensorLike, dim: int | None = None,
    *, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """`gather`, where both tensors broadcast except in `dim`, and indices may be negative.

    Without `dim`, both are flattened.
    """
    op = "take_along_dim"
    if dim is None and axis is None:
        flat = tensor_argument(indices, "indices", op).flatten()
        return read_by_index(input, 0, None, flat, FLAT_ELEMENT, out, op)
    return read_by_index(input, dim, axis, indices, BROADCAST_ELEMENT, out, op)


@operation(method=True)
def scatter(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | Number | None = None,
    *, value: Number | None = None, reduce: str | None = None, axis: int | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Out-of-place version of `Tensor.scatter_`."""
    return scatter_update(input, dim, axis, index, src, value, reduce, out, "scatter")


@inplace(scatter)
def scatter_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | Number | None = None,
    *, value: Number | None = None, reduce: str | None = None, axis: int | None = None,
) -> Tensor:
    """Write an element for each entry of `index`: for `dim` 1, `src[i, j]` to (i, index[i, j]).

    `src` is a number, also called `value`, or a tensor no smaller than `index`. The last of
    duplicate indices wins, unless `reduce` is "add" or "multiply".
    """
    return scatter_update(self, dim, axis, index, src, value, reduce, IN_PLACE, "scatter_")


@operation(method=True)
def scatter_add(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | None = None, *, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Out-of-place version of `Tensor.scatter_add_`."""
    return add_update(input, dim, axis, index, ELEMENT, src, None, out, "scatter_add")


@inplace(scatter_add)
def scatter_add_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | None = None, *, axis: int | None = None,
) -> Tensor:
    """Add the elements of `src`, in order, where `scatter_` would write them."""
    return add_update(self, dim, axis, index, ELEMENT, src, None, IN_PLACE, "scatter_add_")


@operation(method=True)
def index_add(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None,
    *, alpha: Number = 1, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Out-of-place version of `Tensor.index_add_`."""
    return add_update(input, dim, axis, index, SLICE, source, alpha, out, "index_add")


@inplace(index_add)
def index_add_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None, *, alpha: Number = 1, axis: int | None = None,
) -> Tensor:
    """Add `alpha` times each slice of `source` along `dim`, in order, to the one `index` gives."""
    return add_update(self, dim, axis, index, SLICE, source, alpha, IN_PLACE, "index_add_")


@operation(method=True)
def index_copy(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None, *, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Out-of-place version of `Tensor.index_copy_`."""
    source = tensor_argument(source, "the source", "index_copy")
    return replace_slices(input, dim, axis, index, source, out, "index_copy")


@inplace(index_copy)
def index_copy_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None, *, axis: int | None = None,
) -> Tensor:
    """Copy each slice of `source` along `dim`, in order, to the one that `index` gives."""
    source = tensor_argument(source, "the source", "index_copy_")
    return replace_slices(self, dim, axis, index, source, IN_PLACE, "index_copy_")


@operation(method=True)
def index_fill(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    value: Number | None = None, *, axis: int | None = None,
) -> Tensor:
    """Out-of-place version of `Tensor.index_fill_`."""
    op = "index_fill"
    return replace_slices(input, dim, axis, index, number_to_fill(value, op), None, op)


@inplace(index_fill)
def index_fill_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    value: Number | None = None, *, axis: int | None = None,
) -> Tensor:
    """Fill the slices along `dim` that the vector `index` lists. Its entries may be negative."""
    op = "index_fill_"
    return replace_slices(self, dim, axis, index, number_to_fill(value, op), IN_PLACE, op)
