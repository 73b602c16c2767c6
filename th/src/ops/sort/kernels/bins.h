/* Which of a histogram's equal bins each element falls in. */
#pragma once

#include "simd/dispatch.h"

typedef struct {
    th_dtype dtype; /* of the elements and the arithmetic: Float or Double */
    long bins;
    double low, high;
    double scale;       /* a power of two that keeps the arithmetic from overflowing */
    bool divides_first; /* by the range, and only then multiplies by the bins */
} th_binning;

static inline long th_bin_index_size(const th_binning *binning)
{
    return binning->bins <= 1 << 30 ? 4 : 8;
}

/* Writes each element's bin as an integer of that size, or -1 if it is out of range. `src` needs no
 * alignment. Returns true if all are in range. */
TH_KERNEL(bool, th_find_bins, void *indices, const char *src, long count,
          const th_binning *binning);
