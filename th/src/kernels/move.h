/* Loops that move elements of `size` bytes without reading their values. Steps and pitches are in
 * bytes. Nothing needs alignment, and operands must not overlap. */
#pragma once

#include "kernels/isa.h"

TH_KERNEL(void, th_fill, long size, char *dst, const void *value, long count,
          const th_traffic *traffic);

/* Packs `count` elements that lie `src_step` apart. */
TH_KERNEL(void, th_gather, long size, char *dst, const char *src, long src_step, long count);

/* Where a series of blocks lie: at `offsets` from `data`, or if that is NULL, `step` apart. */
typedef struct {
    char *data;
    long step;
    const long *offsets;
} th_places;

/* A block up to this size is moved without a call. */
enum { TH_SMALL_BLOCK = 128 };

/* Moves blocks of any size, in order. `distant` says that the offsets lead out of the cache. */
TH_KERNEL(void, th_move_blocks, long bytes, const th_places *to, const th_places *from, long count,
          bool distant);
