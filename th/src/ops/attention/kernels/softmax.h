/* What attention does to a block of scores between its matrix products. */
#pragma once

#include "simd/dispatch.h"

/* A matrix whose rows are contiguous, and `step` bytes apart. */
typedef struct {
    char *data; /* NULL if there is none */
    long step;
} th_rows;

/* Each matrix starts at the block's first query, and at its first key if it has a column for each.
 * The rows of `scores` and `slopes` have room for a whole number of cache lines. */
typedef struct {
    th_dtype dtype; /* Float or Double */
    long queries, keys, value_width;
    long diagonal; /* query i sees the keys up to i + diagonal */
    bool has_earlier_keys, has_boolean_mask;
    double scale, kept_scale;
    th_rows scores, mask, kept, statistics, output;
    th_rows slopes, output_gradient; /* for the backward pass */
} th_score_block;

/* One step of an online softmax. It turns the products in `scores` into weights, brings the
 * statistics up to date, and scales down the output of earlier keys to make room for these. */
TH_KERNEL(void, th_softmax_step, const th_score_block *block);

/* Turns `scores` into weights by the final statistics, and `slopes` from the gradient of the
 * weights into that of the products. */
TH_KERNEL(void, th_softmax_step_backward, const th_score_block *block);
