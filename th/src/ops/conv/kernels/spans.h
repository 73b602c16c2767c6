/* Loads and stores of a range of lanes, for rows that begin or end inside a vector. */
#pragma once

#include "simd/fused.h"
#include "simd/shuffle.h"

enum { LANES = VECTOR_BYTES / sizeof(float) };

#if defined(__AVX512F__)
typedef __mmask16 span;
#elif defined(__AVX2__)
typedef __m256i span;
#else
typedef struct {
    int begin, end;
} span;

static TH_NOINLINE __attribute__((unused, pure)) floats load_by_lane(const float *src, span lanes)
{
#define LANE(i) (lanes.begin <= i && i < lanes.end ? src[i] : 0)
    return (floats){LANE(0), LANE(1), LANE(2), LANE(3)};
#undef LANE
}
#endif

/* Lanes of 4 bytes. The bounds may lie outside the vector. */
TH_INLINE span span_of(long begin, long end)
{
    begin = th_min(th_max(begin, 0), LANES), end = th_min(th_max(end, 0), LANES);
#if defined(__AVX512F__)
    return ((1u << end) - 1) & (~0u << begin);
#elif defined(__AVX2__)
    return (span)(prefix_mask(4 * end) & ~prefix_mask(4 * begin));
#else
    return (span){begin, end};
#endif
}

/* The other lanes are 0, and their memory is not touched. */
TH_INLINE floats load_span(const float *src, span lanes)
{
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps(lanes, src);
#elif defined(__AVX2__)
    return _mm256_maskload_ps(src, lanes);
#else
    return lanes.end - lanes.begin == LANES ? (floats)load(src) : load_by_lane(src, lanes);
#endif
}

/* Every other element of two vectors' worth, of which only those in the spans are read. */
TH_INLINE floats load_evens(const float *src, span first, span second)
{
    floats a = load_span(src, first), b = load_span(src + LANES, second);
#if defined(__AVX512F__)
    return _mm512_permutex2var_ps(a, (native)(iota32() * 2), b);
#elif defined(__AVX2__)
    return (floats)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0x88), 0xD8);
#else
    return (floats)SHUFFLE(int32s, a, b, 0, 2, 4, 6);
#endif
}

TH_INLINE floats all_lanes(float value)
{
    return value - (floats){0};
}

typedef TH_UNALIGNED_VECTOR(float, 16) four_floats;

TH_INLINE four_floats add_segments(floats lanes)
{
#pragma GCC unroll 16
    for (long half = VECTOR_BYTES / 2; half >= SEGMENT_BYTES; half /= 2)
        lanes += (floats)shift_down((vector)lanes, half);
    return (four_floats){lanes[0], lanes[1], lanes[2], lanes[3]};
}
