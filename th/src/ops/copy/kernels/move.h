/* Kernels that copy elements of `size` bytes without reading their values. Steps and pitches are in
 * bytes. Nothing needs alignment, and operands must not overlap. */
#pragma once

#include <string.h>

#include "simd/dispatch.h"

/* Goes up through memory a cache line at a time, so `src` may overlap from a line above `dst`. */
TH_KERNEL(void, th_copy_forwards, char *dst, const char *src, long bytes);

/* memmove without its slow case. On AMD's processors its string instruction is ten times slower if
 * `dst` is just past `src` modulo the page size, as with neighbouring blocks from malloc. */
TH_INLINE void th_copy_bytes(char *dst, const char *src, long bytes)
{
    uintptr_t distance = (uintptr_t)dst - (uintptr_t)src;
    if (bytes < 2048 || (distance - 1) % 4096 >= 31 || distance < (uintptr_t)bytes)
        memmove(dst, src, bytes);
    else
        TH_BEST(th_copy_forwards)(dst, src, bytes);
}

TH_KERNEL(void, th_fill, long size, char *dst, const void *value, long count,
          const th_cache_hints *hints);

/* Packs `count` elements that lie `src_step` apart. */
TH_KERNEL(void, th_pack_strided, long size, char *dst, const char *src, long src_step, long count);

/* Packs `count` contiguous elements from `src` downwards. */
TH_KERNEL(void, th_reverse, long size, char *dst, const char *src, long count,
          const th_cache_hints *hints);
