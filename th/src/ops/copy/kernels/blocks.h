/* Loops that move blocks of any number of bytes, in order. Nothing needs alignment, and operands
 * must not overlap. `distant` says that the blocks are not in the cache. */
#pragma once

#include "ops/index/kernels/indices.h"

/* Where a series of blocks lie: at `offsets` from `data`, or if that is NULL, `step` apart. */
typedef struct {
    char *data;
    long step;
    const long *offsets;
} th_places;

/* A block up to this size is moved without a call. */
enum { TH_SMALL_BLOCK = 128 };

TH_KERNEL(void, th_move_blocks, long bytes, const th_places *to, const th_places *from, long count,
          bool distant);

enum { TH_SHUFFLE_BYTES = 16 };

/* Byte i of each row of the destination is byte `order[i]` of that row of the source. */
typedef struct {
    long dst_pitch, src_pitch; /* up to TH_SHUFFLE_BYTES */
    char order[TH_SHUFFLE_BYTES];
} th_shuffle;

/* Gives how many rows it has done: nearly all, or none without an instruction for it. */
TH_KERNEL(long, th_shuffle_rows, char *dst, const char *src, long rows, const th_shuffle *shuffle);

/* Here the offsets of `picked` are positions, from 0, among places that lie its `step` apart. One
 * that does not fit counts as 0, and makes the answer false. `packed` has no offsets. */
TH_KERNEL(bool, th_move_positioned, long bytes, const th_places *picked, const th_bounds *bounds,
          const th_places *packed, long count, bool writing, bool distant);
