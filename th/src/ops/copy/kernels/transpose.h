/* Transposes of elements that are `size` bytes. Nothing needs alignment unless it says so. */
#pragma once

#include "simd/dispatch.h"

/* `dst` becomes `rows` by `columns`, from a `src` that is `columns` by `rows`. They do not overlap.
 * Pitches are in bytes. */
typedef struct {
    char *dst;
    long dst_pitch;
    const char *src;
    long src_pitch;
    long rows;
    long columns;
} th_transposition;

/* One pass along the source takes at most this many bytes of each destination row. */
enum { TH_TRANSPOSE_PASS_BYTES = 32 };

/* For a block that fits the cache. Unless `ahead` is 0, it prefetches the source that many bytes
 * on. */
TH_KERNEL(void, th_transpose, long size, const th_transposition *block, long ahead);

/* For a block far larger than the cache, which it writes with streaming stores. `dst` is aligned to
 * its elements, and `scratch` to a cache line, with TH_STRIP_PITCH bytes for each row. */
enum { TH_STRIP_PITCH = 2 * TH_CACHE_LINE };
TH_KERNEL(void, th_transpose_streaming, long size, const th_transposition *block, char *scratch);
