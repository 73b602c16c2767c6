/* Dividing a loop among threads, for copies and every other family. */
#pragma once

#include "base/threads.h"
#include "core/loop.h"

/* Calls `function` on each tile of a merged loop, as th_parallel_for does on each index. */
void th_parallel_tiles(const th_loop *loop, th_tile tile, long work, th_tile_function *function,
                       void *context);

/* `count` times `bytes`, which saturates: an expanded tensor can have more than a long holds. */
static inline long th_work(long count, long bytes)
{
    long work;
    return __builtin_mul_overflow(count, bytes, &work) ? LONG_MAX : work;
}

/* The size of each of `parts` equal parts of `count`, rounded up to a multiple of `grain`. */
static inline long th_part_size(long count, long parts, long grain)
{
    return th_ceil_div(th_ceil_div(count, parts), grain) * grain;
}
