"""`unique`, `unique_consecutive`, `histc`, `bincount` and the kernel of `histogram`."""

from libc.stdint cimport int64_t

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag, require_floating
from pyth._core.dtypes cimport as_dtype
from pyth._core.elements cimport store_element
from pyth._core.engine cimport th_dtype, th_status, th_storage, th_view
from pyth._core.operands cimport (
    HOST_ONLY, Released, acquire_gil, check_output, destination, release_gil, write_out
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_count, as_long, existing_dim, sizes_of
from pyth._core.tensor cimport Tensor, allocate, read, wrap
from pyth._ops.sorting.sort cimport require_ordered

from pyth._core.arguments import require_tensor
from pyth._core.declare import operation


cdef extern from "ops/sort/sort.h" nogil:
    ctypedef struct th_unique_result:
        th_storage *values
        th_storage *counts
        long count

    th_status th_unique(th_unique_result *found, int64_t *inverse, const th_view *src, bint counted)
    th_status th_unique_slices(th_unique_result *, int64_t *inverse, const th_view *, bint counted)
    th_status th_unique_consecutive(
        th_unique_result *found, int64_t *inverse, const th_view *src, bint by_slices, bint counted
    )


cdef extern from "ops/sort/histogram.h" nogil:
    ctypedef enum th_bin_edges:
        TH_PYTORCH_EDGES
    th_status th_histc(const th_view *dst, const th_view *, double low, double high, th_bin_edges)
    th_status th_histogram(const th_view *dst, const th_view *, const th_view *, const th_view *)
    th_status th_count_bins(long *bins, const th_view *src)
    th_status th_bincount(const th_view *dst, const th_view *src, const th_view *weights)


cdef void describe_vector(th_view *view, th_dtype dtype, th_storage *storage, long size) noexcept:
    th.th_view_of_storage(view, dtype, storage)
    view.dim[0].size = size


cdef void move_dim(th_view *view, int source, int to) noexcept:
    cdef int step = 1 if source < to else -1
    while source != to:
        th.th_view_transpose(view, source, source + step)
        source += step


cdef Tensor contiguous_slices(Tensor input, int dim, str op):
    """The elements in row-major order, once `dim` has become the first dimension."""
    cdef th_view view
    cdef int d
    read(input, &view)
    for d in range(view.rank):
        if d != dim and view.dim[d].size == 0:
            raise ValueError(f"{op}: the slices of {sizes_of(&view)} along {dim} are empty")
    move_dim(&view, dim, 0)
    return wrap(&view, op).contiguous()


cdef object find_unique(bint consecutive, Tensor input, return_inverse, return_counts, dim, str op):
    cdef th_view src, view
    cdef th_unique_result found
    cdef th_status status
    cdef Released gil
    cdef int64_t *inverse_data = NULL
    cdef bint with_inverse = as_flag(return_inverse, op, "return_inverse")
    cdef bint with_counts = as_flag(return_counts, op, "return_counts")
    cdef bint has_dim = dim is not None
    cdef long d = as_long(dim, op, "dim") if has_dim else 0
    cdef Tensor inverse = None, counts = None
    require_ordered(input.ref.dtype, op)
    if consecutive and not has_dim:
        input = input.contiguous()
    read(input, &src)
    if has_dim:
        d = existing_dim(d, src.rank, op)
        input = contiguous_slices(input, d, op)
        read(input, &src)
    if with_inverse:
        th.th_view_copy(&view, &src)
        view.dtype, view.rank = th.TH_Long, 1 if has_dim else src.rank
        check(th.th_view_pack(&view), op)
        inverse = allocate(&view, op)
        if th.th_view_count(&view):
            inverse_data = <int64_t *>th.th_view_data(&view)

    release_gil(&gil, th.th_view_count(&src), op, HOST_ONLY, &src)
    if consecutive:
        status = th_unique_consecutive(&found, inverse_data, &src, has_dim, with_counts)
    elif has_dim:
        status = th_unique_slices(&found, inverse_data, &src, with_counts)
    else:
        status = th_unique(&found, inverse_data, &src, with_counts)
    acquire_gil(&gil, status, op)
    try:
        src.storage, src.offset, src.rank = found.values, 0, src.rank if has_dim else 1
        src.dim[0].size = found.count
        check(th.th_view_pack(&src), op)
        move_dim(&src, 0, d)
        values = wrap(&src, op)
        if with_counts:
            describe_vector(&view, th.TH_Long, found.counts, found.count)
            counts = wrap(&view, op)
    finally:
        th.th_storage_release(found.values)
        th.th_storage_release(found.counts)
    if with_inverse and with_counts:
        return values, inverse, counts
    return (values, inverse) if with_inverse else (values, counts) if with_counts else values


@operation(method=True)
def unique(
    Tensor input not None,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Return the unique elements, or the unique slices along `dim`, always in ascending order.

    `return_inverse` adds each input element's index in the result, and `return_counts` adds how
    often each occurs. No NaN equals another.
    """
    as_flag(sorted, "unique", "sorted")
    return find_unique(False, input, return_inverse, return_counts, dim, "unique")


@operation(method=True)
def unique_consecutive(
    Tensor input not None,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Return the first of each run of equal elements, or of equal slices along `dim`.

    `return_inverse` and `return_counts` are as for `unique`.
    """
    return find_unique(True, input, return_inverse, return_counts, dim, "unique_consecutive")


@operation(method=True)
def histc(
    Tensor input not None,
    bins: int = 100,
    min: Number = 0,
    max: Number = 0,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Count the elements in `bins` equal bins from `min` to `max`, which the last bin includes.

    Other elements and NaN are ignored. If `min` equals `max`, the elements' own range is used.
    """
    cdef th_view src, dst
    cdef Released gil
    cdef double low, high
    cdef long count = as_long(bins, "histc", "bins")
    store_element(th.TH_Double, &low, min, "histc")
    store_element(th.TH_Double, &high, max, "histc")
    if count < 1:
        raise ValueError(f"histc: bins must be at least 1, got {count}")
    require_floating(input.ref.dtype, "histc")
    check_output(out, input.ref.dtype, "histc")
    describe_vector(&dst, input.ref.dtype, NULL, count)
    result = destination(&dst, out, (input,), "histc")
    read(input, &src)
    release_gil(&gil, th.th_view_count(&src) | count, "histc", HOST_ONLY, &dst, &src)
    acquire_gil(&gil, th_histc(&dst, &src, low, high, TH_PYTORCH_EDGES), "histc")
    return write_out(result, out, "histc")


cdef int read_inputs(Tensor input, Tensor weights, th_view *src, th_view *weights_view) except -1:
    read(input, src)
    if not th.th_is_integer(src.dtype):
        raise TypeError(f"bincount: expected integers, got {input.dtype}")
    if src.rank != 1:
        raise ValueError(f"bincount: expected a 1-D tensor, got shape {sizes_of(src)}")
    if weights is not None:
        read(weights, weights_view)
        if not th.th_view_same_shape(src, weights_view):
            raise ValueError(
                f"bincount: input has shape {sizes_of(src)}, but weights {sizes_of(weights_view)}"
            )
    return 0


@operation(method=True)
def bincount(Tensor input not None, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """Count how often each integer from 0 up occurs, in at least `minlength` bins.

    With `weights`, add those up instead: as `float32` if they are, and otherwise as `float64`.
    """
    cdef th_view src, weights_view, dst
    cdef Released gil
    cdef long bins = 0, min_bins = as_count(minlength, "bincount", "minlength")
    cdef th_view *weights_ptr = NULL if weights is None else &weights_view
    cdef th_dtype dtype = th.TH_Long
    if weights is not None:
        require_tensor(weights, "bincount", "weights")
        if not th.th_can_cast((<Tensor>weights).ref.dtype, th.TH_Double):
            raise TypeError(f"bincount: weights must be real, got {weights.dtype}")
    read_inputs(input, weights, &src, &weights_view)
    release_gil(&gil, src.dim[0].size, "bincount", HOST_ONLY, &src)
    acquire_gil(&gil, th_count_bins(&bins, &src), "bincount")

    if weights_ptr and bins:
        dtype = th.TH_Float if weights_view.dtype == th.TH_Float else th.TH_Double
    describe_vector(&dst, dtype, NULL, max(bins, min_bins))
    result = allocate(&dst, "bincount")
    read_inputs(input, weights, &src, &weights_view)
    cdef long work = src.dim[0].size | dst.dim[0].size
    release_gil(&gil, work, "bincount", HOST_ONLY, &dst, &src, weights_ptr)
    acquire_gil(&gil, th_bincount(&dst, &src, weights_ptr if bins else NULL), "bincount")
    return result


def count_between(Tensor input not None, Tensor edges not None, Tensor weights, dtype):
    """The kernel of `histogram`. The input is floating, and the other two have its dtype."""
    cdef th_view src, edges_view, weights_view, dst
    cdef Released gil
    cdef th_view *weights_ptr = NULL if weights is None else &weights_view
    cdef th_dtype result_dtype = as_dtype(dtype, "histogram")
    read(input, &src)
    read(edges, &edges_view)
    if edges_view.rank != 1 or edges_view.dim[0].size < 2:
        raise ValueError(f"expected a vector of 2 or more edges, got shape {sizes_of(&edges_view)}")
    if weights is not None:
        read(weights, weights_ptr)
        if not th.th_view_same_shape(&src, weights_ptr):
            raise ValueError(f"input is {sizes_of(&src)}, but weight is {sizes_of(weights_ptr)}")
    describe_vector(&dst, result_dtype, NULL, edges_view.dim[0].size - 1)
    result = allocate(&dst, "histogram")
    cdef long work = th.th_view_count(&src) | dst.dim[0].size
    release_gil(&gil, work, "histogram", HOST_ONLY, &dst, &src, &edges_view, weights_ptr)
    acquire_gil(&gil, th_histogram(&dst, &src, &edges_view, weights_ptr), "histogram")
    return result
