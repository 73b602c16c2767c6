/* Affine quantization: an integer stands for the float (integer - zero point) * scale. */
#pragma once

#include "simd/dispatch.h"

/* Element k of dense memory belongs to channel k / run % channels. */
typedef struct {
    th_dtype stored; /* Byte, Char or Int */
    bool per_tensor; /* then there is one channel, and PyTorch rounds a little differently */
    long channels, run;
    const double *scales, *zero_points;
} th_quantizer;

/* Converts elements `begin` to `end` of two dense arrays, which do not overlap. */
TH_KERNEL(void, th_quantize_range, const th_quantizer *quantizer, bool quantizing, void *integers,
          float *floats, long begin, long end);
