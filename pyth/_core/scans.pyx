"""Operations along one dimension that keep the shape: running totals and the softmax."""

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_tag, dtype_of
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.operands cimport Hold, deliver, destination_on, finish, hold, hold_anywhere
from pyth._core.reducing cimport check_output, either, needs_rounding, total_type
from pyth._core.requests cimport require_floating
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_long, wrap_dim
from pyth._core.tensor cimport Tensor, allocate, device_of, read, wrap
from pyth._core.writing cimport copy_view

from pyth._core.namespace import public
from pyth._core.tensor import method


cdef extern from "ops/reduce/scan.h" nogil:
    th.th_status th_scan_anywhere(const th_view *dst, const th_view *src, int dim, bint product)

cdef extern from "ops/reduce/softmax.h" nogil:
    void th_softmax(const th_view *dst, const th_view *src, int dim, bint logarithm)


cdef enum Sweep:
    SUMS
    PRODUCTS
    SOFTMAX
    LOG_SOFTMAX


cdef int run_sweep(Sweep kind, const th_view *dst, const th_view *src, int dim, str op) except -1:
    cdef Hold held
    if kind in (SUMS, PRODUCTS):
        hold_anywhere(&held, th.th_view_count(src), op, dst, src, NULL, NULL)
        return finish(&held, th_scan_anywhere(dst, src, dim, kind == PRODUCTS), op)
    hold(&held, th.th_view_count(src), op, dst, src)
    th_softmax(dst, src, dim, kind == LOG_SOFTMAX)
    return finish(&held, th.TH_OK, op)


cdef Tensor softmax_by_steps(Tensor input, int dim, bint logarithm):
    """For a device, which has reductions and pointwise operations but no kernel for this."""
    if input.numel() == 0:
        return input.clone()
    wide = (input.float() if input.itemsize == 2 else input).contiguous()
    shifted = wide - wide.amax(dim, True)
    if logarithm:
        return shifted.sub_(shifted.logsumexp(dim, True)).to(input.dtype)
    return shifted.exp_().div_(shifted.sum(dim, True)).to(input.dtype)


cdef int run_as_float(Sweep kind, th_view *dst, const th_view *src, int dim, str op) except -1:
    cdef th_view wide
    th.th_view_copy(&wide, dst)
    wide.dtype = th.TH_Float
    _owner = allocate(&wide, op)
    copy_view(&wide, src, op)
    run_sweep(kind, &wide, &wide, dim, op)
    return copy_view(dst, &wide, op)


cdef Tensor sweep(Sweep kind, Tensor input, dim, axis, th_dtype tag, out, str op):
    cdef th_view src, dst
    cdef bint scans = kind in (SUMS, PRODUCTS)
    cdef long wanted = as_long(either(dim, axis, op), op, "dim")
    read(input, &src)
    cdef int along = wrap_dim(wanted, src.rank, op)
    if device_of(input) != NULL and not scans:
        return deliver(softmax_by_steps(input.to(dtype_of(tag)), along, kind != SOFTMAX), out, op)
    th.th_view_copy(&dst, &src)
    dst.dtype = tag
    check(th.th_view_pack(&dst), op)
    result = destination_on(device_of(input), &dst, out, () if out is input else (input,), op)

    # Other threads run between the steps below, and might point `out` at other memory.
    _owner = None if out is None else wrap(&dst, op)

    # The engine wants rows without gaps, so any other input is first copied to the result.
    cdef bint converts = src.dtype != tag and (not scans or needs_rounding(src.dtype, tag))
    if converts or not th.th_view_is_contiguous(&src):
        copy_view(&dst, &src, op)
        th.th_view_copy(&src, &dst)
    if scans or th.th_item_size(tag) > 2:
        run_sweep(kind, &dst, &src, along, op)
    else:
        run_as_float(kind, &dst, &src, along, op)
    return deliver(result, out, op)


cdef Tensor scan(Sweep kind, Tensor input, dim, axis, dtype, out, str op):
    cdef th_dtype tag = total_type(input, dtype, out, op)
    if tag == th.TH_Bool:
        raise TypeError(f"{op}: a running total cannot be {dtype_of(tag)}")
    return sweep(kind, input, dim, axis, tag, out, op)


cdef Tensor normalise(Sweep kind, Tensor input, dim, axis, dtype, out, str op):
    cdef th_dtype tag = input.ref.dtype if dtype is None else as_tag(dtype, op)
    require_floating(tag, op)
    check_output(out, tag, op)
    return sweep(kind, input, dim, axis, tag, out, op)


@public
@method
def cumsum(
    Tensor input not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return the running sums along `dim`. Integers give int64 by default."""
    return scan(SUMS, input, dim, axis, dtype, out, "cumsum")


@method
def cumsum_(
    Tensor self not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    axis: int | None = None,
) -> Self:
    """Replace the elements with their running sums along `dim`."""
    return scan(SUMS, self, dim, axis, dtype, self, "cumsum_")


@public
@method
def cumprod(
    Tensor input not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return the running products along `dim`. Integers give int64 by default."""
    return scan(PRODUCTS, input, dim, axis, dtype, out, "cumprod")


@method
def cumprod_(
    Tensor self not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    axis: int | None = None,
) -> Self:
    """Replace the elements with their running products along `dim`."""
    return scan(PRODUCTS, self, dim, axis, dtype, self, "cumprod_")


@public
@method
def softmax(
    Tensor input not None,
    dim: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return `exp(input)`, scaled to add up to 1 along `dim`."""
    return normalise(SOFTMAX, input, dim, axis, dtype, out, "softmax")


@public
@method
def log_softmax(
    Tensor input not None,
    dim: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return the logarithm of `softmax`, without underflow on the way."""
    return normalise(LOG_SOFTMAX, input, dim, axis, dtype, out, "log_softmax")
