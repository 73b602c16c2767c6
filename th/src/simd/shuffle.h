/* The few vector steps that moving elements needs. A vector is one or two lanes of 16 bytes, and
 * shuffles stay within a lane, where they are cheapest. */
#pragma once

#include <string.h>

#include "base/compiler.h"

enum { LANE_BYTES = 16 };

#ifdef __AVX2__
#include <immintrin.h>

enum { LANES = 2 };
typedef __m256i vector;

/* The second lane is `apart` bytes after the first in memory. */
TH_INLINE vector load_lanes(const char *src, long apart)
{
    return _mm256_loadu2_m128i((const __m128i_u *)(src + apart), (const __m128i_u *)src);
}

TH_INLINE void store_lanes(char *dst, long apart, vector lanes)
{
    if (apart == LANE_BYTES)
        _mm256_storeu_si256((__m256i_u *)dst, lanes);
    else
        _mm256_storeu2_m128i((__m128i_u *)(dst + apart), (__m128i_u *)dst, lanes);
}

TH_INLINE void stream_line(char *dst, const char *src)
{
    _mm256_stream_si256((__m256i *)dst, _mm256_loadu_si256((const __m256i_u *)src));
    _mm256_stream_si256((__m256i *)dst + 1, _mm256_loadu_si256((const __m256i_u *)src + 1));
}

/* Interleaves the `lo` or the `hi` halves of two vectors. */
#define ZIP(size, a, b, half)                                                                      \
    (size == 1   ? _mm256_unpack##half##_epi8(a, b)                                                \
     : size == 2 ? _mm256_unpack##half##_epi16(a, b)                                               \
     : size == 4 ? _mm256_unpack##half##_epi32(a, b)                                               \
                 : _mm256_unpack##half##_epi64(a, b))

#else

enum { LANES = 1 };
typedef int8_t vector __attribute__((vector_size(LANE_BYTES)));
typedef int16_t vector16 __attribute__((vector_size(LANE_BYTES)));
typedef int32_t vector32 __attribute__((vector_size(LANE_BYTES)));
typedef int64_t vector64 __attribute__((vector_size(LANE_BYTES)));

TH_INLINE vector load_lanes(const char *src, long apart)
{
    (void)apart;
    vector lane;
    memcpy(&lane, src, sizeof lane);
    return lane;
}

TH_INLINE void store_lanes(char *dst, long apart, vector lane)
{
    (void)apart;
    memcpy(dst, &lane, sizeof lane);
}

TH_INLINE void stream_line(char *dst, const char *src)
{
    memcpy(dst, src, TH_CACHE_LINE);
}

#ifdef __clang__
#define SHUFFLE(type, a, b, ...) (vector) __builtin_shufflevector((type)a, (type)b, __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) (vector) __builtin_shuffle((type)a, (type)b, (type){__VA_ARGS__})
#endif

/* The positions that interleave 1, 2, 4 or 8 pairs, from position `i` of two vectors of `n`. */
#define PAIRS1(i, n) (i), (i) + (n)
#define PAIRS2(i, n) PAIRS1(i, n), PAIRS1(i + 1, n)
#define PAIRS4(i, n) PAIRS2(i, n), PAIRS2(i + 2, n)
#define PAIRS8(i, n) PAIRS4(i, n), PAIRS4(i + 4, n)

enum { HALF_lo, HALF_hi };
#define ZIP(size, a, b, half)                                                                      \
    (size == 1   ? SHUFFLE(vector, a, b, PAIRS8(HALF_##half * 8, 16))                              \
     : size == 2 ? SHUFFLE(vector16, a, b, PAIRS4(HALF_##half * 4, 8))                             \
     : size == 4 ? SHUFFLE(vector32, a, b, PAIRS2(HALF_##half * 2, 4))                             \
                 : SHUFFLE(vector64, a, b, PAIRS1(HALF_##half, 2)))
#endif

TH_INLINE void copy_line(char *dst, const char *src)
{
    /* The compiler would split a plain 32-byte copy in two. */
    typedef vector cell __attribute__((aligned(1), may_alias));
#pragma GCC unroll 4
    for (size_t at = 0; at < TH_CACHE_LINE; at += sizeof(vector))
        *(cell *)(dst + at) = *(const cell *)(src + at);
}
