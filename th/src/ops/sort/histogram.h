/* histc, histogram and bincount. The caller checks every view's bounds. Inputs may have any strides
 * and alignment. `dst` is aligned, is one contiguous dimension of bins, and overlaps no input. */
#pragma once

#include "core/view.h"

/* An element on the edge between two bins goes where each library's rounding puts it. */
typedef enum { TH_PYTORCH_EDGES, TH_TORCH7_EDGES } th_bin_edges;

/* Equal bins from `low` to `high`, which the last bin includes. Other elements are ignored. If the
 * two are equal, the elements' own range is used. `src` is floating, and `dst` is of any type.
 * Counts are exact until they are converted to that. */
TH_ENGINE th_status th_histc(const th_view *dst, const th_view *src, double low, double high,
                             th_bin_edges edges);

/* A bin runs from one of the `edges` up to the next, and the last includes its end. Those are a
 * vector of the dtype of `src`, which is floating. Unless they are NULL, `weights` are added up as
 * by th_bincount. Fails if the edges are not in order. */
TH_ENGINE th_status th_histogram(const th_view *dst, const th_view *src, const th_view *edges,
                                 const th_view *weights);

/* The bins that the integers in `src` need. None may be negative. */
TH_ENGINE th_status th_count_bins(long *bins, const th_view *src);
/* Counts each integer in `src` into a Long `dst`. Or else adds up `weights`, of the same shape, in
 * order and in double precision, into a floating one. */
TH_ENGINE th_status th_bincount(const th_view *dst, const th_view *src, const th_view *weights);
