/* Weighted sums of shifted inputs, which is what a convolution comes to. */
#pragma once

#include "simd/dispatch.h"

/* Offsets and steps are in elements. */
typedef struct {
    long input, weight;
} th_tap;

typedef struct {
    const th_tap *taps;
    long tap_count;
    long planes;
    th_tap plane_step;
} th_stencil;

/* Computes each of `count` sums, over the planes and then the taps in order. It may read and write
 * up to a cache line too far. */
TH_KERNEL(void, th_apply_stencil, th_dtype dtype, char *sums, const char *input,
          const char *weights, const th_stencil *stencil, long count);

/* dst = beta * dst + alpha * sums. `dst` needs no alignment, and is not read if `beta` is NULL. */
TH_KERNEL(void, th_blend_sums, th_dtype dtype, char *dst, long stride, const char *sums, long count,
          const void *alpha, const void *beta);
