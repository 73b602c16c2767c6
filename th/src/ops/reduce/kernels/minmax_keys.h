/* A th_ranking, applied to vectors. */
#pragma once

#include "ops/reduce/kernels/accumulate.h"
#include "simd/vector.h"

enum { WHOLE = -1 };

/* The first two are constants, on which each loop specialises. */
typedef struct {
    long size;
    bool sign_magnitude;
    vector keep, flip, offset, first_nan;
} ranker;

TH_INLINE ranker ranker_of(long size, bool sign_magnitude, const th_ranking *ranking)
{
    return (ranker){size,
                    sign_magnitude,
                    splat(size, ranking->keep),
                    splat(size, ranking->flip),
                    splat(size, ranking->offset),
                    splat(size, th_lowest_tie(ranking, size, ~th_lowest_key(size)))};
}

/* Its own inverse. */
TH_INLINE vector invert_negatives(long size, vector x)
{
    return x ^ (negatives(size, x) & splat(size, ~th_lowest_key(size)));
}

TH_INLINE vector keys_of(ranker by, vector x)
{
    x = by.sign_magnitude ? invert_negatives(by.size, x) : x & by.keep;
    return LANEWISE(uint, by.size, x ^ by.flip, -, by.offset);
}

TH_INLINE vector elements_of(ranker by, vector keys)
{
    vector x = LANEWISE(uint, by.size, keys, +, by.offset) ^ by.flip;
    return by.sign_magnitude ? invert_negatives(by.size, x) : x;
}

/* `bytes` is WHOLE, or else how many may be read. */
TH_INLINE vector keys_at(ranker by, const char *src, long bytes)
{
    return keys_of(by, bytes == WHOLE ? load(src) : load_first(by.size, src, bytes));
}

/* th_lowest_tie, in every lane. */
TH_INLINE vector lowest_ties(ranker by, vector keys)
{
    if (!by.sign_magnitude)
        return keys;
    vector upper_zero = LANEWISE(uint, by.size, (vector){0}, -, by.offset);
    return if_equals(by.size, keys, upper_zero, ~by.offset, smaller(by.size, keys, by.first_nan));
}

/* For a row shorter than a vector. */
TH_INLINE vector keys_of_short_row(ranker by, const char *src, long bytes)
{
    vector keys = keys_at(by, src, bytes & (VECTOR_BYTES - 1));
    return blend(first_bytes(bytes), keys, splat(by.size, th_lowest_key(by.size)));
}
