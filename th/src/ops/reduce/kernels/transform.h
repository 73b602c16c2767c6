/* Element-wise steps before and after a fold. Each `dtype` is Float or Double. */
#pragma once

#include "ops/reduce/kernels/accumulate.h"

typedef enum {
    TH_MAP_NONE,
    TH_MAP_NONZERO,
    TH_MAP_POWER,
    TH_MAP_EXP,
    TH_MAP_LOG,
    TH_MAP_FLOAT_LOG, /* no more exact than a float needs */

    TH_MAP_RECIPROCAL
} th_map_kind;

/* In place, on aligned elements with two spare cache lines after them. The power, which is that
 * of the magnitude, the logarithms and the reciprocal are for Double only. */
TH_KERNEL(void, th_map_in_place, th_map_kind kind, th_dtype dtype, void *data, long count,
          double power);

/* Subtracts from each element, or multiplies it by, the operand of the total that it belongs to.
 * `dst` is the block itself, or does not overlap it. */
typedef enum { TH_SPREAD_SUBTRACT, TH_SPREAD_MULTIPLY } th_spread_kind;
TH_KERNEL(void, th_spread, th_spread_kind kind, th_dtype dtype, char *dst, long dst_pitch,
          const th_block *block, const double *operands);

/* Fills totals of `size` bytes, and the spare ones that a kernel will read. */
TH_KERNEL(void, th_start_totals, long size, void *totals, long count, int64_t bits);

/* Adds each error to its sum, unless it is not finite. */
TH_KERNEL(void, th_settle, double *sums, const double *errors, long count);

/* Writes each value over `divisor`, or the square root of that. Every NaN becomes the same one,
 * since instruction sets differ in which operand's they pass on. `dst` may be `values`. Gives
 * whether all the values were finite and no smaller in magnitude than `least`, which must be 0 for
 * a plain quotient. */
TH_KERNEL(bool, th_conclude, th_dtype dtype, char *dst, const double *values, long count,
          double divisor, bool root, double least);
