/* Cumulative sums and products of Long, Float or Double. */
#pragma once

#include "ops/reduce/kernels/accumulate.h"

/* `dst` is the block itself, or does not overlap it. `carries` are the block's accumulators, which
 * are Long for Long and otherwise doubles. */
TH_KERNEL(void, th_scan_block, bool product, th_dtype dtype, char *dst, long dst_pitch,
          const th_block *block, th_element *carries);
