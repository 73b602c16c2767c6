/* Loops over positions in a dimension. They are 64-bit, and need no alignment. */
#pragma once

#include "simd/dispatch.h"

typedef struct {
    long size;
    long base; /* the position of the first place */
    long wrap; /* added to a negative position: the size, or 0 where those are refused */
} th_bounds;

/* How far ahead to prefetch positions that are read in order, in bytes. */
enum { TH_POSITIONS_AHEAD = 4096 };

static inline bool th_position_fits(long position, th_bounds bounds)
{
    unsigned long place = (unsigned long)position - bounds.base + (position < 0 ? bounds.wrap : 0);
    return place < (unsigned long)bounds.size;
}

TH_KERNEL(bool, th_positions_fit, const char *positions, long count, const th_bounds *bounds);

/* Turns positions into offsets, adding those of `earlier` unless it is NULL. Either may lie where
 * the offsets go. A position that does not fit counts as the first, and makes the answer false.
 * Each is read once, whoever else is writing it.
 */
TH_KERNEL(bool, th_positions_to_offsets, long *offsets, const char *positions, const long *earlier,
          long count, const th_bounds *bounds, long step);
