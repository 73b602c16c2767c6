#pragma once

#include "core/view.h"

/* Running sums or products along `dim`, taken in order and carried as Long or Double. Both views
 * are contiguous and of one shape, and their reach has been checked. They are the same elements or
 * share none. Elements are converted straight to Long, Float or Double, whichever the type of `dst`
 * calls for. A scalar counts as having dimension 0. */
void th_scan(const th_view *dst, const th_view *src, int dim, bool product);

/* The same for views that may be on a device. */
TH_ENGINE th_status th_scan_anywhere(const th_view *dst, const th_view *src, int dim, bool product);
