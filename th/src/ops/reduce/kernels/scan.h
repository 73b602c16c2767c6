/* Scans of a block's rows, or of its columns if it is read across. */
#pragma once

#include "ops/reduce/kernels/accumulate.h"

/* A running result: an integer for Long, and otherwise a double. A complex one takes two. */
typedef union {
    int64_t integer;
    double floating;
} th_carry;

/* Sums or products of Long, Float, Double or complex numbers. `dst` is the block itself, or does
 * not overlap it. `carries` are the block's accumulators. */
TH_KERNEL(void, th_scan_block, bool product, th_dtype dtype, char *dst, long dst_pitch,
          const th_block *block, th_carry *carries);

enum { TH_MAX_LOG_SUM_EXP_BLOCK = 2048 };

/* Likewise log(sum(exp(x))), of at most that many Double or ComplexDouble elements. Each slice has
 * two carries, which start as -inf and 0. */
TH_KERNEL(void, th_scan_log_sum_exp, th_dtype dtype, char *dst, long dst_pitch,
          const th_block *block, th_carry *carries);

/* The running maximum or minimum of whole slices of a real dtype, with its last index. NaN wins.
 * Both outputs have the block's strides. `values` is the block itself, or does not overlap it. */
TH_KERNEL(void, th_scan_extrema, bool is_min, th_dtype dtype, char *values, int64_t *indices,
          const th_block *block);
