/* Vectors of floats or doubles at the end of a row, and sums across their lanes. */
#pragma once

#include "simd/fused.h"
#include "simd/shuffle.h"

/* As load_reals and store_reals, but a whole vector needs no mask. */
TH_INLINE floats read_lanes(long size, const char *src, long count)
{
    return count == lane_count(size) ? (floats)load(src) : load_reals(size, src, count);
}

TH_INLINE void write_lanes(long size, char *dst, floats lanes, long count)
{
    if (count == lane_count(size))
        store(dst, (vector)lanes);
    else
        store_reals(size, dst, lanes, count);
}

/* The first lane of the result has the sum of them all. */
TH_INLINE floats fold_lanes(long size, floats lanes)
{
    TH_UNROLLED
    for (long half = VECTOR_BYTES / 2; half >= size; half /= 2)
        lanes = add_reals(size, lanes, (floats)shift_down((vector)lanes, half));
    return lanes;
}
