/* The transforms of Winograd's F(4 x 4, 3 x 3), with a channel in each lane. A tile of 4 x 4
 * outputs then takes one product at each of 36 points, in place of 144. */
#pragma once

#include "ops/conv/correlation.h"

enum { TH_TILE_SIDE = 4, TH_PATCH_SIDE = 6, TH_POINTS = TH_PATCH_SIDE * TH_PATCH_SIDE };

/* A matrix for each point, with a row for each tile or input channel, and a column for each
 * channel. Rows are whole aligned vectors. Steps are in floats. */
typedef struct {
    float *data;
    long point_step, row_step;
} th_points;

/* A rectangle of tiles in some channels of one plane, outside which the elements count as 0. */
typedef struct {
    const th_planes *planes;
    float *data; /* the plane of the first channel, or NULL if that is padding too */
    long channels, top, left, rows, columns; /* the corner is in elements, and the size in tiles */
} th_tile_grid;

/* `stage` is aligned memory for this many vectors. That for weights takes 9 for each input. */
static inline long th_stage_vectors(long rows, long columns)
{
    return (rows * TH_TILE_SIDE + 2) * (columns * TH_TILE_SIDE + 2) + 16;
}

/* Transforms the 6 x 6 patches of an input, or else the 4 x 4 tiles of an output's gradient. */
TH_KERNEL(void, th_winograd_tiles, th_points dst, const th_tile_grid *src, bool is_input,
          void *stage);

/* Transforms the 3 x 3 taps that start at `src`, with the steps of `weight`. */
TH_KERNEL(void, th_winograd_weights, th_points dst, const float *src, const th_planes *weight,
          long inputs, long outputs, void *stage);

/* These transform products back, and return false if a result is not finite. One that is small
 * beside the products, as next to an outlier, has lost most of its bits to their rounding. */

/* `bias` may be NULL. For each vector of channels and each tile, `small` gets a bit for each
 * position where every channel is small. */
TH_KERNEL(bool, th_winograd_outputs, const th_tile_grid *dst, th_points src, const float *bias,
          void *stage, uint16_t *small);
/* Adds to sums[input * input_step + tap * outputs + output]. It also returns false if most of the
 * taps that are not 0 are small. */
TH_KERNEL(bool, th_winograd_add_taps, double *sums, long input_step, th_points src, long inputs,
          long outputs);
