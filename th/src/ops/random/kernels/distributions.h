/* Turns double uniforms into other distributions, in place, within a few ulp of libm's results. */
#pragma once

#include "simd/dispatch.h"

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
