"""`masked_select`, `masked_fill`, `masked_scatter`, `nonzero`, triangles, diagonals, `trace`."""

from libc.limits cimport LONG_MAX

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag
from pyth._core.elements cimport load_element, store_element
from pyth._core.engine cimport th_status, th_view
from pyth._core.operands cimport (
    HOST_ONLY, Released, acquire_gil, check_output, converted, destination, release_gil, write_out
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_long, sizes_of, wrap_dim
from pyth._core.tensor cimport Tensor, allocate_on, check_on, device_of, read, wrap as wrap_view
from pyth._core.writing cimport copy_view, fill_view
from pyth._interop.foreign_arrays cimport tensor_argument
from pyth._ops.indexing.advanced cimport check_same_dtype, number_to_fill

import pyth
from pyth._core.declare import inplace, method, operation
from pyth._core.options import contiguous_format


cdef extern from "ops/index/masked.h" nogil:
    th_status th_masked_select(th_view *result, const th_view *src, const th_view *mask)
    th_status th_nonzero(th_view *result, const th_view *mask)
    ctypedef enum th_mask_rule:
        TH_ANY_MASK
    th_status th_masked_fill(const th_view *dst, const th_view *mask, void *value, th_mask_rule)
    th_status th_masked_scatter(const th_view *dst, const th_view *mask, th_view *src, th_mask_rule)


cdef extern from "ops/index/triangle.h" nogil:
    th_status th_tril_triu(const th_view *dst, const th_view *src, long diagonal, bint upper)


cdef inline Tensor as_mask(mask, str op):
    return tensor_argument(mask, "the mask", op)


cdef int read_mask(Tensor mask, th_view *mask_view, str op) except -1:
    read(mask, mask_view)
    if mask_view.dtype != th.TH_Bool:
        raise TypeError(f"{op}: the mask must be pyth.bool, got {mask.dtype}")
    return 0


cdef int read_broadcast(Tensor input, th_view *view, const th_view *mask_view, str op) except -1:
    """Describe a tensor, broadcast against a mask."""
    cdef th_view shape
    read(input, view)
    th.th_view_copy(&shape, view)
    check(th.th_shape_broadcast(&shape, mask_view), op)
    return check(th.th_view_expand(view, &shape), op)


cdef Tensor broadcast_copy(Tensor input, Tensor mask, str op):
    cdef th_view mask_view, src, dst
    read_mask(mask, &mask_view, op)
    read_broadcast(input, &src, &mask_view, op)
    th.th_view_copy(&dst, &src)
    check(th.th_view_pack(&dst), op)
    result = allocate_on(&dst, device_of(input), op)
    copy_view(&dst, &src, op)
    return result


cdef Tensor wrap_owned(const th_view *view, str op):
    """A tensor that takes over the reference to a new storage."""
    try:
        return wrap_view(view, op)
    finally:
        th.th_storage_release(view.storage)


@operation(method=True)
def masked_select(Tensor input not None, mask: TensorLike, *, out: Tensor | None = None) -> Tensor:
    """Return a vector of the elements where `mask` is true, in row-major order. Both broadcast."""
    cdef th_view mask_view, src, dst
    cdef Released gil
    cdef Tensor mask_tensor = as_mask(mask, "masked_select")
    check_output(out, input.ref.dtype, "masked_select")
    read_mask(mask_tensor, &mask_view, "masked_select")
    read_broadcast(input, &src, &mask_view, "masked_select")
    release_gil(&gil, th.th_view_count(&src), "masked_select", HOST_ONLY, &src, &mask_view)
    acquire_gil(&gil, th_masked_select(&dst, &src, &mask_view), "masked_select")
    return write_out(wrap_owned(&dst, "masked_select"), out, "masked_select")


cdef Tensor fill_masked(Tensor target, Tensor mask, number, str op):
    cdef th_view mask_view, dst
    cdef th.th_element value
    cdef Released gil
    store_element(target.ref.dtype, &value, number, op)
    read_mask(mask, &mask_view, op)
    read(target, &dst)
    check_on(mask, device_of(target), op)
    check(th.th_view_check_bounds(&dst), op)
    check(th.th_check_no_internal_overlap(&dst), op)
    if device_of(target) != NULL:
        check(th.th_view_expand(&mask_view, &dst), op)
        number = load_element(dst.dtype, &value)
        return pyth.where(mask.expand_as(target), number, target, out=target)
    release_gil(&gil, th.th_view_count(&dst), op, HOST_ONLY, &dst, &mask_view)
    acquire_gil(&gil, th_masked_fill(&dst, &mask_view, &value, TH_ANY_MASK), op)
    return target


@operation(method=True)
def masked_fill(Tensor input not None, mask: TensorLike, value: Number) -> Tensor:
    """Return a copy with `value` wherever `mask` is true. Both tensors broadcast."""
    op = "masked_fill"
    number = number_to_fill(value, op)
    cdef Tensor mask_tensor = as_mask(mask, op)
    return fill_masked(broadcast_copy(input, mask_tensor, op), mask_tensor, number, op)


@inplace(masked_fill)
def masked_fill_(Tensor self not None, mask: TensorLike, value: Number) -> Tensor:
    """Write `value` wherever `mask`, which broadcasts, is true."""
    cdef Tensor mask_tensor = as_mask(mask, "masked_fill_")
    return fill_masked(self, mask_tensor, number_to_fill(value, "masked_fill_"), "masked_fill_")


cdef Tensor scatter_masked(Tensor target, Tensor mask, Tensor source, str op):
    cdef th_view mask_view, dst, src
    cdef Released gil
    check_same_dtype(target, source, "the source", op)
    read_mask(mask, &mask_view, op)
    read(target, &dst)
    read(source, &src)
    release_gil(&gil, th.th_view_count(&dst), op, HOST_ONLY, &dst, &mask_view, &src)
    acquire_gil(&gil, th_masked_scatter(&dst, &mask_view, &src, TH_ANY_MASK), op)
    return target


@operation(method=True)
def masked_scatter(Tensor input not None, mask: TensorLike, source: TensorLike) -> Tensor:
    """Out-of-place version of `Tensor.masked_scatter_`. `input` and `mask` broadcast."""
    op = "masked_scatter"
    mask_tensor, values = as_mask(mask, op), tensor_argument(source, "the source", op)
    return scatter_masked(broadcast_copy(input, mask_tensor, op), mask_tensor, values, op)


@inplace(masked_scatter)
def masked_scatter_(Tensor self not None, mask: TensorLike, source: TensorLike) -> Tensor:
    """Write the first elements of `source`, in row-major order, wherever `mask` is true."""
    op = "masked_scatter_"
    return scatter_masked(self, as_mask(mask, op), tensor_argument(source, "the source", op), op)


@operation(method=True)
def nonzero(Tensor input not None, *, as_tuple: bool = False, out: Tensor | None = None) -> Any:
    """Return a row of int64 indices for each nonzero element, in row-major order.

    With `as_tuple`, return a vector for each dimension instead, which together index the elements.
    """
    cdef th_view src, dst
    cdef Released gil
    cdef bint split = as_tuple
    if out is not None:
        if split or not isinstance(out, Tensor) or (<Tensor>out).ref.dtype != th.TH_Long:
            raise TypeError(f"nonzero: out must be pyth.int64, without as_tuple, got {out!r:.80}")
    read(input, &src)
    if split and src.rank == 0:
        check(th.th_view_unsqueeze(&src, 0), "nonzero")
    release_gil(&gil, th.th_view_count(&src), "nonzero", HOST_ONLY, &src)
    acquire_gil(&gil, th_nonzero(&dst, &src), "nonzero")
    result = wrap_owned(&dst, "nonzero")
    return result.unbind(1) if split else write_out(result, out, "nonzero")


cdef Tensor tril_triu_by_mask(Tensor input, long offset, bint upper):
    """For a GPU, which has no kernel for this."""
    rows, columns = [pyth.arange(size, device=input.device) for size in input.shape[-2:]]
    edge = rows.unsqueeze(1) + max(-len(rows), min(offset, len(columns)))
    return input.masked_fill(columns < edge if upper else columns > edge, 0)


cdef Tensor tril_triu(Tensor input, diagonal, bint upper, bint in_place, out, str op):
    cdef th_view dst, src
    cdef Released gil
    cdef long offset = as_long(diagonal, op, "diagonal")
    check_output(out, input.ref.dtype, op)
    read(input, &src)
    if device_of(input) != NULL and src.rank >= 2:
        return write_out(tril_triu_by_mask(input, offset, upper), input if in_place else out, op)
    th.th_view_copy(&dst, &src)
    result = input
    if not in_place:
        check(th.th_view_pack(&dst), op)
        result = destination(&dst, out, (input,), op)
    release_gil(&gil, th.th_view_count(&dst), op, HOST_ONLY, &dst, &src)
    acquire_gil(&gil, th_tril_triu(&dst, &src, offset, upper), op)
    return write_out(result, out, op)


@operation(method=True)
def tril(Tensor input not None, diagonal: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Return a copy with zeros above a diagonal of each matrix. Diagonal 0 is the main one."""
    return tril_triu(input, diagonal, False, False, out, "tril")


@operation(method=True)
def triu(Tensor input not None, diagonal: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Return a copy with zeros below a diagonal of each matrix. Diagonal 0 is the main one."""
    return tril_triu(input, diagonal, True, False, out, "triu")


@inplace(tril)
def tril_(Tensor self not None, diagonal: int = 0) -> Tensor:
    """Write zeros above a diagonal of each matrix. A positive `diagonal` is above the main one."""
    return tril_triu(self, diagonal, False, True, None, "tril_")


@inplace(triu)
def triu_(Tensor self not None, diagonal: int = 0) -> Tensor:
    """Write zeros below a diagonal of each matrix. A positive `diagonal` is above the main one."""
    return tril_triu(self, diagonal, True, True, None, "triu_")


cdef Tensor diagonal_matrices(Tensor vectors, long offset, long dim1, long dim2, str op):
    cdef th_view dst, src
    read(vectors, &src)
    if src.rank == 0:
        raise ValueError(f"{op}: expected a vector or a batch, got a 0-dim tensor")
    cdef long length = src.dim[src.rank - 1].size
    if not length - LONG_MAX <= offset <= LONG_MAX - length:
        raise OverflowError(f"{op}: {length} elements on diagonal {offset} need too large a matrix")
    cdef int a = wrap_dim(dim1, src.rank + 1, op), b = wrap_dim(dim2, src.rank + 1, op)
    if a == b:
        raise ValueError(f"{op}: dim1 {dim1} and dim2 {dim2} are the same dimension")
    cdef list sizes = list(sizes_of(&src)[:-1])
    sizes.insert(min(a, b), length + abs(offset))
    sizes.insert(max(a, b), length + abs(offset))
    if device_of(vectors) == NULL:
        result = pyth.zeros(tuple(sizes), dtype=vectors.dtype)  # which has a fast path
    else:
        result = pyth.zeros(sizes, dtype=vectors.dtype, device=vectors.device)
    read(result, &dst)
    check(th.th_view_diagonal(&dst, offset, a, b), op)
    read(vectors, &src)
    copy_view(&dst, &src, op)
    return result


@operation(method=True)
def diag_embed(Tensor input not None, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Return zeros whose `diagonal(offset, dim1, dim2)` is `input`: a matrix for each vector."""
    op = "diag_embed"
    cdef long a = as_long(dim1, op, "dim1"), b = as_long(dim2, op, "dim2")
    return diagonal_matrices(input, as_long(offset, op, "offset"), a, b, op)


@method(mutates="self")
def fill_diagonal_(Tensor self not None, fill_value: Number, wrap: bool = False) -> Self:
    """Fill the main diagonal of a matrix, or of a tensor whose sizes are all equal.

    With `wrap`, the diagonal of a tall matrix starts again each time that it ends, a row later.
    """
    cdef th_view view
    cdef th.th_element value
    op = "fill_diagonal_"
    cdef bint wraps = as_flag(wrap, op, "wrap")
    store_element(self.ref.dtype, &value, number_to_fill(fill_value, op), op)
    read(self, &view)
    if view.rank < 2 or (view.rank > 2 and len(set(sizes_of(&view))) > 1):
        raise ValueError(f"{op}: expected a matrix or equal sizes, got shape {sizes_of(&view)}")
    check(th.th_view_check_bounds(&view), op)
    cdef th.th_dim rows = view.dim[0]
    while view.rank > 1:
        check(th.th_view_diagonal(&view, 0, 0, 1), op)
    cdef long length = view.dim[0].size, laps = (rows.size + 1) // (length + 1)
    if not wraps or not 0 < length < rows.size - 1:
        fill_view(&view, &value, op)
        return self
    view.dim[1], view.rank = th.th_dim(laps, (length + 1) * rows.stride), 2
    cdef Tensor whole_laps = wrap_view(&view, op)
    view.offset += laps * view.dim[1].stride
    view.dim[0].size, view.rank = rows.size - laps * (length + 1), 1
    if view.dim[0].size > 0:
        fill_view(&view, &value, op)
    read(whole_laps, &view)
    fill_view(&view, &value, op)
    return self


@operation(method=True)
def diag(Tensor input not None, diagonal: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Return a copy of a matrix's diagonal, or a square matrix with a vector on that diagonal."""
    cdef th_view view
    cdef long offset = as_long(diagonal, "diag", "diagonal")
    check_output(out, input.ref.dtype, "diag")
    read(input, &view)
    check(th.th_view_check_bounds(&view), "diag")
    if view.rank == 1:
        return write_out(diagonal_matrices(input, offset, 0, 1, "diag"), out, "diag")
    if view.rank != 2:
        raise ValueError(f"diag: expected a vector or a matrix, got shape {sizes_of(&view)}")
    check(th.th_view_diagonal(&view, offset, 0, 1), "diag")
    result = converted(wrap_view(&view, "diag"), view.dtype, contiguous_format, "diag")
    return write_out(result, out, "diag")


@operation(method=True)
def trace(Tensor input not None) -> Tensor:
    """Return the sum of a matrix's main diagonal. Integers and bools give int64."""
    cdef th_view view
    read(input, &view)
    if view.rank != 2:
        raise ValueError(f"trace: expected a matrix, got shape {sizes_of(&view)}")
    check(th.th_view_check_bounds(&view), "trace")
    check(th.th_view_diagonal(&view, 0, 0, 1), "trace")
    return wrap_view(&view, "trace").sum()
