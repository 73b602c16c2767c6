/* Covers the bytes of a position with vectors. `part` is their number if they do not fill one, and
 * otherwise 0. */
#pragma once

#include "simd/vector.h"

TH_INLINE long part_of(long bytes)
{
    return bytes < VECTOR_BYTES ? bytes : 0;
}

/* The last vector moves back to fit. */
#define FOR_EACH_VECTOR(at, bytes)                                                                 \
    for (long at = 0, last_ = (bytes) - VECTOR_BYTES, more_ = true; more_;                         \
         more_ = at < last_, at = th_min(at + VECTOR_BYTES, last_))

TH_INLINE vector load_part(long size, const char *src, long part)
{
    return part ? load_partial(size, src, part) : load(src);
}

TH_INLINE void store_part(char *dst, vector lanes, long part)
{
    if (part == sizeof(float)) /* which spares a call */
        memcpy(dst, &lanes, sizeof(float));
    else if (part)
        store_partial(dst, lanes, part);
    else
        store(dst, lanes);
}
