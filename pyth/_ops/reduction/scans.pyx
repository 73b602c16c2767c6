"""Operations along one dimension that keep the shape: running totals and the softmax."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport dim_or_axis, require_floating
from pyth._core.dtypes cimport as_dtype, dtype_object
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.operands cimport (
    ANY_DEVICE, HOST_ONLY, Released, acquire_gil, check_output, destination_on, release_gil,
    write_out
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_long, wrap_dim
from pyth._core.tensor cimport Tensor, allocate, device_of, read, wrap
from pyth._core.writing cimport copy_view
from pyth._ops.reduction.reduce cimport needs_rounding, total_type

from pyth._core.declare import inplace, operation


cdef extern from "ops/reduce/scan.h" nogil:
    th.th_status th_scan_any_device(const th_view *dst, const th_view *src, int dim, bint product)

cdef extern from "ops/reduce/softmax.h" nogil:
    void th_softmax(const th_view *dst, const th_view *src, int dim, bint logarithm)


cdef enum Sweep:
    SUMS
    PRODUCTS
    SOFTMAX
    LOG_SOFTMAX


cdef int run_sweep(Sweep kind, const th_view *dst, const th_view *src, int dim, str op) except -1:
    cdef Released gil
    if kind in (SUMS, PRODUCTS):
        release_gil(&gil, th.th_view_count(src), op, ANY_DEVICE, dst, src, NULL, NULL)
        return acquire_gil(&gil, th_scan_any_device(dst, src, dim, kind == PRODUCTS), op)
    release_gil(&gil, th.th_view_count(src), op, HOST_ONLY, dst, src)
    th_softmax(dst, src, dim, kind == LOG_SOFTMAX)
    return acquire_gil(&gil, th.TH_OK, op)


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


cdef Tensor sweep(Sweep kind, Tensor input, dim, axis, th_dtype dtype, out, str op):
    cdef th_view src, dst
    cdef bint scans = kind in (SUMS, PRODUCTS)
    cdef long wanted = as_long(dim_or_axis(dim, axis, op), op, "dim")
    read(input, &src)
    cdef int along = wrap_dim(wanted, src.rank, op)
    if device_of(input) != NULL and not scans:
        return write_out(softmax_by_steps(input.to(dtype_object(dtype)), along, kind != SOFTMAX), out, op)
    th.th_view_copy(&dst, &src)
    dst.dtype = dtype
    check(th.th_view_pack(&dst), op)
    result = destination_on(device_of(input), &dst, out, () if out is input else (input,), op)

    # Other threads run between the steps below, and might point `out` at other memory.
    _owner = None if out is None else wrap(&dst, op)

    # The engine wants rows without gaps, so any other input is first copied to the result.
    cdef bint converts = src.dtype != dtype and (not scans or needs_rounding(src.dtype, dtype))
    if converts or not th.th_view_is_contiguous(&src):
        copy_view(&dst, &src, op)
        th.th_view_copy(&src, &dst)
    if scans or th.th_item_size(dtype) > 2:
        run_sweep(kind, &dst, &src, along, op)
    else:
        run_as_float(kind, &dst, &src, along, op)
    return write_out(result, out, op)


cdef Tensor scan(Sweep kind, Tensor input, dim, axis, dtype, out, str op):
    cdef th_dtype type_num = total_type(input, dtype, out, op)
    if type_num == th.TH_Bool:
        raise TypeError(f"{op}: a running total cannot be {dtype_object(type_num)}")
    return sweep(kind, input, dim, axis, type_num, out, op)


cdef Tensor normalise(Sweep kind, Tensor input, dim, axis, dtype, out, str op):
    cdef th_dtype type_num = input.ref.dtype if dtype is None else as_dtype(dtype, op)
    require_floating(type_num, op)
    check_output(out, type_num, op)
    return sweep(kind, input, dim, axis, type_num, out, op)


@operation(method=True)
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


@inplace(cumsum)
def cumsum_(
    Tensor self not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    axis: int | None = None,
) -> Self:
    """Replace the elements with their running sums along `dim`."""
    return scan(SUMS, self, dim, axis, dtype, self, "cumsum_")


@operation(method=True)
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


@inplace(cumprod)
def cumprod_(
    Tensor self not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    axis: int | None = None,
) -> Self:
    """Replace the elements with their running products along `dim`."""
    return scan(PRODUCTS, self, dim, axis, dtype, self, "cumprod_")


@operation(method=True)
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


@operation(method=True)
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
