/* Loops that move elements of `size` bytes without reading their values. Steps and pitches are in
 * bytes. Nothing needs alignment, and operands must not overlap. */
#pragma once

#include "simd/dispatch.h"

TH_KERNEL(void, th_fill, long size, char *dst, const void *value, long count,
          const th_traffic *traffic);

/* Packs `count` elements that lie `src_step` apart. */
TH_KERNEL(void, th_gather, long size, char *dst, const char *src, long src_step, long count);

/* Packs `count` neighbouring elements from `src` downwards. */
TH_KERNEL(void, th_reverse, long size, char *dst, const char *src, long count,
          const th_traffic *traffic);
