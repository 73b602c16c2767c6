"""`scatter_reduce` and `index_reduce`."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_bool, read_dim
from pyth._core.engine cimport th_view
from pyth._core.operands cimport check_output, converted, write_out
from pyth._core.runtime cimport check
from pyth._core.shapes cimport wrap_dim
from pyth._core.tensor cimport Tensor, check_on, device_of, read
from pyth._interop.foreign_arrays cimport tensor_argument
from pyth._ops.indexing.advanced cimport (
    TH_UPDATE_ADD, TH_UPDATE_MAXIMUM, TH_UPDATE_MINIMUM, TH_UPDATE_MULTIPLY, TH_UPDATE_REPLACE,
    check_same_dtype, th_update_kind, th_update_of
)
from pyth._ops.indexing.gather_scatter_index_add cimport ELEMENT, SLICE, IndexUnit, update_by_index

import pyth
from pyth._core.declare import inplace, operation
from pyth._core.options import contiguous_format

cdef object IN_PLACE = object()  # what the in-place variants pass as `out`
cdef dict REDUCTIONS = {
    "sum": TH_UPDATE_ADD,
    "prod": TH_UPDATE_MULTIPLY,
    "mean": TH_UPDATE_ADD,
    "amax": TH_UPDATE_MAXIMUM,
    "amin": TH_UPDATE_MINIMUM,
}
cdef tuple REDUCTIONS_OF_ELEMENTS = tuple(REDUCTIONS), REDUCTIONS_OF_SLICES = tuple(REDUCTIONS)[1:]


cdef object identity_of(th_update_kind kind, Tensor like):
    if kind == TH_UPDATE_ADD or kind == TH_UPDATE_MULTIPLY:
        return kind == TH_UPDATE_MULTIPLY
    if th.th_is_integer(like.ref.dtype):
        limits = pyth.iinfo(like.dtype)
        return limits.min if kind == TH_UPDATE_MAXIMUM else limits.max
    if like.ref.dtype == th.TH_Bool:
        return kind == TH_UPDATE_MINIMUM
    return -pyth.inf if kind == TH_UPDATE_MAXIMUM else pyth.inf


cdef bint can_reset_in_place(
    Tensor target, long dim, Tensor indices, IndexUnit unit, Tensor source, str op
) except -1:
    """Whether writing identities leaves the operands alone, and the reduction then cannot fail."""
    cdef th_view dst, src, index_view
    read(target, &dst)
    read(source, &src)
    read(indices, &index_view)
    check(th.th_view_check_bounds(&dst), op)
    check(th.th_view_check_bounds(&src), op)
    check(th.th_view_check_bounds(&index_view), op)
    if th.th_views_may_overlap(&dst, &src) or th.th_views_may_overlap(&dst, &index_view):
        return False
    if unit == SLICE:
        dst.dim[wrap_dim(dim, dst.rank, op)].size = th.th_view_count(&index_view)
    return th.th_view_same_shape(&src, &dst if unit == SLICE else &index_view)


cdef Tensor reduce_into(
    Tensor target, long dim, Tensor indices, IndexUnit unit, source, th_update_kind kind,
    bint include_self, str op,
):
    cdef th.th_dtype dtype = target.ref.dtype
    if not include_self:
        if unit == SLICE and indices.numel() and indices.min() < 0:  # which a fill would accept
            raise IndexError(f"{op}: indices cannot be negative here, got {indices.min().item()}")
        replace = th_update_of(TH_UPDATE_REPLACE, dtype)
        update_by_index(target, dim, indices, unit, identity_of(kind, target), replace, op)
    return update_by_index(target, dim, indices, unit, source, th_update_of(kind, dtype), op)


cdef bint may_wrap(Tensor input, Tensor source) except -1:
    if input.numel() == 0 or source.numel() == 0:
        return False
    ends = input.min(), input.max(), source.min(), source.max()
    return max([abs(end.item()) for end in ends]) * (source.numel() + 1) >= 2**63


cdef Tensor mean_by_index(
    Tensor input, long dim, Tensor indices, IndexUnit unit, Tensor source, bint include_self, str op
):
    cdef th.th_dtype dtype = input.ref.dtype
    if th.th_item_size(dtype) < 8:
        dtype = th.th_promote(dtype, th.TH_Float if th.th_is_inexact(dtype) else th.TH_Long)
    totals = converted(input, dtype, contiguous_format, op)
    terms = source.to(totals.dtype)
    reduce_into(totals, dim, indices, unit, terms, TH_UPDATE_ADD, include_self, op)

    # Slices have one count each, which broadcasts.
    dim = wrap_dim(dim, input.ndim, op)
    shape = [n if unit == ELEMENT or d == dim else 1 for d, n in enumerate(input.shape)]
    where = indices
    if unit == SLICE and shape:
        where = indices.reshape([indices.numel() if d == dim else 1 for d in range(len(shape))])
    narrow = th.th_is_inexact(dtype) and indices.numel() < 2**31 - 1
    counts = pyth.full(
        shape, int(include_self), dtype=pyth.int32 if narrow else pyth.int64, device=input.device
    )
    reduce_into(counts, dim, where, ELEMENT, 1, TH_UPDATE_ADD, True, op)
    counts.clamp_(min=1)
    if not th.th_is_inexact(dtype):
        counts = counts.to(totals.dtype)
        if input.itemsize < 8 or not may_wrap(input, source):
            return totals.floor_divide_(counts).to(input.dtype)
        # The sum of the high halves gives most of the mean. What is left is small, so it is right
        # although the totals have wrapped.
        high = (input >> 32).contiguous()
        reduce_into(high, dim, indices, unit, source >> 32, TH_UPDATE_ADD, include_self, op)
        high = high.floor_divide_(counts) << 32
        return totals.sub_(high * counts).floor_divide_(counts).add_(high)
    parts = pyth.view_as_real(totals) if th.th_is_complex(dtype) else totals
    divisors = counts[..., None] if th.th_is_complex(dtype) else counts
    parts.div_(divisors)
    if not parts.isfinite().all():  # the sum alone may have overflowed
        scale = 2.0 ** int(counts.max()).bit_length()
        scaled = (input.to(totals.dtype) / scale).contiguous()
        reduce_into(scaled, dim, indices, unit, terms / scale, TH_UPDATE_ADD, include_self, op)
        scaled = pyth.view_as_real(scaled) if th.th_is_complex(dtype) else scaled
        pyth.where(parts.isfinite(), parts, scaled.div_(divisors).mul_(scale), out=parts)
    return totals.to(input.dtype)


cdef Tensor reduce_by_index(
    Tensor input, dim, axis, index, IndexUnit unit, src, reduce, include_self, out, str op
):
    cdef th_view view
    if reduce in ("max", "min"):
        reduce = "a" + reduce
    choices = REDUCTIONS_OF_SLICES if unit == SLICE else REDUCTIONS_OF_ELEMENTS
    if reduce not in choices:
        raise ValueError(f"{op}: reduce must be one of {choices}, got {reduce!r:.80}")
    cdef th_update_kind kind = REDUCTIONS[reduce]
    cdef long d = read_dim(dim, axis, None, op)
    cdef bint keeps = as_bool(include_self, op, "include_self")
    cdef Tensor indices = tensor_argument(index, "index", op)
    cdef Tensor source = tensor_argument(src, "the source", op), result
    check_same_dtype(input, source, "the source", op)
    check_on(source, device_of(input), op)
    cdef bint orders = kind == TH_UPDATE_MAXIMUM or kind == TH_UPDATE_MINIMUM
    cdef th.th_dtype dtype = input.ref.dtype
    if (orders and th.th_is_complex(dtype)) or (reduce == "mean" and dtype == th.TH_Bool):
        raise TypeError(f"{op}: {reduce} is not defined for {input.dtype}")
    if orders:
        read(input, &view)
        check(th.th_view_check_on_host(&view), op)
    if out is not IN_PLACE:
        check_output(out, input.ref.dtype, op)
    if reduce == "mean":
        result = mean_by_index(input, d, indices, unit, source, keeps, op)
    elif out is IN_PLACE and (keeps or can_reset_in_place(input, d, indices, unit, source, op)):
        return reduce_into(input, d, indices, unit, source, kind, keeps, op)
    else:
        result = converted(input, input.ref.dtype, contiguous_format, op)
        reduce_into(result, d, indices, unit, source, kind, keeps, op)
    return write_out(result, input if out is IN_PLACE else out, op)


@operation(method=True)
def scatter_reduce(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | None = None, reduce: str | None = None,
    *, include_self: bool = True, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Out-of-place version of `Tensor.scatter_reduce_`."""
    op = "scatter_reduce"
    return reduce_by_index(input, dim, axis, index, ELEMENT, src, reduce, include_self, out, op)


@inplace(scatter_reduce)
def scatter_reduce_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    src: TensorLike | None = None, reduce: str | None = None,
    *, include_self: bool = True, axis: int | None = None,
) -> Tensor:
    """Reduce the elements of `src` that `scatter_` would write to each place.

    `reduce` is "sum", "prod", "mean", "amax" or "amin". Without `include_self`, an element that an
    index names takes no part itself. The mean of integers is rounded down.
    """
    op = "scatter_reduce_"
    return reduce_by_index(self, dim, axis, index, ELEMENT, src, reduce, include_self, IN_PLACE, op)


@operation(method=True)
def index_reduce(
    Tensor input not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None, reduce: str | None = None,
    *, include_self: bool = True, axis: int | None = None, out: Tensor | None = None,
) -> Tensor:
    """Out-of-place version of `Tensor.index_reduce_`."""
    op = "index_reduce"
    return reduce_by_index(input, dim, axis, index, SLICE, source, reduce, include_self, out, op)


@inplace(index_reduce)
def index_reduce_(
    Tensor self not None, dim: int | None = None, index: TensorLike | None = None,
    source: TensorLike | None = None, reduce: str | None = None,
    *, include_self: bool = True, axis: int | None = None,
) -> Tensor:
    """`scatter_reduce_` of whole slices, which the vector `index` lists. A sum is `index_add_`."""
    return reduce_by_index(
        self, dim, axis, index, SLICE, source, reduce, include_self, IN_PLACE, "index_reduce_"
    )
