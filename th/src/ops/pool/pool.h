/* Pooling and interpolation over the last `dims` dimensions. The views have elements, do not
 * overlap, and are aligned. Either all are contiguous, or all have their channels last. */
#pragma once

#include "ops/pool/axis.h"

typedef struct {
    int dims;
    th_pool_axis axes[TH_MAX_AXES];
} th_pooling;

/* Of floats, doubles or longs. `indices`, unless NULL, gets each maximum's place in its plane, in
 * integers of the same width. A window of nothing but padding gives the lowest value, and -1. */
TH_ENGINE th_status th_max_pool(const th_view *dst, const th_view *indices, const th_view *src,
                                const th_pooling *pooling, bool channels_last);

/* Zeros, with each float or double of `src` put at its int or long index in the plane. To
 * `accumulate` is the gradient of th_max_pool: it adds them up, and skips -1. */
TH_ENGINE th_status th_max_unpool(const th_view *dst, const th_view *indices, const th_view *src,
                                  int dims, bool accumulate, bool channels_last);

/* Averages or interpolates floats or doubles, interpolates bytes, or copies any dtype. `transposed`
 * gives the gradient of floats or doubles, and so goes from the axes' outputs to their inputs. */
TH_ENGINE th_status th_resample(const th_view *dst, const th_view *src, const th_pooling *pooling,
                                bool transposed, bool channels_last);
