/* The bulk steps of random generation. */
#pragma once

#include "simd/dispatch.h"

enum { TH_NORMAL_BLOCK = 16 };

/* Advances MT19937's 624 words to their next generation. */
TH_KERNEL(void, th_twist, unsigned long *state);
/* Turns state words into draws. */
TH_KERNEL(void, th_temper, uint32_t *draws, const unsigned long *state, long count);
/* Both, for full generations: faster, since the words are packed meanwhile. */
TH_KERNEL(void, th_generate, uint32_t *draws, unsigned long *state, long generations);

/* Follows one generation of 32-bit state words with `generations` more. */
TH_KERNEL(void, th_extend_state, uint32_t *words, long generations);
/* Whether PyTorch's 53 random bits from each pair of state words are below `limit`, as 0 or 1. */
TH_KERNEL(void, th_compare_pairs, uint8_t *mask, const uint32_t *words, long count, int64_t limit);

/* PyTorch's uniforms: one draw for each float, which is never `high`, and two for each double. */
TH_KERNEL(void, th_uniform_floats, float *out, const uint32_t *draws, long count, float low,
          float high);
TH_KERNEL(void, th_uniform_doubles, double *out, const uint32_t *draws, long count, double low,
          double width);

/* low + draw mod range, where a range of 0 stands for 2^64. */
TH_KERNEL(void, th_bounded_integers, long *out, const uint32_t *draws, long count, long low,
          unsigned long range);
/* Reduces each draw by a modulus that starts at `first` and falls by 1, staying above 1. */
TH_KERNEL(void, th_falling_remainders, uint32_t *draws, int count, int first);

/* PyTorch's Box-Muller layout: the first half of each block of draws gives radii, and the second
 * half angles. */
TH_KERNEL(void, th_normal_blocks, float *out, const uint32_t *draws, long blocks, float mean,
          float std);

/* These turn double uniforms into other distributions, in place, within a few ulp of libm. */
TH_KERNEL(void, th_exponentials, double *values, long count, double rate);
TH_KERNEL(void, th_cauchys, double *values, long count, double median, double scale);
TH_KERNEL(void, th_geometrics, double *values, long count, double log_of_failure);
/* Box-Muller on neighbours: an angle, then a radius. */
TH_KERNEL(void, th_normal_pairs, double *values, long pairs);
/* Box-Muller in the layout of th_normal_blocks. */
TH_KERNEL(void, th_double_normal_blocks, double *values, long blocks, double mean, double std);

typedef enum { TH_COMBINE_ADD, TH_COMBINE_MUL, TH_COMBINE_DIV, TH_COMBINE_LT } th_combine_op;

/* Combines each value with its operand, or with `common` if `operands` is NULL. */
TH_KERNEL(void, th_combine, th_combine_op op, double *values, const double *operands, double common,
          long count);
/* The index of the first value that is NaN or not from `low` to `high`, or else `count`. */
TH_KERNEL(long, th_first_outside, const double *values, long count, double low, double high);

/* A macro, so that it works at the width of its words and vectors of them need no packing. */
#define TH_TWISTED(word, next, middle)                                                             \
    ((middle) ^ (((word) & 0x80000000) | ((next) & 0x7FFFFFFF)) >> 1 ^ (-((next) & 1) & 0x9908B0DF))

static inline uint32_t th_temper_word(uint32_t word)
{
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680u;
    word ^= word << 15 & 0xEFC60000u;
    return word ^ word >> 18;
}
