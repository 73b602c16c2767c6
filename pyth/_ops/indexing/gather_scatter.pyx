"""Reading and updating by one index tensor: `index_select`, `gather`, `scatter` and their kin."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport dim_or_axis
from pyth._core.elements cimport is_array, plain_number, store_element, store_scale
from pyth._core.engine cimport th_status, th_view
from pyth._core.operands cimport (
    ANY_DEVICE, Released, acquire_gil, converted, destination_on, release_gil, write_out
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_long, wrap_dim
from pyth._core.tensor cimport Tensor, check_on, device_of, read
from pyth._interop.foreign_arrays cimport array_argument, refuse_requires_grad, tensor_argument
from pyth._ops.indexing.advanced cimport (
    TH_FLAT_INDICES, TH_FOR_NEW_RESULT, TH_FOR_READING, TH_WRAP_NEGATIVE, TH_ZERO_BASED,
    TH_DIM_INDICES, TH_UPDATE_ADD, TH_UPDATE_MULTIPLY, TH_UPDATE_REPLACE, check_same_type, fill_value,
    th_index, th_access_mode, th_update, th_update_kind, th_update_of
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


cdef enum Unit:  # what an entry of the index stands for
    SLICE
    ELEMENT
    FLAT_ELEMENT


cdef long read_dim(dim, axis, str op) except? -1:
    return as_long(dim_or_axis(dim, axis, op), op, "dim")


cdef int read_index(
    th_index *index, th_view *entries, Tensor tensor, long dim, int rank, str op
) except -1:
    read(tensor, entries)
    if th.th_dtypes[<int>entries.dtype].kind != th.TH_SIGNED and th.th_view_count(entries):
        raise TypeError(f"{op}: index must hold signed integers, got {tensor.dtype}")
    index.kind, index.counting, index.view = TH_DIM_INDICES, TH_ZERO_BASED, entries
    index.dim = index.shown_dim = wrap_dim(dim, rank, op)
    return 0


cdef Tensor read_by_index(Tensor input, long dim, given, Unit unit, out, str op):
    cdef th_view dst, src, entries
    cdef th_index index
    cdef Released gil
    cdef Tensor positions = tensor_argument(given, "index", op)
    if out is not None:
        check_same_type(input, out, "out", op)
    read(input, &src)
    read_index(&index, &entries, positions, dim, src.rank, op)
    if unit == FLAT_ELEMENT:
        index.kind, index.counting = TH_FLAT_INDICES, TH_WRAP_NEGATIVE
    th.th_view_copy(&dst, &src if unit == SLICE else &entries)
    dst.dtype = src.dtype
    if unit == SLICE:
        dst.dim[index.dim].size = th.th_view_count(&entries)
    check(th.th_view_pack(&dst), op)
    result = destination_on(device_of(input), &dst, out, (input, positions), op)
    cdef th_access_mode purpose = TH_FOR_READING if result is out else TH_FOR_NEW_RESULT
    check_on(positions, device_of(input), op)
    release_gil(&gil, th.th_view_count(&dst), op, ANY_DEVICE, &dst, &src, &entries, NULL)
    if unit == ELEMENT:
        acquire_gil(&gil, th_gather_elements(&dst, &src, index, purpose), op)
    else:
        acquire_gil(&gil, th_index_select(&dst, &src, index, purpose), op)
    return write_out(result, out, op)


cdef Tensor update_by_index(
    Tensor target, long dim, Tensor positions, Unit unit, source, th_update update, str op
):
    """`source` is a tensor, or a plain number."""
    cdef th_view dst, src, entries
    cdef th_index index
    cdef th.th_element value
    cdef Released gil
    cdef th_status status
    cdef bint fills = not isinstance(source, Tensor)
    if fills:
        store_element(target.ref.dtype, &value, source, op)
    else:
        read(source, &src)
    read(target, &dst)
    read_index(&index, &entries, positions, dim, dst.rank, op)
    cdef long count = th.th_view_count(&entries)
    if unit == SLICE and dst.rank:
        count = max(count, th.th_view_count(&dst) // max(dst.dim[index.dim].size, 1) * count)
    check_on(positions, device_of(target), op)
    if fills and count:  # the engine would allow it, for Torch7's sake
        check(th.th_view_check_bounds(&dst), op)
        check(th.th_check_no_internal_overlap(&dst), op)
    release_gil(&gil, count, op, ANY_DEVICE, &dst, &entries, NULL if fills else &src, NULL)
    if unit == ELEMENT and fills:
        status = th_scatter_value(&dst, index, &value, update)
    elif unit == ELEMENT:
        status = th_scatter_elements(&dst, index, &src, update)
    elif fills:
        index.counting = TH_WRAP_NEGATIVE
        status = th_index_fill(&dst, index, &value)
    else:
        status = th_index_update(&dst, index, &src, update)
    acquire_gil(&gil, status, op)
    return target


cdef Tensor updated(
    Tensor input, dim, axis, index, Unit unit, source, th_update_kind kind, alpha, out, str op
):
    """The forms whose names end in an underscore update `input`, and the others a copy of it."""
    cdef long along = read_dim(dim, axis, op)
    cdef th_update update = th_update_of(kind, input.ref.dtype)
    cdef Tensor positions = tensor_argument(index, "index", op)
    if alpha is not None:
        alpha = plain_number(alpha, op)
        if type(alpha) is float and not th.th_is_floating(input.ref.dtype) and alpha % 1:
            raise TypeError(f"{op}: alpha must be whole for {input.dtype}, got {alpha}")
        store_scale(input.ref.dtype, &update.factor, alpha, op)
    if isinstance(source, Tensor):
        check_same_type(input, source, "the source", op)
    if out is not None:
        check_same_type(input, out, "out", op)
    if op[-1] != "_":
        layout = contiguous_format if unit == ELEMENT or isinstance(source, Tensor) else None
        input = converted(input, input.ref.dtype, layout, op)
    return write_out(update_by_index(input, along, positions, unit, source, update, op), out, op)


cdef inline Tensor as_source(source, str op):
    return tensor_argument(source, "the source", op)


cdef object source_or_number(src, str op):
    if type(src) is float or type(src) is int:
        return src
    if is_array(src) and getattr(src, "ndim", 1) != 0:
        return array_argument(src, "the source", op)
    refuse_requires_grad(src, op)
    return plain_number(src, op)


cdef Tensor scattered(Tensor input, dim, axis, index, src, value, reduce, out, str op):
    cdef th_update_kind kind = TH_UPDATE_REPLACE
    if reduce is not None:
        if reduce not in ("add", "multiply"):
            raise ValueError(f"{op}: reduce must be 'add' or 'multiply', got {reduce!r:.80}")
        kind = TH_UPDATE_ADD if reduce == "add" else TH_UPDATE_MULTIPLY
    if (src is None) == (value is None):
        raise TypeError(f"{op}: expected exactly one of src and value")
    if src is None:
        source = plain_number(value, op)
    else:
        source = src if isinstance(src, Tensor) else source_or_number(src, op)
    return updated(input, dim, axis, index, ELEMENT, source, kind, None, out, op)


cdef Tensor added(Tensor input, dim, axis, index, Unit unit, source, alpha, out, str op):
    source = as_source(source, op)
    return updated(input, dim, axis, index, unit, source, TH_UPDATE_ADD, alpha, out, op)


cdef Tensor replaced(Tensor input, dim, axis, index, source, out, str op):
    return updated(input, dim, axis, index, SLICE, source, TH_UPDATE_REPLACE, None, out, op)


@operation(method=True)
def index_select(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    *, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Return a copy of the slices along `dim` that the vector `index` lists."""
    cdef long along = read_dim(dim, axis, "index_select")
    return read_by_index(input, along, index, SLICE, out, "index_select")


@operation(method=True)
def gather(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    *, axis: int | None = None, sparse_grad: bool = False, out: Tensor | None = None,
) -> Tensor:
    """Return an element for each entry of `index`: for `dim` 1, `input[i, index[i, j]]` at (i, j).

    `index` has as many dimensions as `input`, and is no larger except in `dim`. `sparse_grad` has
    no effect.
    """
    return read_by_index(input, read_dim(dim, axis, "gather"), index, ELEMENT, out, "gather")


@operation(method=True)
def take(Tensor input not None, index: TensorLike, *, out: Tensor | None = None) -> Tensor:
    """Return the elements at row-major positions, in the shape of `index`. They may be negative."""
    return read_by_index(input, 0, index, FLAT_ELEMENT, out, "take")


@operation(method=True)
def scatter(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | Number | None = None,
    *, value: Number | None = None, reduce: str | None = None, axis: int | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return a copy to which `Tensor.scatter_` has been applied."""
    return scattered(input, dim, axis, index, src, value, reduce, out, "scatter")


@inplace(scatter)
def scatter_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | Number | None = None,
    *, value: Number | None = None, reduce: str | None = None, axis: int | None = None,
) -> Tensor:
    """Write an element for each entry of `index`: for `dim` 1, `src[i, j]` to (i, index[i, j]).

    `src` is a number, also called `value`, or a tensor no smaller than `index`. The last of
    repeated positions wins, unless `reduce` is "add" or "multiply".
    """
    return scattered(self, dim, axis, index, src, value, reduce, None, "scatter_")


@operation(method=True)
def scatter_add(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | None = None, *, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Return a copy to which `Tensor.scatter_add_` has been applied."""
    return added(input, dim, axis, index, ELEMENT, src, None, out, "scatter_add")


@inplace(scatter_add)
def scatter_add_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | None = None, *, axis: int | None = None,
) -> Tensor:
    """Add the elements of `src`, in order, where `scatter_` would write them."""
    return added(self, dim, axis, index, ELEMENT, src, None, None, "scatter_add_")


@operation(method=True)
def index_add(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None,
    *, alpha: Number = 1, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Return a copy to which `Tensor.index_add_` has been applied."""
    return added(input, dim, axis, index, SLICE, source, alpha, out, "index_add")


@inplace(index_add)
def index_add_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None, *, alpha: Number = 1, axis: int | None = None,
) -> Tensor:
    """Add `alpha` times each slice of `source` along `dim`, in order, to the one `index` gives."""
    return added(self, dim, axis, index, SLICE, source, alpha, None, "index_add_")


@operation(method=True)
def index_copy(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None, *, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Return a copy to which `Tensor.index_copy_` has been applied."""
    return replaced(input, dim, axis, index, as_source(source, "index_copy"), out, "index_copy")


@inplace(index_copy)
def index_copy_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None, *, axis: int | None = None,
) -> Tensor:
    """Copy each slice of `source` along `dim`, in order, to the one that `index` gives."""
    return replaced(self, dim, axis, index, as_source(source, "index_copy_"), None, "index_copy_")


@operation(method=True)
def index_fill(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    value: Number | None = None, *, axis: int | None = None,
) -> Tensor:
    """Return a copy to which `Tensor.index_fill_` has been applied."""
    return replaced(input, dim, axis, index, fill_value(value, "index_fill"), None, "index_fill")


@inplace(index_fill)
def index_fill_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    value: Number | None = None, *, axis: int | None = None,
) -> Tensor:
    """Fill the slices along `dim` that the vector `index` lists. Its entries may be negative."""
    return replaced(self, dim, axis, index, fill_value(value, "index_fill_"), None, "index_fill_")
