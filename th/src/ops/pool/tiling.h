/* Shares planes among threads, as bands whose positions are wide enough to fill a vector. */
#pragma once

#include "ops/pool/kernels/bands.h"

/* `planes` dense arrays of positions, each of which has `inner` elements. */
typedef struct {
    th_band_kernel *kernel;
    th_dtype dtype;
    int dims;                     /* how many of the axes are used, which are the last ones */
    th_windows axes[TH_MAX_AXES]; /* the others are filled in */
    long planes, inner;
    const char *src;
    char *dst, *indices;
} th_planes;

th_status th_run_in_bands(th_planes *planes);
