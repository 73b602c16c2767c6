/* Running sums and products of Long, Float or Double. */
#pragma once

#include "ops/reduce/kernels/accumulate.h"

/* `dst` is the block itself, or does not overlap it. There is a carry for each of the block's
 * totals, which is Long for Long and otherwise a double. */
TH_KERNEL(void, th_scan_block, bool product, th_dtype dtype, char *dst, long dst_pitch,
          const th_block *block, th_element *carries);
