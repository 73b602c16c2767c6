from pyth._core.engine cimport TH_MAX_RANK, th_dtype, th_status, th_view
from pyth._core.tensor cimport Tensor


cdef extern from "<stdbool.h>":
    ctypedef unsigned char flag "bool"


cdef extern from "ops/reduce/reduce.h" nogil:
    ctypedef enum th_reduction:
        TH_REDUCE_SUM
        TH_REDUCE_PRODUCT
        TH_REDUCE_MEAN
        TH_REDUCE_VARIANCE
        TH_REDUCE_DEVIATION
        TH_REDUCE_NORM
        TH_REDUCE_LOG_SUM_EXP
        TH_REDUCE_NAN_SUM
        TH_REDUCE_NAN_MEAN
        TH_REDUCE_MAX
        TH_REDUCE_MIN
        TH_REDUCE_ANY
        TH_REDUCE_ALL

    th_status th_reduced_shape(th_view *dst, const th_view *src, const flag *reduced, bint keepdim)
    th_status th_reduce(
        th_reduction kind, double parameter, const th_view *values, const th_view *indices,
        const th_view *src, const flag *reduced,
    )


# The `dim` and `keepdim` of a call.
cdef struct Dims:
    int count  # or -1 for all of them
    bint keep
    long entries[TH_MAX_RANK]


cdef int read_dims(Dims *dims, dim, axis, keepdim, keepdims, str op) except -1
cdef const flag *dim_mask(flag *mask, const Dims *dims, int rank, str op) except? NULL
cdef th_dtype sum_dtype(Tensor input, dtype, out, str op) except *
cdef bint needs_cast(th_dtype input_dtype, th_dtype dtype) noexcept
cdef Tensor reduce(
    th_reduction kind, double parameter, Tensor input, const Dims *dims, th_dtype dtype, out, str op
)
