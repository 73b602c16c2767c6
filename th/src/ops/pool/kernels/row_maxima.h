#pragma once

#include "ops/pool/axis.h"
#include "simd/dispatch.h"

/* The maxima of the sliding windows from `begin` to `end` of one row. Its lanes are neighbouring
 * windows, so it needs no table and no other rows, but it finds no indices. */
TH_KERNEL(void, th_row_maxima, float *dst, const float *src, const th_pool_axis *axis, long begin,
          long end);
