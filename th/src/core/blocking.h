/* Sizes for work that is done a block at a time. */
#pragma once

#include "base/scratch.h"
#include "core/parallel.h"

/* The size of the fewest equal parts of `count` that have about `most` at most. Unless there is
 * only one, it is a multiple of `grain`. */
static inline long th_even_part(long count, long most, long grain)
{
    if (count <= most)
        return count;
    return th_min(count, th_part_size(count, th_ceil_div(count, th_max(most, 1)), grain));
}

/* An odd number of cache lines, so that rows this far apart use all the sets of a cache. */
static inline long th_odd_pitch(long bytes)
{
    return th_round_to_cache_line(bytes) | TH_CACHE_LINE;
}
