/* Reductions over any set of dimensions. Their results depend on the operands' layouts but
 * not on the threads or the instruction set. */
#pragma once

#include "core/view.h"

typedef enum {
    /* These convert elements straight to the result's compute dtype: Long, Float or Double. Only
     * the first two allow an integer result. The first three take complex numbers to a complex
     * result, and the 2-norm takes them to a real one. */
    TH_REDUCE_SUM,
    TH_REDUCE_PRODUCT,
    TH_REDUCE_MEAN,
    TH_REDUCE_VARIANCE,  /* the parameter is the correction, subtracted from the count */
    TH_REDUCE_DEVIATION, /* likewise */
    TH_REDUCE_NORM,      /* the parameter is the order, p */
    TH_REDUCE_LOG_SUM_EXP,
    /* These skip NaN. They take floating elements, on the host. */
    TH_REDUCE_NAN_SUM,
    TH_REDUCE_NAN_MEAN,
    /* These give the first NaN, or else the first occurrence of the max or min of real numbers. */
    TH_REDUCE_MAX,
    TH_REDUCE_MIN,
    /* These give one byte each, of 0 or 1. */
    TH_REDUCE_ANY,
    TH_REDUCE_ALL,
} th_reduction;

/* `reduced` marks dimensions of `src`, and NULL marks them all. This gives `dst` the rank, sizes
 * and row-major strides of the result. */
TH_ENGINE th_status th_reduced_shape(th_view *dst, const th_view *src, const bool *reduced,
                                     bool keepdim);

/* The outputs have that shape, with any strides, and overlap nothing. Every view's bounds have been
 * checked, and all are on one device. Only max and min have `indices`, which are Long and count the
 * reduced elements in row-major order; either of their outputs may be NULL. Fails, having written
 * nothing, only for an empty reduction that has no identity. */
TH_ENGINE th_status th_reduce(th_reduction kind, double parameter, const th_view *values,
                              const th_view *indices, const th_view *src, const bool *reduced);
/* The same, computed as for values of dtype `to`, and rounded last to their own. As in Torch7, an
 * accumulator that overflows or underflows is not rescaled. */
TH_ENGINE th_status th_reduce_as(th_dtype to, th_reduction kind, double parameter,
                                 const th_view *values, const th_view *indices, const th_view *src,
                                 const bool *reduced);
