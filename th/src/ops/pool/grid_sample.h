/* Interpolation at arbitrary points. */
#pragma once

#include "ops/pool/axis.h"

typedef enum { TH_GRID_LINEAR, TH_GRID_NEAREST, TH_GRID_CUBIC } th_grid_mode;
typedef enum { TH_GRID_ZEROS, TH_GRID_BORDER, TH_GRID_REFLECTION } th_grid_padding;

typedef struct {
    th_grid_mode mode; /* cubic only in two dimensions */
    th_grid_padding padding;
    bool align_corners;
    /* How many times the samples are differentiated along each of the grid's coordinates. */
    int orders[TH_MAX_AXES];
} th_sampling;

/* `image` is (N, C, ...) with 2 or 3 more sizes, whose product fits an int. `grid` is (N, ..., 2)
 * or (N, ..., 3), with the coordinate along the last dimension first, and `samples` is (N, C, ...).
 * All are contiguous and aligned floats or doubles, and have elements.
 *
 * This writes `samples`, or if `transposed`, the gradient `image` from that of the samples. */
TH_ENGINE void th_grid_sample(const th_view *samples, const th_view *image, const th_view *grid,
                              const th_sampling *sampling, bool transposed);
