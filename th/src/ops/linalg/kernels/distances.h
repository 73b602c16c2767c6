#pragma once

#include "simd/dispatch.h"

/* `gain` times the squared distance from `row` to each of `count` consecutive others. Everything is
 * contiguous and aligned. */
TH_KERNEL(void, th_row_distances, th_dtype dtype, char *dst, const char *row, const char *others,
          long count, long length, const void *gain);
