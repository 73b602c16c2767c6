"""Sums, products, moments and norms, and what every reduction shares."""

from libc.string cimport memset

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag, dim_or_axis, is_integral, require_inexact
from pyth._core.dtypes cimport as_dtype, default_dtype, dtype_object
from pyth._core.elements cimport plain_number
from pyth._core.operands cimport (
    ANY_DEVICE, Released, acquire_gil, check_output, converted, destination_on, output_type,
    release_gil, write_out
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_long, wrap_dim
from pyth._core.tensor cimport device_of, read

import pyth
from pyth._core.declare import operation


cdef int read_dims(Dims *dims, dim, axis, keepdim, keepdims, str op) except -1:
    """No dimensions, as None or as an empty list, stand for all of them."""
    dim = dim if axis is None else dim_or_axis(dim, axis, op)
    dims.keep = as_flag(keepdim, op, "keepdim") | as_flag(keepdims, op, "keepdims")
    dims.count = -1
    if isinstance(dim, (tuple, list)):
        dim = tuple(dim)
        check(th.th_check_rank(len(dim)), op)
        for i, entry in enumerate(<tuple>dim):
            dims.entries[<int>i] = as_long(entry, op, "dim")
        dims.count = len(dim) or -1
    elif dim is not None:
        dims.entries[0] = as_long(dim, op, "dim")
        dims.count = 1
    return 0


cdef const flag *dim_mask(flag *mask, const Dims *dims, int rank, str op) except? NULL:
    """The `reduced` argument of the engine, for a tensor of this rank."""
    cdef int i, dim
    if dims.count < 0:
        return NULL
    memset(mask, 0, rank or 1)
    for i in range(dims.count):
        dim = wrap_dim(dims.entries[i], rank, op)
        if mask[dim]:
            raise ValueError(f"{op}: dimension {dim} appears more than once")
        mask[dim] = True
    return mask


cdef th_dtype sum_dtype(Tensor input, dtype, out, str op) except *:
    """`dtype`, or that of `out`. Otherwise integers and bools accumulate in int64, if they fit."""
    cdef th_dtype type_num = input.ref.dtype
    if dtype is None:
        if is_integral(type_num) and not th.th_exceeds_int64(type_num):
            type_num = th.TH_Long
        return output_type(out, type_num, op)
    type_num = as_dtype(dtype, op)
    check_output(out, type_num, op)
    return type_num


cdef th_dtype widest_float(th_dtype dtype, out, str op) except *:
    """The real dtype to compute in, where `out` may be of any inexact dtype."""
    require_inexact(dtype, op)
    return th.th_to_real(th.th_promote(dtype, output_type(out, dtype, op)))


cdef bint needs_cast(th_dtype input_dtype, th_dtype dtype) noexcept:
    """Whether skipping the cast to `dtype` before accumulating would change the result."""
    if dtype == input_dtype:
        return False
    if th.th_is_complex(input_dtype) != th.th_is_complex(dtype):
        return True
    if dtype in (th.TH_Long, th.TH_Float, th.TH_Double):
        return False
    return th.th_is_floating(input_dtype) or th.th_is_floating(dtype)


cdef Tensor reduce(
    th_reduction kind, double parameter, Tensor input, const Dims *dims, th_dtype dtype, out, str op
):
    cdef th_view src, dst
    cdef flag mask[th.TH_MAX_RANK]
    cdef Released gil
    read(input, &src)
    cdef const flag *reduced = dim_mask(mask, dims, src.rank, op)
    th.th_view_init(&dst, dtype, NULL)
    check(th_reduced_shape(&dst, &src, reduced, dims.keep), op)
    result = destination_on(device_of(input), &dst, out, None if out is None else (input,), op)
    release_gil(&gil, th.th_view_count(&src), op, ANY_DEVICE, &dst, &src)
    acquire_gil(&gil, th_reduce(kind, parameter, &dst, NULL, &src, reduced), op)
    return write_out(result, out, op)


cdef Tensor accumulate(
    th_reduction kind, Tensor input, dim, keepdim, dtype, out, axis, keepdims, str op
):
    cdef Dims dims
    read_dims(&dims, dim, axis, keepdim, keepdims, op)
    cdef th_dtype type_num = sum_dtype(input, dtype, out, op)
    if kind == TH_REDUCE_MEAN:
        require_inexact(input.ref.dtype if dtype is None else type_num, op)
        require_inexact(type_num, op)
    if needs_cast(input.ref.dtype, type_num):
        input = converted(input, type_num, None, op)
    return reduce(kind, 0, input, &dims, type_num, out, op)


@operation(method=True)
def sum(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the sum along `dim`, or of all elements. Integers give int64 by default."""
    return accumulate(TH_REDUCE_SUM, input, dim, keepdim, dtype, out, axis, keepdims, "sum")


@operation(method=True)
def prod(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the product along `dim`, or of all elements. Integers give int64 by default."""
    return accumulate(TH_REDUCE_PRODUCT, input, dim, keepdim, dtype, out, axis, keepdims, "prod")


@operation(method=True)
def mean(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the mean along `dim`, or of all elements. Integers need a floating `dtype`."""
    return accumulate(TH_REDUCE_MEAN, input, dim, keepdim, dtype, out, axis, keepdims, "mean")


cdef Tensor complex_nanmean(Tensor input, const Dims *dims, str op):
    """Each part has its own mean, so that an overflow or an infinity stays out of the other."""
    cdef th_dtype part = th.th_to_real(input.ref.dtype)
    input = input.masked_fill(input.isnan(), complex(pyth.nan, pyth.nan))
    real = reduce(TH_REDUCE_NAN_MEAN, 0, input.real, dims, part, None, op)
    return pyth.complex(real, reduce(TH_REDUCE_NAN_MEAN, 0, input.imag, dims, part, None, op))


cdef Tensor skip_nan(
    th_reduction kind, Tensor input, dim, keepdim, dtype, out, axis, keepdims, str op
):
    cdef Dims dims
    read_dims(&dims, dim, axis, keepdim, keepdims, op)
    cdef th_dtype type_num = sum_dtype(input, dtype, out, op)
    if kind == TH_REDUCE_NAN_MEAN:
        require_inexact(input.ref.dtype, op)
        require_inexact(type_num, op)
    if th.th_is_floating(input.ref.dtype) and th.th_is_floating(type_num) and not device_of(input):
        if needs_cast(input.ref.dtype, type_num):
            input = converted(input, type_num, None, op)
        return reduce(kind, 0, input, &dims, type_num, out, op)
    if kind == TH_REDUCE_NAN_MEAN and th.th_is_complex(type_num):
        return write_out(complex_nanmean(input.to(dtype_object(type_num)), &dims, op), out, op)
    if th.th_is_inexact(input.ref.dtype):
        is_nan = input.isnan()
        input = input.masked_fill(is_nan, 0)
    if kind == TH_REDUCE_NAN_SUM:
        return accumulate(TH_REDUCE_SUM, input, dim, keepdim, dtype, out, axis, keepdims, op)
    counts = reduce(TH_REDUCE_SUM, 0, ~is_nan, &dims, th.TH_Long, None, op)
    result_type = dtype_object(type_num)
    wide = dtype_object(th.th_promote(type_num, th.TH_Double))
    totals = input.to(result_type).sum(dim, keepdim, dtype=wide, axis=axis, keepdims=keepdims)
    return write_out((totals / counts).to(result_type), out, op)


@operation(method=True)
def nansum(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the sum along `dim`, or of all elements, with NaN counted as 0."""
    return skip_nan(TH_REDUCE_NAN_SUM, input, dim, keepdim, dtype, out, axis, keepdims, "nansum")


@operation(method=True)
def nanmean(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the mean of the elements that are not NaN, along `dim` or of all."""
    return skip_nan(TH_REDUCE_NAN_MEAN, input, dim, keepdim, dtype, out, axis, keepdims, "nanmean")


cdef Tensor var_or_std(
    th_reduction kind, Tensor input, dim, unbiased, keepdim, correction, out, axis, keepdims, str op
):
    cdef Dims dims
    cdef double ddof = 1
    if type(dim) is bool and unbiased is None:
        dim, unbiased = None, dim
    if correction is not None:
        if unbiased is not None:
            raise TypeError(f"{op}: got both unbiased={unbiased} and correction={correction}")
        ddof = plain_number(correction, op)
    elif unbiased is not None:
        ddof = as_flag(unbiased, op, "unbiased")
    read_dims(&dims, dim, axis, keepdim, keepdims, op)
    cdef th_dtype dtype = widest_float(input.ref.dtype, out, op)
    if not th.th_is_complex(input.ref.dtype):
        return reduce(kind, ddof, input, &dims, dtype, out, op)
    real = reduce(kind, ddof, input.real, &dims, dtype, None, op)
    imag = reduce(kind, ddof, input.imag, &dims, dtype, None, op)
    if kind == TH_REDUCE_VARIANCE:
        return write_out(real + imag, out, op)
    return write_out(pyth.complex(real, imag).abs(), out, op)


@operation(method=True)
def var(
    Tensor input not None,
    dim: Shape | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the variance: the sum of squared deviations from the mean, over n - `correction`.

    The correction is 1 by default, and 0 with `unbiased=False`.
    """
    return var_or_std(
        TH_REDUCE_VARIANCE, input, dim, unbiased, keepdim, correction, out, axis, keepdims, "var"
    )


@operation(method=True)
def std(
    Tensor input not None,
    dim: Shape | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the standard deviation, which is the square root of `var`."""
    return var_or_std(
        TH_REDUCE_DEVIATION, input, dim, unbiased, keepdim, correction, out, axis, keepdims, "std"
    )


cdef Tensor vector_norm(double power, Tensor input, const Dims *dims, th_dtype dtype, out, str op):
    if th.th_is_complex(dtype) and power != 2:
        input = input.to(dtype_object(dtype)).abs()
    return reduce(TH_REDUCE_NORM, power, input, dims, th.th_to_real(dtype), out, op)


@operation(method=True)
def norm(
    Tensor input not None,
    p: Number | str | None = "fro",
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the `p`-norm of the elements along `dim`, or of all of them.

    "fro" is the 2-norm, and 0 counts nonzero elements. "nuc" sums a matrix's singular values.
    """
    cdef Dims dims
    cdef th_dtype input_dtype = input.ref.dtype
    cdef th_dtype type_num = input_dtype if dtype is None else as_dtype(dtype, "norm")
    if isinstance(p, str):
        if p == "nuc":
            dim = (-2, -1) if dim is None else dim
            return pyth.linalg.norm(input, p, dim, keepdim, dtype=dtype, out=out)
        if p != "fro":
            raise ValueError(f"norm: p must be a number, 'fro' or 'nuc', got {p!r:.80}")
        p = None
    cdef double power = 2 if p is None else plain_number(p, "norm")
    read_dims(&dims, dim, None, keepdim, False, "norm")
    require_inexact(input_dtype, "norm")
    if th.th_is_complex(type_num) and not th.th_is_complex(input_dtype):
        raise TypeError(f"norm: dtype must be real for {input.dtype}, got {dtype_object(type_num)}")
    if th.th_promote(input_dtype, type_num) != type_num:
        raise TypeError(f"norm: {dtype_object(type_num)} cannot hold every value of {input.dtype}")
    check_output(out, th.th_to_real(type_num), "norm")
    return vector_norm(power, input, &dims, type_num, out, "norm")


@operation(method=True)
def dist(Tensor input not None, Tensor other not None, p: Number = 2) -> Tensor:
    """Return the `p`-norm of `input - other`."""
    cdef Dims dims
    cdef double power = plain_number(p, "dist")
    read_dims(&dims, None, None, False, False, "dist")
    require_inexact(th.th_promote(input.ref.dtype, other.ref.dtype), "dist")
    cdef Tensor difference = <Tensor?>(input - other)
    return vector_norm(power, difference, &dims, difference.ref.dtype, None, "dist")


cdef Tensor complex_logsumexp(Tensor input, Dims dims):
    cdef bint keep = dims.keep
    cdef th_dtype dtype = input.ref.dtype, part = th.th_to_real(dtype)
    dims.keep = True
    cdef th_reduction largest = TH_REDUCE_MAX if input.numel() else TH_REDUCE_SUM
    shift = reduce(largest, 0, input.real, &dims, part, None, "logsumexp").nan_to_num(0, 0, 0)
    dims.keep = keep
    sums = reduce(TH_REDUCE_SUM, 0, (input - shift).exp_(), &dims, dtype, None, "logsumexp")
    return sums.log_().add_(shift.view_as(sums))


@operation(method=True)
def logsumexp(
    Tensor input not None,
    dim: Shape | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return `log(sum(exp(input)))` along `dim`, without overflow on the way."""
    cdef Dims dims
    read_dims(&dims, dim, axis, keepdim, keepdims, "logsumexp")
    cdef th_dtype dtype = input.ref.dtype
    if th.th_is_complex(dtype):
        return write_out(complex_logsumexp(input, dims), out, "logsumexp")
    dtype = widest_float(default_dtype() if is_integral(dtype) else dtype, out, "logsumexp")
    return reduce(TH_REDUCE_LOG_SUM_EXP, 0, input, &dims, dtype, out, "logsumexp")
