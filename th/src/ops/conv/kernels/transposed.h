/* Moves floats between a tensor and vectors that have a channel in each lane. */
#pragma once

#include "ops/conv/kernels/spans.h"

/* Transposes the squares within the segments, and then the square of segments. */
TH_INLINE void transpose_vectors(floats *rows)
{
    vector v[LANES];
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i += 4) {
        vector a = (vector)rows[i], b = (vector)rows[i + 1];
        vector c = (vector)rows[i + 2], d = (vector)rows[i + 3];
        vector low = ZIP(4, a, b, lo), high = ZIP(4, a, b, hi);
        vector next_low = ZIP(4, c, d, lo), next_high = ZIP(4, c, d, hi);
        v[i] = ZIP(8, low, next_low, lo), v[i + 1] = ZIP(8, low, next_low, hi);
        v[i + 2] = ZIP(8, high, next_high, lo), v[i + 3] = ZIP(8, high, next_high, hi);
    }
    TH_REPEAT (i, 4) {
#if defined(__AVX512F__)
#define PICK(a, b, segments) _mm512_shuffle_f32x4((floats)(a), (floats)(b), segments)
        floats even = PICK(v[i], v[i + 4], 0x88), odd = PICK(v[i], v[i + 4], 0xDD);
        floats next_even = PICK(v[i + 8], v[i + 12], 0x88),
               next_odd = PICK(v[i + 8], v[i + 12], 0xDD);
        rows[i] = PICK(even, next_even, 0x88), rows[i + 8] = PICK(even, next_even, 0xDD);
        rows[i + 4] = PICK(odd, next_odd, 0x88), rows[i + 12] = PICK(odd, next_odd, 0xDD);
#undef PICK
#elif defined(__AVX2__)
        rows[i] = _mm256_permute2f128_ps((floats)v[i], (floats)v[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps((floats)v[i], (floats)v[i + 4], 0x31);
#else
        rows[i] = (floats)v[i];
#endif
    }
}

/* `count` positions of up to LANES channels. */
typedef struct {
    long channels, channel_step, count, step;
} strip;

TH_INLINE void prefetch_next_channels(const float *at, strip s)
{
    th_prefetch((const char *)at, s.channel_step * VECTOR_BYTES);
}

/* Fills a vector for each position. Lanes past the last channel repeat it, or are 0. */
static inline void load_strip(floats *dst, const float *src, strip s)
{
    if (s.channel_step == 1) {
        span lanes = span_of(0, s.channels);
        for (long x = 0; x < s.count; x++)
            dst[x] = load_span(src + x * s.step, lanes);
    } else if (s.step == 1) {
        for (long x = 0; x < s.count; x += LANES) {
            floats rows[LANES];
            span lanes = span_of(0, s.count - x);
            const float *row = src + x;
            TH_REPEAT (c, LANES) {
                rows[c] = load_span(row, lanes);
                prefetch_next_channels(row, s);
                row += c + 1 < s.channels ? s.channel_step : 0;
            }
            transpose_vectors(rows);
            TH_REPEAT (i, LANES)
                if (x + i < s.count)
                    dst[x + i] = rows[i];
        }
    } else {
        for (long x = 0; x < s.count; x++) {
            dst[x] = (floats){0};
            for (long c = 0; c < s.channels; c++)
                ((float *)&dst[x])[c] = src[x * s.step + c * s.channel_step];
        }
    }
}

/* The reverse, for a dense tensor: one of its steps is 1. It reads whole squares from `src`. */
static inline void store_strip(float *dst, const floats *src, strip s)
{
    if (s.channel_step == 1) {
        for (long x = 0; x < s.count; x++)
            store_reals(4, (char *)(dst + x * s.step), src[x], s.channels);
        return;
    }
    for (long x = 0; x < s.count; x += LANES) {
        floats rows[LANES];
        TH_REPEAT (i, LANES)
            rows[i] = src[x + i];
        transpose_vectors(rows);
        const long count = th_min(LANES, s.count - x);
        float *row = dst + x;
#pragma GCC unroll 16
        for (int c = 0; c < LANES; c++, row += s.channel_step) {
            prefetch_next_channels(row, s);
            if (c < s.channels)
                store_reals(4, (char *)row, rows[c], count);
        }
    }
}
