#pragma once

#include "core/view.h"

/* Cumulative sums or products along `dim`, accumulated in order as Long or doubles. Both views are
 * contiguous and of one shape, and their bounds have been checked. They are identical or do not
 * overlap. Elements are converted straight to the compute dtype of `dst`. A scalar counts as having
 * dimension 0. */
void th_scan(const th_view *dst, const th_view *src, int dim, bool product);

/* The same for views that may be on a device. */
TH_ENGINE th_status th_scan_any_device(const th_view *dst, const th_view *src, int dim,
                                       bool product);

/* The rest take such views too, on the host. This one has an inexact `dst`. */
TH_ENGINE void th_log_cumsum_exp(const th_view *dst, const th_view *src, int dim);

/* cummax or cummin, for aligned outputs. `values` has the dtype of `src`, which is real. Bool must
 * be 0 or 1. */
TH_ENGINE void th_running_extrema(const th_view *values, const th_view *indices, const th_view *src,
                                  int dim, bool is_min);
