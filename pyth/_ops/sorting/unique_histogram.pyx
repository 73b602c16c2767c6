"""Distinct values and histograms."""

from libc.stdint cimport int64_t

from pyth._core cimport engine as th
from pyth._core.arguments cimport as_flag, require_floating
from pyth._core.elements cimport store_element
from pyth._core.engine cimport th_dtype, th_status, th_storage, th_view
from pyth._core.operands cimport (
    HOST_ONLY, Released, acquire_gil, check_output, destination, release_gil, write_out
)
from pyth._core.runtime cimport check
from pyth._core.shapes cimport as_count, as_long, existing_dim, sizes_of
from pyth._core.tensor cimport Tensor, allocate, read, wrap

from pyth._core.declare import operation


cdef extern from "ops/sort/sort.h" nogil:
    ctypedef struct th_unique_result:
        th_storage *values
        th_storage *counts
        long count

    th_status th_unique(th_unique_result *found, int64_t *inverse, const th_view *src, bint counted)
    th_status th_unique_slices(th_unique_result *, int64_t *inverse, const th_view *src, bint counted)


cdef extern from "ops/sort/histogram.h" nogil:
    ctypedef enum th_bin_edges:
        TH_PYTORCH_EDGES
    th_status th_histc(const th_view *dst, const th_view *src, double low, double high, th_bin_edges)
    th_status th_count_bins(long *bins, const th_view *src)
    th_status th_bincount(const th_view *dst, const th_view *src, const th_view *weights)


cdef void describe_vector(th_view *view, th_dtype dtype, th_storage *storage, long size) noexcept:
    th.th_view_init(view, dtype, storage)
    view.rank = 1
    view.dim[0] = th.th_dim(size, 1)


cdef void move_dim(th_view *view, int source, int to) noexcept:
    cdef int step = 1 if source < to else -1
    while source != to:
        th.th_view_transpose(view, source, source + step)
        source += step


cdef Tensor packed_slices(Tensor input, int dim):
    """The elements in row-major order, once `dim` has become the first dimension."""
    cdef th_view view
    cdef int d
    read(input, &view)
    for d in range(view.rank):
        if d != dim and view.dim[d].size == 0:
            raise ValueError(f"unique: the slices of {sizes_of(&view)} along {dim} are empty")
    move_dim(&view, dim, 0)
    return wrap(&view, "unique").contiguous()


@operation(method=True)
def unique(
    Tensor input not None,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Return the distinct elements, or the distinct slices along `dim`, always in ascending order.

    `return_inverse` adds the place among them of each of the input's, and `return_counts` adds how
    often each occurs. No NaN equals another.
    """
    cdef th_view src, view
    cdef th_unique_result found
    cdef Released gil
    cdef int64_t *places = NULL
    cdef bint inverted = as_flag(return_inverse, "unique", "return_inverse")
    cdef bint counted = as_flag(return_counts, "unique", "return_counts"), sliced = dim is not None
    cdef long d = as_long(dim, "unique", "dim") if sliced else 0
    cdef Tensor inverse = None, counts = None
    as_flag(sorted, "unique", "sorted")
    read(input, &src)
    if sliced:
        d = existing_dim(d, src.rank, "unique")
        input = packed_slices(input, d)
        read(input, &src)
    if inverted:
        th.th_view_copy(&view, &src)
        view.dtype, view.rank = th.TH_Long, 1 if sliced else src.rank
        check(th.th_view_pack(&view), "unique")
        inverse = allocate(&view, "unique")
        if th.th_view_count(&view):
            places = <int64_t *>th.th_view_data(&view)

    release_gil(&gil, th.th_view_count(&src), "unique", HOST_ONLY, &src)
    acquire_gil(
        &gil,
        th_unique_slices(&found, places, &src, counted)
        if sliced
        else th_unique(&found, places, &src, counted),
        "unique",
    )
    try:
        src.storage, src.offset, src.rank = found.values, 0, src.rank if sliced else 1
        src.dim[0].size = found.count
        check(th.th_view_pack(&src), "unique")
        move_dim(&src, 0, d)
        values = wrap(&src, "unique")
        if counted:
            describe_vector(&view, th.TH_Long, found.counts, found.count)
            counts = wrap(&view, "unique")
    finally:
        th.th_storage_release(found.values)
        th.th_storage_release(found.counts)
    if inverted and counted:
        return values, inverse, counts
    return (values, inverse) if inverted else (values, counts) if counted else values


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


cdef int read_weighted(Tensor input, Tensor weights, th_view *src, th_view *addends) except -1:
    read(input, src)
    if not th.th_is_integer(src.dtype):
        raise TypeError(f"bincount: needs integers, got {input.dtype}")
    if src.rank != 1:
        raise ValueError(f"bincount: needs one dimension, got size {sizes_of(src)}")
    if weights is not None:
        read(weights, addends)
        if not th.th_view_same_shape(src, addends):
            raise ValueError(
                f"bincount: the input has size {sizes_of(src)}, and the weights {sizes_of(addends)}"
            )
    return 0


@operation(method=True)
def bincount(Tensor input not None, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """Count how often each integer from 0 up occurs, in at least `minlength` bins.

    With `weights`, add those up instead: as `float32` if they are, and otherwise as `float64`.
    """
    cdef th_view src, addends, dst
    cdef Released gil
    cdef long bins = 0, fewest = as_count(minlength, "bincount", "minlength")
    cdef th_view *weighted = NULL if weights is None else &addends
    cdef th_dtype dtype = th.TH_Long
    if weights is not None and not isinstance(weights, Tensor):
        raise TypeError(f"bincount: weights must be a tensor, got {type(weights).__name__}")
    read_weighted(input, weights, &src, &addends)
    release_gil(&gil, src.dim[0].size, "bincount", HOST_ONLY, &src)
    acquire_gil(&gil, th_count_bins(&bins, &src), "bincount")

    if weighted and bins:
        dtype = th.TH_Float if addends.dtype == th.TH_Float else th.TH_Double
    describe_vector(&dst, dtype, NULL, max(bins, fewest))
    result = allocate(&dst, "bincount")
    read_weighted(input, weights, &src, &addends)
    release_gil(&gil, src.dim[0].size | dst.dim[0].size, "bincount", HOST_ONLY, &dst, &src, weighted)
    acquire_gil(&gil, th_bincount(&dst, &src, weighted if bins else NULL), "bincount")
    return result
