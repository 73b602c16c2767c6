/* Kernels that convert between dtypes, as core/element.h defines. Nothing needs alignment, and
 * operands must not overlap. */
#pragma once

#include "simd/dispatch.h"

TH_KERNEL(void, th_convert, th_dtype to, char *dst, th_dtype from, const char *src, long count,
          const th_cache_hints *hints);
/* Steps are in bytes. */
TH_KERNEL(void, th_convert_strided, th_dtype to, char *dst, long dst_step, th_dtype from,
          const char *src, long src_step, long count);
