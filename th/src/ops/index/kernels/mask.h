/* Loops over a mask that is held as bits, the lowest first. Most give the number of set bits. */
#pragma once

#include "ops/copy/kernels/blocks.h"

enum { TH_WORD_BITS = 64, TH_MOST_CARRIED = 4096 };

typedef struct {
    const uint64_t *words;
    long first;
    long count;
} th_bits;

/* Sets a bit for each byte that is not zero, and finds the largest. */
TH_KERNEL(long, th_bits_pack, uint64_t *words, uint8_t *largest, const char *bytes, long count);

/* Lists `offset + i * step` for each set bit i. */
TH_KERNEL(long, th_bits_list, long *offsets, const th_bits *bits, long offset, long step);

/* Adds `start` to digits of base `size`. What each carries over, plus `next_start`, goes to `next`.
 * The digits come in below TH_MOST_CARRIED, and so do the carries go out. */
TH_KERNEL(void, th_carry, long *digits, long *next, long count, long start, long size,
          long next_start);

/* Moves blocks between `spread`, which has a place for every bit, and `packed`, which has one for
 * each set bit. Neither has offsets. The places of clear bits are never written. */
TH_KERNEL(long, th_bits_move, long bytes, const th_places *spread, const th_places *packed,
          const th_bits *bits, bool spreading);
