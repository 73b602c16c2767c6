/* Kernels for a mask that is held as bits, the lowest first. Most give the number of set bits. */
#pragma once

#include "ops/copy/kernels/blocks.h"

enum { TH_WORD_BITS = 64, TH_MAX_CARRY = 4096 };

typedef struct {
    const uint64_t *words;
    long first;
    long count;
} th_bits;

/* Sets a bit for each byte that is not zero, and finds the largest. */
TH_KERNEL(long, th_bits_pack, uint64_t *words, uint8_t *largest, const char *bytes, long count);

/* Lists `offset + i * step` for each set bit i. */
TH_KERNEL(long, th_bits_list, long *offsets, const th_bits *bits, long offset, long step);

/* One step of unravelling flat indices: adds `start` to digits of base `size`. Each carry, plus
 * `next_start`, goes to `next`. Digits and carries are below TH_MAX_CARRY. */
TH_KERNEL(void, th_carry, long *digits, long *next, long count, long start, long size,
          long next_start);

/* Compresses blocks from `full`, which has one for every bit, into `packed`, which has one for each
 * set bit, or expands them back. Neither has offsets. Blocks of clear bits are never written. */
TH_KERNEL(long, th_bits_move, long bytes, const th_places *full, const th_places *packed,
          const th_bits *bits, bool expanding);
