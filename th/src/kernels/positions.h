/* Loops over positions in a dimension of `size`, which count from its end if they are negative. */
#pragma once

#include "kernels/isa.h"

static inline bool th_position_fits(long position, long size)
{
    return (unsigned long)position + size < 2 * (unsigned long)size;
}

/* `positions` are 64-bit, and need no alignment. */
TH_KERNEL(bool, th_positions_fit, const char *positions, long count, long size);

/* Turns positions into offsets in place, adding those of `earlier` unless it is NULL. A position
 * that does not fit counts as 0. */
TH_KERNEL(void, th_positions_to_offsets, long *positions, const long *earlier, long count,
          long size, long step);
