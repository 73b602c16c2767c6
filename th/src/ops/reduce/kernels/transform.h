/* Elementwise steps before and after accumulation. Each `dtype` is Float or Double. */
#pragma once

#include "ops/reduce/kernels/accumulate.h"

typedef enum {
    TH_MAP_NONE,
    TH_MAP_NONZERO,
    TH_MAP_NOT_NAN,
    TH_MAP_POWER,
    TH_MAP_EXP,
    TH_MAP_LOG,
    TH_MAP_FLOAT_LOG, /* no more exact than a float needs */
    TH_MAP_RECIPROCAL
} th_map_kind;

/* In place, on aligned elements with two cache lines of padding after them. The power, which is of
 * the absolute value, the logarithms and the reciprocal are for Double only. */
TH_KERNEL(void, th_map_in_place, th_map_kind kind, th_dtype dtype, void *data, long count,
          double power);

/* Subtracts or multiplies by `operands`, one for each accumulator, broadcast over the block. `dst`
 * is the block itself, or does not overlap it. */
typedef enum { TH_BROADCAST_SUB, TH_BROADCAST_MUL } th_broadcast_op;
TH_KERNEL(void, th_apply_broadcast, th_broadcast_op kind, th_dtype dtype, char *dst, long dst_pitch,
          const th_block *block, const double *operands);

/* Fills accumulators of `size` bytes, and the padding that a kernel will read. */
TH_KERNEL(void, th_fill_accumulators, long size, void *acc, long count, int64_t bits);

/* Adds each error to its sum, unless the error is not finite. */
TH_KERNEL(void, th_add_finite, double *sums, const double *errors, long count);

/* Writes each value over `divisor`, or the square root of that. NaNs are made canonical, since
 * instruction sets differ in which operand's they propagate. `dst` may be `values`. Returns whether
 * all the values were finite and at least `threshold` in magnitude, which must be 0 for a plain
 * quotient. */
TH_KERNEL(bool, th_finalize, th_dtype dtype, char *dst, const double *values, long count,
          double divisor, bool root, double threshold);
