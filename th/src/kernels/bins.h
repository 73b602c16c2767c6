/* Which of a histogram's equal bins each element falls in. */
#pragma once

#include "core/dtype.h"
#include "kernels/isa.h"

typedef struct {
    th_dtype dtype; /* of the elements and the arithmetic: Float or Double */
    long bins;
    double low, high;
    double scale; /* a power of two that keeps the arithmetic from overflowing */
} th_binning;

/* Lists the bins of the elements that are in range, and counts them. `src` needs no alignment. */
TH_KERNEL(long, th_find_bins, int64_t *numbers, const char *src, long count,
          const th_binning *binning);
