/* Sorting, selection and unique. NaN is the largest value, the two zeros are equal, and equal
 * elements keep their order.
 *
 * The caller checks every view's bounds, and that no dtype is complex. Inputs may have any strides
 * and alignment. Outputs are aligned, and overlap neither themselves nor anything else. Indices are
 * Long, and count from 0. */
#pragma once

#include "core/view.h"

/* For work on each slice of `src` along `dim`. All three views have one rank, which is at least 1,
 * and the same sizes in the other dimensions. */
typedef struct {
    const th_view *values; /* of the type of `src` */
    const th_view *indices;
    const th_view *src;
    int dim;
} th_sort_operands;

/* The outputs get as many of the first sorted elements as they have room for along `dim`, so this
 * is `topk` too. `values` may be NULL. */
TH_ENGINE th_status th_sort(const th_sort_operands *operands, bool descending);

/* In these, the outputs have size 1 along `dim`, and `src` has more than 0. */

/* The element that sorting would put at `rank`, from 0. With `propagates_nan`, a slice that holds a
 * NaN gives its first one instead. */
TH_ENGINE th_status th_kth_value(const th_sort_operands *operands, long rank, bool propagates_nan);
/* The lower median of the elements that are not NaN, or else the first NaN. */
TH_ENGINE th_status th_nan_median(const th_sort_operands *operands);
/* The smallest of the most frequent values, at its last index. No NaN equals another. */
TH_ENGINE th_status th_mode(const th_sort_operands *operands);

/* As th_kth_value, over all the elements. `value` is one element. */
TH_ENGINE th_status th_kth_of_all(void *value, const th_view *src, long rank, bool propagates_nan);
/* How many are not NaN. `src` has elements. */
TH_ENGINE long th_count_numbers(const th_view *src);

/* Storages that the caller must release. */
typedef struct {
    th_storage *values;
    th_storage *counts; /* Long, or NULL if not wanted */
    long count;
} th_unique_result;

/* The unique elements in ascending order. No NaN equals another. Unless `inverse` is NULL, it gets
 * the index among them of each element of `src`, in row-major order. */
TH_ENGINE th_status th_unique(th_unique_result *found, int64_t *inverse, const th_view *src,
                              bool with_counts);
/* Likewise for the slices along dimension 0, in lexicographic order. `src` is contiguous, and
 * only that dimension may be empty. */
TH_ENGINE th_status th_unique_slices(th_unique_result *found, int64_t *inverse, const th_view *src,
                                     bool with_counts);
/* The first of each run of equal elements, or of such slices. `src` is contiguous. */
TH_ENGINE th_status th_unique_consecutive(th_unique_result *found, int64_t *inverse,
                                          const th_view *src, bool by_slices, bool with_counts);
