/* An axis as the table that the kernels read. */
#pragma once

#include "ops/pool/axis.h"

/* Padding is left out, so a window lies inside the input, and may be empty. */
typedef struct {
    long start, count;
} th_window;

typedef struct {
    long input, output, dilation;
    th_window *at;
    /* Tap t of window j has the weight at j * pitch + t * step. Those of TH_Byte are int32_t, with
     * `shift` bits of fraction. */
    char *weights;
    long pitch, step;
    int shift;
    char *divisors; /* one for each window's sum, or NULL */
} th_windows;

/* These take an axis with inputs and outputs. Free the table even if they fail. */

/* The windows alone, of a sliding or an adaptive axis. */
th_status th_windows_place(th_windows *table, const th_pool_axis *axis);
/* With weights for floats or doubles, or for the interpolation of TH_Byte. */
th_status th_windows_weigh(th_windows *table, const th_pool_axis *axis, th_dtype dtype,
                           bool transposed);

void th_windows_free(th_windows *table);
