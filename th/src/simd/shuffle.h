/* Shuffles: the operations that move data between the lanes of a vector. */
#pragma once

#include "simd/vector.h"

/* Moves the second group of `bytes`, a power of two, to the front. The rest is unspecified. */
TH_INLINE vector shift_down(vector lanes, long bytes)
{
    if (bytes < 8)
        return lanes >> 8 * bytes;
#if defined(__AVX512F__)
    native all = (native)lanes;
    if (bytes > 8)
        return (vector)(bytes == 32 ? _mm512_shuffle_i64x2(all, all, 0x4E)
                                    : _mm512_shuffle_i64x2(all, all, 0xB1));
#elif defined(__AVX2__)
    if (bytes > 8)
        return (vector)_mm256_permute4x64_epi64((native)lanes, 0x4E);
#endif
#ifdef INTRINSIC
    return INTRINSIC(unpackhi_epi64, lanes, lanes);
#else
    return (vector){lanes[1], lanes[0]};
#endif
}

TH_INLINE int64_t reduce_max(long size, vector lanes)
{
#pragma GCC unroll 6
    for (long half = VECTOR_BYTES / 2; half >= size; half /= 2)
        lanes = max_lanes(size, lanes, shift_down(lanes, half));
    return first_lane(size, lanes);
}

/* A vector is made of 128-bit segments, within which shuffles are cheapest. */
enum { SEGMENT_BYTES = 16, SEGMENTS = VECTOR_BYTES / SEGMENT_BYTES };

#ifndef __AVX512F__
/* In memory, a second segment is `spacing` bytes after the first. */
TH_INLINE vector load_segments(const char *src, long spacing)
{
#ifdef __AVX2__
    return (vector)_mm256_loadu2_m128i((const __m128i_u *)(src + spacing), (const __m128i_u *)src);
#else
    (void)spacing;
    return load(src);
#endif
}

TH_INLINE void store_segments(char *dst, long spacing, vector v)
{
    if (SEGMENTS == 1 || spacing == SEGMENT_BYTES)
        store(dst, v);
#ifdef __AVX2__
    else
        _mm256_storeu2_m128i((__m128i_u *)(dst + spacing), (__m128i_u *)dst, (native)v);
#endif
}
#endif

/* ZIP interleaves the `lo` or the `hi` halves of each segment of two vectors. */
#ifdef INTRINSIC
#define ZIP(size, a, b, half)                                                                      \
    (size == 1   ? INTRINSIC(unpack##half##_epi8, a, b)                                            \
     : size == 2 ? INTRINSIC(unpack##half##_epi16, a, b)                                           \
     : size == 4 ? INTRINSIC(unpack##half##_epi32, a, b)                                           \
                 : INTRINSIC(unpack##half##_epi64, a, b))
#else
#ifdef __clang__
#define SHUFFLE(type, a, b, ...) (vector) __builtin_shufflevector((type)a, (type)b, __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) (vector) __builtin_shuffle((type)a, (type)b, (type){__VA_ARGS__})
#endif

/* The indices that interleave 1, 2, 4 or 8 pairs, from lane `i` of two vectors of `n`. */
#define PAIRS1(i, n) (i), (i) + (n)
#define PAIRS2(i, n) PAIRS1(i, n), PAIRS1(i + 1, n)
#define PAIRS4(i, n) PAIRS2(i, n), PAIRS2(i + 2, n)
#define PAIRS8(i, n) PAIRS4(i, n), PAIRS4(i + 4, n)

enum { HALF_lo, HALF_hi };
#define ZIP(size, a, b, half)                                                                      \
    (size == 1   ? SHUFFLE(int8s, a, b, PAIRS8(HALF_##half * 8, 16))                               \
     : size == 2 ? SHUFFLE(int16s, a, b, PAIRS4(HALF_##half * 4, 8))                               \
     : size == 4 ? SHUFFLE(int32s, a, b, PAIRS2(HALF_##half * 2, 4))                               \
                 : SHUFFLE(int64s, a, b, PAIRS1(HALF_##half, 2)))
#endif

#ifdef __AVX2__
/* The rest needs AVX2, and a `size` of 4 or 8. */

/* Interleaves the low or the high halves of two whole vectors. */
TH_INLINE vector zip(long size, vector a, vector b, bool high)
{
#ifdef __AVX512F__
    int32s from = size == 4 ? (int32s){0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23}
                            : (int32s){0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23};
    return (vector)_mm512_permutex2var_epi32((native)a, (native)(from | 8 * high), (native)b);
#else
    native first = (native)ZIP(size, a, b, lo), second = (native)ZIP(size, a, b, hi);
    return (vector)(high ? _mm256_permute2x128_si256(first, second, 0x31)
                         : _mm256_permute2x128_si256(first, second, 0x20));
#endif
}

/* Lane i gets lane i ^ `flip`. */
TH_INLINE vector xor_lanes(long size, vector v, int flip)
{
#ifdef __AVX512F__
    return INTRINSIC(permutexvar_epi32, iota32() ^ (int)(flip * size / 4), v);
#else
    switch (flip * size / 4) {
    case 1: return (vector)_mm256_shuffle_epi32((native)v, 0xB1);
    case 2: return (vector)_mm256_shuffle_epi32((native)v, 0x4E);
    case 3: return (vector)_mm256_shuffle_epi32((native)v, 0x1B);
    }
    return INTRINSIC(permutevar8x32_epi32, v, iota32() ^ (int)(flip * size / 4));
#endif
}

/* Lanes whose index has `bit` come from `b`, and the others from `a`. */
TH_INLINE vector blend_by_bit(long size, vector a, vector b, int bit)
{
    native x = (native)a, y = (native)b;
#ifdef __AVX512F__
    unsigned mask = (0xFFFF / ((1 << bit) + 1)) << bit;
    return (vector)(size == 4 ? _mm512_mask_blend_epi32(mask, x, y)
                              : _mm512_mask_blend_epi64(mask, x, y));
#else
    return (vector)(bit * size == 4   ? _mm256_blend_epi32(x, y, 0xAA)
                    : bit * size == 8 ? _mm256_blend_epi32(x, y, 0xCC)
                                      : _mm256_blend_epi32(x, y, 0xF0));
#endif
}

/* For each mask of 8 lanes, the clear lanes in order and then the set ones, a hex digit each. */
#define SET_BELOW_(mask, lane) __builtin_popcount((mask) & ((1 << (lane)) - 1))
#define DIGIT_(mask, lane)                                                                         \
    (lane##u << 4 * ((mask) >> lane & 1 ? 8 - SET_BELOW_(mask, 8) + SET_BELOW_(mask, lane)         \
                                        : lane - SET_BELOW_(mask, lane)))
#define ROW_(m)                                                                                    \
    DIGIT_(m, 1) | DIGIT_(m, 2) | DIGIT_(m, 3) | DIGIT_(m, 4) | DIGIT_(m, 5) | DIGIT_(m, 6) |      \
        DIGIT_(m, 7)
#define ROWS_4_(m) ROW_(m), ROW_(m + 1), ROW_(m + 2), ROW_(m + 3)
#define ROWS_16_(m) ROWS_4_(m), ROWS_4_(m + 4), ROWS_4_(m + 8), ROWS_4_(m + 12)
#define ROWS_64_(m) ROWS_16_(m), ROWS_16_(m + 16), ROWS_16_(m + 32), ROWS_16_(m + 48)
static const uint32_t clear_lanes_first[256] = {ROWS_64_(0), ROWS_64_(64), ROWS_64_(128),
                                                ROWS_64_(192)};
/* The same for 4 lanes of 8 bytes, as pairs of 4. */
#define WIDE_(m) ROW_(((m) & 1) * 3 + ((m) & 2) * 6 + ((m) & 4) * 12 + ((m) & 8) * 24)
#define WIDE_4_(m) WIDE_(m), WIDE_(m + 1), WIDE_(m + 2), WIDE_(m + 3)
static const uint32_t clear_pairs_first[16] = {WIDE_4_(0), WIDE_4_(4), WIDE_4_(8), WIDE_4_(12)};

/* Compresses the lanes whose bit in `mask` is clear to the front, in order. The dropped lanes
 * follow them, unless the vector has 16. */
TH_INLINE vector drop_lanes(long size, vector v, unsigned mask)
{
#ifdef __AVX512F__
    if (size == 4)
        return (vector)_mm512_maskz_compress_epi32(~mask, (native)v);
    vector shifts = {0, 4, 8, 12, 16, 20, 24, 28};
    return INTRINSIC(permutexvar_epi64, splat(4, clear_lanes_first[mask]) >> shifts, v);
#else
    vector row = splat(4, size == 4 ? clear_lanes_first[mask] : clear_pairs_first[mask]);
    return INTRINSIC(permutevar8x32_epi32, v, INTRINSIC(srlv_epi32, row, iota32() * 4));
#endif
}
#endif
