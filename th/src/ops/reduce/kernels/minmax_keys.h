/* A th_key_map, applied to vectors. */
#pragma once

#include "ops/reduce/kernels/accumulate.h"
#include "simd/shuffle.h"

enum { FULL = -1 };

/* The first two are constants, on which each loop specialises. */
typedef struct {
    long size;
    bool sign_magnitude;
    vector mask, flip, offset, first_nan;
} encoder;

TH_INLINE encoder encoder_of(long size, bool sign_magnitude, const th_key_map *key_map)
{
    return (encoder){size,
                     sign_magnitude,
                     splat(size, key_map->mask),
                     splat(size, key_map->flip),
                     splat(size, key_map->offset),
                     splat(size, th_lowest_tie(key_map, size, ~th_min_key(size)))};
}

/* Its own inverse. */
TH_INLINE vector invert_negatives(long size, vector x)
{
    return x ^ (sign_mask(size, x) & splat(size, ~th_min_key(size)));
}

TH_INLINE vector encode(encoder enc, vector x)
{
    x = enc.sign_magnitude ? invert_negatives(enc.size, x) : x & enc.mask;
    return LANEWISE(uint, enc.size, x ^ enc.flip, -, enc.offset);
}

TH_INLINE vector decode(encoder enc, vector keys)
{
    vector x = LANEWISE(uint, enc.size, keys, +, enc.offset) ^ enc.flip;
    return enc.sign_magnitude ? invert_negatives(enc.size, x) : x;
}

/* `bytes` is FULL, or else how many may be read. */
TH_INLINE vector load_keys(encoder enc, const char *src, long bytes)
{
    return encode(enc, bytes == FULL ? load(src) : load_partial(enc.size, src, bytes));
}

/* th_lowest_tie, in every lane. */
TH_INLINE vector lowest_ties(encoder enc, vector keys)
{
    if (!enc.sign_magnitude)
        return keys;
    vector upper_zero = LANEWISE(uint, enc.size, (vector){0}, -, enc.offset);
    return select_equal(enc.size, keys, upper_zero, ~enc.offset,
                        min_lanes(enc.size, keys, enc.first_nan));
}

/* For a row shorter than a vector. */
TH_INLINE vector load_short_row(encoder enc, const char *src, long bytes)
{
    vector keys = load_keys(enc, src, bytes & (VECTOR_BYTES - 1));
    return select_lanes(prefix_mask(bytes), keys, splat(enc.size, th_min_key(enc.size)));
}
