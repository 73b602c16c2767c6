/* The two passes of a normalization and of its derivative: sums, then a pointwise formula. */
#pragma once

#include "simd/dispatch.h"

/* An array with a double for each cell has room for a multiple of this many. */
enum { TH_CELL_PADDING = 16 };

/* Rows of Float or Double elements. A row is `cells` adjacent runs of `length`, and a cell is the
 * same run of every row. `dst` may be either input. */
typedef struct {
    th_dtype dtype;
    char *dst;
    const char *src, *grad;
    long rows, pitch; /* in bytes */
    long cells, length;
    const char *weight, *bias; /* one for each element of a run, or NULL */
} th_cell_block;

/* With d = src - center, the sums of u and u d in each cell, as doubles. Here u is grad * weight,
 * or d if there is no `grad`. With `grad` but no `centers`, it gives only the sums of src * grad.
 */
TH_KERNEL(void, th_cell_sums, const th_cell_block *block, const double *centers, double *sums,
          double *products);

typedef enum {
    TH_STANDARDIZE,          /* ((src - center) scale + shift) weight + bias */
    TH_STANDARDIZE_BACKWARD, /* (grad gain weight + (src - center) slope + shift) scale */
    TH_SOFTMAX_BACKWARD,     /* (grad - center) src */
    TH_LOG_SOFTMAX_BACKWARD, /* grad - e^src center */
} th_cell_formula;

/* A formula reads the first 3, all 5, or only the first of these. */
enum { TH_CENTER, TH_SCALE, TH_SHIFT, TH_SLOPE, TH_GAIN, TH_COEFFICIENTS };

/* Each coefficient is an array with a value for each cell. */
TH_KERNEL(void, th_map_cells, th_cell_formula formula, const th_cell_block *block,
          double *const *coefficients);

/* For one row of at most TH_MAX_WEIGHTED_CELLS, adds the gradients of `weight` and `bias` to two
 * padded arrays. The coefficients are those of TH_STANDARDIZE. */
enum { TH_MAX_WEIGHTED_CELLS = 32 };
TH_KERNEL(void, th_add_weight_gradients, const th_cell_block *block, double *const *coefficients,
          double *weight_sums, double *bias_sums);

/* 1 / sqrt(variance + eps) */
TH_KERNEL(void, th_inverse_deviations, double *dst, const double *variances, long count,
          double eps);

static inline long th_padded_cells(long cells)
{
    return th_ceil_div(cells, TH_CELL_PADDING) * TH_CELL_PADDING;
}
