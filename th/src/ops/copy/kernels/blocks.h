/* Kernels that copy blocks of any number of bytes, in order. Nothing needs alignment, and operands
 * must not overlap. `uncached` says that the blocks are worth prefetching. */
#pragma once

#include "simd/dispatch.h"

/* Blocks that lie at `offsets` from `data`, or if that is NULL, `step` apart. */
typedef struct {
    char *data;
    long step;
    const long *offsets;
} th_places;

TH_INLINE char *th_block_at(th_places blocks, long i)
{
    return blocks.data + (blocks.offsets ? blocks.offsets[i] : i * blocks.step);
}

/* A block up to this size is moved without a call. */
enum { TH_SMALL_BLOCK = 128 };

TH_KERNEL(void, th_move_blocks, long bytes, const th_places *to, const th_places *from, long count,
          bool uncached);

enum { TH_SHUFFLE_BYTES = 16 };

/* Byte i of each row of the destination is byte `order[i]` of that row of the source. */
typedef struct {
    long dst_pitch, src_pitch; /* up to TH_SHUFFLE_BYTES */
    char order[TH_SHUFFLE_BYTES];
} th_shuffle;

/* Gives how many rows it has done: nearly all, or none without an instruction for it. */
TH_KERNEL(long, th_shuffle_rows, char *dst, const char *src, long rows, const th_shuffle *shuffle);

/* `size` blocks that lie `step` apart, and indices into them. */
typedef struct {
    char *data;
    long step;
    const long *indices;
    long size, wrap; /* `wrap` is added to a negative index */
} th_indexed_blocks;

/* Gathers into `strided`, which has no offsets, or scatters from it. An index that is out of bounds
 * counts as 0, and makes the result false. */
TH_KERNEL(bool, th_move_indexed_blocks, long bytes, const th_indexed_blocks *indexed,
          const th_places *strided, long count, bool scatter, bool uncached);
