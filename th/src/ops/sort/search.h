/* Binary search and membership, in the order that sorting uses. The caller checks every view's
 * bounds. Inputs are real, may have any alignment, and are compared as `dtype`. `dst` is aligned
 * and contiguous, has the shape of `values`, and overlaps no input. */
#pragma once

#include "core/view.h"

/* How many elements of the sequence are below each value, or with `right` not above it, as Long or
 * Int. `sequence` is a vector, or else a contiguous batch with a row for each row of `values`.
 * Unless it is NULL, `sorter` has that shape, is contiguous, and holds the Long indices that sort
 * each row. */
TH_ENGINE th_status th_search_sorted(const th_view *dst, const th_view *values,
                                     const th_view *sequence, const th_view *sorter, th_dtype dtype,
                                     bool right);

/* Whether each value equals an element of `tests`, or the opposite, as Bool. NaN equals nothing. */
TH_ENGINE th_status th_is_in(const th_view *dst, const th_view *values, const th_view *tests,
                             th_dtype dtype, bool invert);
