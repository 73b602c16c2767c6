"""Cumulative operations, `softmax` and `log_softmax`: along one dimension, keeping the shape."""

from pyth._core cimport engine as th
from pyth._core.arguments cimport read_dim, require_floating, require_inexact
from pyth._core.dtypes cimport as_dtype, dtype_object
from pyth._core.elements cimport check_cast
from pyth._core.engine cimport th_dtype, th_view
from pyth._core.operands cimport (
    ANY_DEVICE, HOST_ONLY, Released, acquire_gil, check_output, destination_on, destination_pair,
    output_pair, release_gil, write_out, write_out_pair
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport wrap_dim
from pyth._core.tensor cimport Tensor, allocate, device_of, read, wrap
from pyth._core.writing cimport copy_view
from pyth._ops.reduction.reduce cimport needs_cast, sum_dtype

from pyth import return_types
from pyth._core.declare import inplace, operation


cdef extern from "ops/reduce/scan.h" nogil:
    th.th_status th_scan_any_device(const th_view *dst, const th_view *src, int dim, bint product)
    void th_log_cumsum_exp(const th_view *dst, const th_view *src, int dim)
    void th_running_extrema(
        const th_view *values, const th_view *indices, const th_view *src, int dim, bint is_min
    )

cdef extern from "ops/reduce/softmax.h" nogil:
    void th_softmax(const th_view *dst, const th_view *src, int dim, bint logarithm)

cdef extern from "ops/normalize/softmax_backward.h" nogil:
    th.th_status th_softmax_backward(
        const th_view *dst, const th_view *grad, const th_view *result, int dim, bint logarithm
    )


cdef enum Kind:
    CUMSUM
    CUMPROD
    LOGCUMSUMEXP
    SOFTMAX
    LOG_SOFTMAX


cdef int run_kernel(Kind kind, const th_view *dst, const th_view *src, int dim, str op) except -1:
    cdef Released gil
    if kind in (CUMSUM, CUMPROD):
        release_gil(&gil, th.th_view_count(src), op, ANY_DEVICE, dst, src)
        return acquire_gil(&gil, th_scan_any_device(dst, src, dim, kind == CUMPROD), op)
    release_gil(&gil, th.th_view_count(src), op, HOST_ONLY, dst, src)
    if kind == LOGCUMSUMEXP:
        th_log_cumsum_exp(dst, src, dim)
    else:
        th_softmax(dst, src, dim, kind == LOG_SOFTMAX)
    return acquire_gil(&gil, th.TH_OK, op)


cdef Tensor composite_softmax(Tensor input, int dim, bint logarithm):
    """For a GPU, which has reductions and pointwise operations but no kernel for this."""
    if input.numel() == 0:
        return input.clone()
    wide = (input.float() if input.itemsize < 4 else input).contiguous()
    shifted = wide - wide.amax(dim, True)
    if logarithm:
        return shifted.sub_(shifted.logsumexp(dim, True)).to(input.dtype)
    return shifted.exp_().div_(shifted.sum(dim, True)).to(input.dtype)


cdef int run_as_float(Kind kind, th_view *dst, const th_view *src, int dim, str op) except -1:
    cdef th_view wide
    th.th_view_copy(&wide, dst)
    wide.dtype = th.TH_Float
    _owner = allocate(&wide, op)
    copy_view(&wide, src, op)
    run_kernel(kind, &wide, &wide, dim, op)
    return copy_view(dst, &wide, op)


cdef Tensor apply_along_dim(Kind kind, Tensor input, dim, axis, th_dtype dtype, out, str op):
    cdef th_view src, dst
    cdef bint is_scan = kind <= LOGCUMSUMEXP
    cdef long requested = read_dim(dim, axis, None, op)
    check_cast(input.ref.dtype, dtype)
    read(input, &src)
    cdef int d = wrap_dim(requested, src.rank, op)
    if device_of(input) != NULL and not is_scan:
        result = composite_softmax(input.to(dtype_object(dtype)), d, kind != SOFTMAX)
        return write_out(result, out, op)
    th.th_view_copy(&dst, &src)
    dst.dtype = dtype
    check(th.th_view_pack(&dst), op)
    result = destination_on(device_of(input), &dst, out, () if out is input else (input,), op)

    # Other threads run between the steps below, and might point `out` at other memory.
    _owner = None if out is None else wrap(&dst, op)

    # The engine needs a contiguous input, so any other input is first copied to the result.
    cdef bint converts = src.dtype != dtype and (not is_scan or needs_cast(src.dtype, dtype))
    if converts or not th.th_view_is_contiguous(&src):
        copy_view(&dst, &src, op)
        th.th_view_copy(&src, &dst)
    if is_scan or th.th_item_size(dtype) > 2:
        run_kernel(kind, &dst, &src, d, op)
    else:
        run_as_float(kind, &dst, &src, d, op)
    return write_out(result, out, op)


cdef Tensor scan(Kind kind, Tensor input, dim, axis, dtype, out, str op):
    cdef th_dtype type_num = sum_dtype(input, dtype, out, op)
    if type_num == th.TH_Bool:
        raise TypeError(f"{op}: the result cannot be pyth.bool")
    return apply_along_dim(kind, input, dim, axis, type_num, out, op)


cdef Tensor apply_softmax(Kind kind, Tensor input, dim, axis, dtype, out, str op):
    cdef th_dtype type_num = input.ref.dtype if dtype is None else as_dtype(dtype, op)
    require_floating(type_num, op)
    check_output(out, type_num, op)
    return apply_along_dim(kind, input, dim, axis, type_num, out, op)


def fused_softmax_backward(Tensor grad not None, Tensor result not None, long dim, bint logarithm):
    """The gradient of the input, without history, or None if the kernel cannot give it."""
    cdef th_view dst, given, saved
    cdef Released gil
    op = "backward"
    read(grad, &given)
    read(result, &saved)
    if not (
        saved.dtype in (th.TH_Float, th.TH_Double)
        and device_of(result) == NULL
        and th.th_view_same_shape(&given, &saved)
        and th.th_view_count(&saved) > 0
        and th.th_view_is_contiguous(&saved)
        and th.th_view_is_aligned(&saved)
    ):
        return None
    cdef int d = wrap_dim(dim, saved.rank, op)
    _owner = wrap(&saved, op)
    th.th_view_copy(&dst, &saved)
    gradient = allocate(&dst, op)
    if not (
        given.dtype == dst.dtype
        and th.th_view_is_contiguous(&given)
        and th.th_view_is_aligned(&given)
    ):
        copy_view(&dst, &given, op)
        th.th_view_copy(&given, &dst)
    release_gil(&gil, th.th_view_count(&dst), op, HOST_ONLY, &given, &saved)
    acquire_gil(&gil, th_softmax_backward(&dst, &given, &saved, d, logarithm), op)
    return gradient


@operation(method=True)
def cumsum(
    Tensor input not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return the cumulative sums along `dim`. Integers give int64 by default."""
    return scan(CUMSUM, input, dim, axis, dtype, out, "cumsum")


@inplace(cumsum)
def cumsum_(
    Tensor self not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    axis: int | None = None,
) -> Self:
    """Replace the elements with their cumulative sums along `dim`."""
    return scan(CUMSUM, self, dim, axis, dtype, self, "cumsum_")


@operation(method=True)
def cumprod(
    Tensor input not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return the cumulative products along `dim`. Integers give int64 by default."""
    return scan(CUMPROD, input, dim, axis, dtype, out, "cumprod")


@inplace(cumprod)
def cumprod_(
    Tensor self not None,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    axis: int | None = None,
) -> Self:
    """Replace the elements with their cumulative products along `dim`."""
    return scan(CUMPROD, self, dim, axis, dtype, self, "cumprod_")


@operation(method=True)
def logcumsumexp(
    Tensor input not None,
    dim: int | None = None,
    *,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return `log(cumsum(exp(input)))` along `dim`, without overflow or underflow on the way."""
    require_inexact(input.ref.dtype, "logcumsumexp")
    check_output(out, input.ref.dtype, "logcumsumexp")
    return apply_along_dim(LOGCUMSUMEXP, input, dim, axis, input.ref.dtype, out, "logcumsumexp")


cdef tuple running_extrema(bint is_min, Tensor input, dim, axis, out, str op):
    cdef th_view src, values, indices
    cdef Released gil
    cdef long requested = read_dim(dim, axis, None, op)
    cdef tuple outputs = output_pair(out, op)
    if th.th_is_complex(input.ref.dtype):
        raise TypeError(f"{op}: the elements of {input.dtype} have no order")
    check_output(outputs[0], input.ref.dtype, op)
    check_output(outputs[1], th.TH_Long, op)
    read(input, &src)
    check(th.th_view_check_on_host(&src), op)
    cdef int d = wrap_dim(requested, src.rank, op)
    th.th_view_copy(&values, &src)
    check(th.th_view_pack(&values), op)
    th.th_view_copy(&indices, &values)
    indices.dtype = th.TH_Long
    results = destination_pair(&values, &indices, outputs, input, op)
    if src.dtype == th.TH_Bool or not th.th_view_is_contiguous(&src):
        _owners = wrap(&values, op), wrap(&indices, op)  # as in apply_along_dim
        copy_view(&values, &src, op)
        th.th_view_copy(&src, &values)
    release_gil(&gil, th.th_view_count(&src), op, HOST_ONLY, &values, &indices, &src)
    th_running_extrema(&values, &indices, &src, d, is_min)
    acquire_gil(&gil, th.TH_OK, op)
    return write_out_pair(results, outputs, op)


@operation(method=True)
def cummax(
    Tensor input not None,
    dim: int | None = None,
    *,
    out: Sequence[Tensor] | None = None,
    axis: int | None = None,
) -> Any:
    """Return the largest `values` so far along `dim`, and their last `indices`. NaN propagates."""
    return return_types.cummax(running_extrema(False, input, dim, axis, out, "cummax"))


@operation(method=True)
def cummin(
    Tensor input not None,
    dim: int | None = None,
    *,
    out: Sequence[Tensor] | None = None,
    axis: int | None = None,
) -> Any:
    """Return the smallest `values` so far along `dim`, and their last `indices`. NaN propagates."""
    return return_types.cummin(running_extrema(True, input, dim, axis, out, "cummin"))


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
    return apply_softmax(SOFTMAX, input, dim, axis, dtype, out, "softmax")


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
    return apply_softmax(LOG_SOFTMAX, input, dim, axis, dtype, out, "log_softmax")
