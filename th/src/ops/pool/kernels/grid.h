#pragma once

#include "ops/pool/grid_sample.h"
#include "simd/dispatch.h"

enum { TH_GRID_POINTS = 128 };

/* Up to TH_GRID_POINTS points, whose taps are found once for all the channels. */
typedef struct {
    const th_sampling *sampling;
    th_dtype dtype;
    int dims;
    bool transposed;         /* adds to `image`, rather than writing `samples` */
    long sizes[TH_MAX_AXES]; /* of the image, in the order of the grid's coordinates */
    long points, channels;
    long image_pitch, samples_pitch; /* the elements from one channel to the next */
    const char *grid;
    char *image, *samples;
} th_grid_block;

TH_KERNEL(void, th_sample_block, const th_grid_block *block);
