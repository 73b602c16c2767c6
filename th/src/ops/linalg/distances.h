#pragma once

#include "core/view.h"

/* dst[i][j] is `gain` times the squared distance between row i of `a` and row j of `b`. The three
 * are contiguous, aligned matrices of one of Torch7's arithmetic types, and `dst` overlaps neither
 * of the others. */
void th_squared_distances(const th_view *dst, const th_view *a, const th_view *b, const void *gain);
