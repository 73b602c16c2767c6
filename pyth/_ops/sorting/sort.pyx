"""`sort`, `argsort`, `topk`, `kthvalue`, `median`, `nanmedian` and `mode`."""

from libc.math cimport NAN

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag, read_dim, read_keepdim, require_numeric
from pyth._core.dtypes cimport dtype_object
from pyth._core.engine cimport th_status, th_view
from pyth._core.operands cimport (
    HOST_ONLY, Released, acquire_gil, check_output, destination, destination_pair, output_pair,
    release_gil, write_out, write_out_pair
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_count, as_long, wrap_dim
from pyth._core.tensor cimport Tensor, allocate, read

from pyth import return_types
from pyth._core import forms
from pyth._core.declare import operation


cdef extern from "ops/sort/sort.h" nogil:
    ctypedef struct th_sort_operands:
        const th_view *values
        const th_view *indices
        const th_view *src
        int dim

    th_status th_sort(const th_sort_operands *operands, bint descending)
    th_status th_kth_value(const th_sort_operands *operands, long rank, bint nan_wins)
    th_status th_nan_median(const th_sort_operands *operands)
    long th_count_numbers(const th_view *src)
    th_status th_mode(const th_sort_operands *operands)
    th_status th_kth_of_all(void *value, const th_view *src, long rank, bint nan_wins)


cdef enum Kind:
    ARGSORT
    SORT
    TOPK
    # These give one element for each slice.
    KTHVALUE
    MEDIAN
    NANMEDIAN
    MODE


cdef int require_ordered(th_dtype dtype, str op) except -1:
    if th.th_is_complex(dtype):
        raise TypeError(f"{op}: the elements of {dtype_object(dtype)} have no order")
    return 0


cdef int check_length(Kind kind, long k, long length, int dim, str op) except -1:
    if kind >= KTHVALUE and length == 0:
        raise IndexError(f"{op}: dimension {dim} is empty")
    if (kind == TOPK or kind == KTHVALUE) and not (kind == KTHVALUE) <= k <= length:
        raise ValueError(f"{op}: k={k} is out of range for dimension {dim} of size {length}")
    return 0


cdef object sort_or_select(Kind kind, Tensor input, dim, axis, long k, bint flag, out, str op):
    """`flag` is `descending` or `keepdim`, whichever applies."""
    cdef th_view src, values, indices
    cdef th_sort_operands operands
    cdef th_status status
    cdef Released gil
    cdef long d = -1 if dim is None and axis is None else read_dim(dim, axis, None, op)
    require_ordered(input.ref.dtype, op)
    if TOPK <= kind < MODE:
        require_numeric(input.ref.dtype, op)
    cdef tuple outputs = (None, out) if kind == ARGSORT else output_pair(out, op)
    check_output(outputs[0], input.ref.dtype, op)
    check_output(outputs[1], th.TH_Long, op)

    read(input, &src)
    d = wrap_dim(d, src.rank, op)
    cdef long length = src.dim[d].size if src.rank else 1
    cdef bint drops_dim = src.rank == 0 or (kind >= KTHVALUE and not flag)
    check_length(kind, k, length, d, op)
    th.th_view_copy(&values, &src)
    if kind <= SORT:
        check(th.th_view_pack_in_order(&values), op)
    else:
        values.dim[d].size = k if kind == TOPK else 1
        if drops_dim and src.rank:
            th.th_view_select(&values, d, 0)
        check(th.th_view_pack(&values), op)
    th.th_view_copy(&indices, &values)
    indices.dtype = th.TH_Long

    if kind == ARGSORT:
        result = destination(&indices, out, None if out is None else (input,), op)
    else:
        result = destination_pair(&values, &indices, outputs, input, op)
    if drops_dim:
        check(th.th_view_unsqueeze(&values, d), op)
        check(th.th_view_unsqueeze(&indices, d), op)
    if src.rank == 0:
        check(th.th_view_unsqueeze(&src, 0), op)

    operands.values = NULL if kind == ARGSORT else &values
    operands.indices, operands.src, operands.dim = &indices, &src, d
    release_gil(&gil, th.th_view_count(&src), op, HOST_ONLY, &src, &indices, operands.values)
    if kind <= TOPK:
        status = th_sort(&operands, flag)
    elif kind == NANMEDIAN:
        status = th_nan_median(&operands)
    elif kind == MODE:
        status = th_mode(&operands)
    else:
        k = (length + 1) // 2 if kind == MEDIAN else k
        status = th_kth_value(&operands, k - 1, kind == MEDIAN)
    acquire_gil(&gil, status, op)

    if kind == ARGSORT:
        return write_out(result, out, op)
    return getattr(return_types, op)(write_out_pair(result, outputs, op))


@operation(method=True)
def sort(
    Tensor input not None,
    dim: int | None = None,
    descending: bool = False,
    *,
    stable: bool | None = None,
    axis: int | None = None,
    out: Sequence[Tensor] | None = None,
) -> Any:
    """Return the `values` sorted along `dim`, by default the last, and their `indices`.

    NaN is the largest value. The sort is always stable, whatever `stable` says.
    """
    as_flag(stable, "sort", "stable")
    cdef bint reverse = as_flag(descending, "sort", "descending")
    return sort_or_select(SORT, input, dim, axis, 0, reverse, out, "sort")


@operation(method=True)
def argsort(
    Tensor input not None,
    dim: int | None = None,
    descending: bool = False,
    *,
    stable: bool | None = None,
    axis: int | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the indices that `sort` gives."""
    as_flag(stable, "argsort", "stable")
    cdef bint reverse = as_flag(descending, "argsort", "descending")
    return sort_or_select(ARGSORT, input, dim, axis, 0, reverse, out, "argsort")


@operation(method=True, composite=True)
def msort(Tensor input not None, *, out: Tensor | None = None) -> Tensor:
    """Return the values sorted along the first dimension."""
    return forms.write_out(input.sort(0)[0], out, casts=False)


@operation(method=True)
def topk(
    Tensor input not None,
    k: int,
    dim: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    *,
    axis: int | None = None,
    out: Sequence[Tensor] | None = None,
) -> Any:
    """Return the `k` largest or smallest `values` along `dim`, and their `indices`.

    They are the first `k` that `sort` gives, whatever `sorted` says.
    """
    as_flag(sorted, "topk", "sorted")
    cdef bint reverse = as_flag(largest, "topk", "largest")
    return sort_or_select(TOPK, input, dim, axis, as_count(k, "topk", "k"), reverse, out, "topk")


@operation(method=True)
def kthvalue(
    Tensor input not None,
    k: int,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    axis: int | None = None,
    keepdims: bool = False,
    out: Sequence[Tensor] | None = None,
) -> Any:
    """Return the `k`th smallest `values` along `dim`, counting from 1, and their `indices`."""
    cdef long rank = as_long(k, "kthvalue", "k")
    cdef bint keep = read_keepdim(keepdim, keepdims, "kthvalue")
    return sort_or_select(KTHVALUE, input, dim, axis, rank, keep, out, "kthvalue")


cdef Tensor median_of_all(Tensor input, bint skips_nan, str op):
    cdef th_view src, dst
    cdef Released gil
    cdef double nan = NAN
    require_ordered(input.ref.dtype, op)
    require_numeric(input.ref.dtype, op)
    th.th_view_init(&dst, input.ref.dtype, NULL)
    result = allocate(&dst, op)
    read(input, &src)
    cdef long count = th.th_view_count(&src)
    if count == 0:
        th.th_convert_element(dst.dtype, th.th_view_data(&dst), th.TH_Double, &nan)
        return result
    release_gil(&gil, count, op, HOST_ONLY, &src, &dst)
    cdef long rank = (max(th_count_numbers(&src) if skips_nan else count, 1) - 1) >> 1
    acquire_gil(&gil, th_kth_of_all(th.th_view_data(&dst), &src, rank, not skips_nan), op)
    return result


cdef object any_median(Kind kind, Tensor input, dim, axis, keepdim, keepdims, out, str op):
    cdef bint keep = read_keepdim(keepdim, keepdims, op)
    if dim is not None or axis is not None:
        return sort_or_select(kind, input, dim, axis, 0, keep, out, op)
    if keep or out is not None:
        raise TypeError(f"{op}: keepdim and out need a dim")
    return median_of_all(input, kind == NANMEDIAN, op)


@operation(method=True)
def median(
    Tensor input not None,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    axis: int | None = None,
    keepdims: bool = False,
    out: Sequence[Tensor] | None = None,
) -> Any:
    """Return the median of all elements, or the `values` and `indices` of those along `dim`.

    Of two middle elements it is the lower. Where there is a NaN, it is the first NaN.
    """
    return any_median(MEDIAN, input, dim, axis, keepdim, keepdims, out, "median")


@operation(method=True)
def nanmedian(
    Tensor input not None,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    axis: int | None = None,
    keepdims: bool = False,
    out: Sequence[Tensor] | None = None,
) -> Any:
    """Return the `median` of the elements that are not NaN, or NaN if there are none."""
    return any_median(NANMEDIAN, input, dim, axis, keepdim, keepdims, out, "nanmedian")


@operation(method=True)
def mode(
    Tensor input not None,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    axis: int | None = None,
    keepdims: bool = False,
    out: Sequence[Tensor] | None = None,
) -> Any:
    """Return the smallest most frequent `values` along `dim`, and their last `indices`."""
    cdef bint keep = read_keepdim(keepdim, keepdims, "mode")
    return sort_or_select(MODE, input, dim, axis, 0, keep, out, "mode")
