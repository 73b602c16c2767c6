/* Kernels that check indices into a dimension. They are 64-bit, and need no alignment. */
#pragma once

#include "simd/dispatch.h"

typedef struct {
    long size;
    long base; /* the index of the first element: 0, or 1 for Torch7 */
    long wrap; /* added to a negative index: the size, or 0 where those are refused */
} th_bounds;

/* The prefetch distance for indices that are read in order, in bytes. */
enum { TH_INDICES_AHEAD = 4096 };

static inline bool th_index_in_bounds(long index, th_bounds bounds)
{
    unsigned long normalized = (unsigned long)index - bounds.base + (index < 0 ? bounds.wrap : 0);
    return normalized < (unsigned long)bounds.size;
}

TH_KERNEL(bool, th_indices_in_bounds, const char *indices, long count, const th_bounds *bounds);

/* Turns indices into offsets, adding those of `earlier` unless it is NULL. Either may alias
 * `offsets`. An index that is out of bounds counts as the first, and makes the result false. Each
 * is read once, since another thread may be writing it. */
TH_KERNEL(bool, th_indices_to_offsets, long *offsets, const char *indices, const long *earlier,
          long count, const th_bounds *bounds, long step);
