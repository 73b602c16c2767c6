#pragma once

#include "core/view.h"

/* Cumulative sums or products along `dim`, accumulated in order as Long or Double. Both views are
 * contiguous and of one shape, and their bounds have been checked. They are identical or do not
 * overlap. Elements are converted straight to the compute dtype of `dst`. A scalar counts as having
 * dimension 0. */
void th_scan(const th_view *dst, const th_view *src, int dim, bool product);

/* The same for views that may be on a device. */
TH_ENGINE th_status th_scan_any_device(const th_view *dst, const th_view *src, int dim,
                                       bool product);
