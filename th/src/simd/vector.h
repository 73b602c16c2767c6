/* The SIMD vector type, as wide as this instruction set allows, with its loads, stores, comparisons
 * and conversions. Each `size` is a constant: the bytes in a lane. A mask has all ones in the lanes
 * that it selects. */
#pragma once

#include "core/element.h"

#if defined(__AVX512F__)
#include <immintrin.h>
enum { VECTOR_BYTES = 64 };
typedef __m512i native;
#define INTRINSIC(name, a, b) (vector) _mm512_##name((native)(a), (native)(b))
#elif defined(__AVX2__)
#include <immintrin.h>
enum { VECTOR_BYTES = 32 };
typedef __m256i native;
#define INTRINSIC(name, a, b) (vector) _mm256_##name((native)(a), (native)(b))
#else
enum { VECTOR_BYTES = 16 };
#endif

#define VECTOR_OF(type) type __attribute__((vector_size(VECTOR_BYTES)))
typedef VECTOR_OF(uint64_t) vector, uint64s;
typedef VECTOR_OF(uint32_t) uint32s;
typedef VECTOR_OF(uint16_t) uint16s;
typedef VECTOR_OF(uint8_t) uint8s;
typedef VECTOR_OF(int64_t) int64s;
typedef VECTOR_OF(int32_t) int32s;
typedef VECTOR_OF(int16_t) int16s;
typedef VECTOR_OF(int8_t) int8s;
typedef VECTOR_OF(float) floats;
typedef VECTOR_OF(double) doubles;
typedef vector TH_UNALIGNED unaligned_vector;

/* `a operator b` in lanes of `size` bytes, whose `kind` is int or uint. */
#define LANEWISE(kind, size, a, operator, b)                                                       \
    (size == 1   ? (vector)((kind##8s)(a) operator(kind##8s)(b))                                   \
     : size == 2 ? (vector)((kind##16s)(a) operator(kind##16s)(b))                                 \
     : size == 4 ? (vector)((kind##32s)(a) operator(kind##32s)(b))                                 \
                 : (vector)((kind##64s)(a) operator(kind##64s)(b)))

TH_INLINE vector load(const void *src)
{
    return *(const unaligned_vector *)src;
}

TH_INLINE void store(void *dst, vector lanes)
{
    *(unaligned_vector *)dst = lanes;
}

TH_INLINE vector splat(long size, int64_t bits)
{
    return size == 1   ? (vector)((int8s){0} + (int8_t)bits)
           : size == 2 ? (vector)((int16s){0} + (int16_t)bits)
           : size == 4 ? (vector)((int32s){0} + (int32_t)bits)
                       : (vector)((int64s){0} + bits);
}

TH_INLINE long lane_count(long size)
{
    return VECTOR_BYTES / size;
}

TH_INLINE vector select_lanes(vector mask, vector yes, vector no)
{
    return (mask & yes) | (~mask & no);
}

/* The mask of the first 0 to VECTOR_BYTES bytes. */
TH_INLINE vector prefix_mask(long bytes)
{
    static const int64_t window[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return load((const char *)&window[8] - bytes);
}

/* Reads only `bytes`, up to 8. */
TH_INLINE uint64_t load_up_to_8(const char *src, long bytes)
{
    if (bytes >= 8)
        return th_load_bits(8, src);
    uint64_t bits = bytes & 1 ? (uint8_t)src[bytes - 1] : 0;
    if (bytes & 2)
        bits = bits << 16 | (uint16_t)th_load_bits(2, src + (bytes & 4));
    return bytes & 4 ? bits << 32 | (uint32_t)th_load_bits(4, src) : bits;
}

/* Likewise up to 16. It is rarely run but has many callers, so it stays out of line. */
static TH_NOINLINE __attribute__((unused, pure)) vector load_up_to_16(const char *src, long bytes)
{
    return (vector){load_up_to_8(src, bytes), bytes > 8 ? load_up_to_8(src + 8, bytes - 8) : 0};
}

/* Reads only `bytes`, up to a whole vector. The other lanes are 0. */
TH_INLINE vector load_partial(long size, const char *src, long bytes)
{
#if defined(__AVX512F__)
    (void)size;
    return (vector)_mm512_maskz_loadu_epi8(_mm512_movepi8_mask((native)prefix_mask(bytes)), src);
#elif defined(__AVX2__)
    vector lanes = (vector)_mm256_maskload_epi32((const int *)src, (native)prefix_mask(bytes));
    if (size < 4 && (bytes & 3)) {
        vector remainder = splat(4, load_up_to_8(src + (bytes & -4), bytes & 3));
        lanes = select_lanes(prefix_mask(bytes & -4), lanes, remainder & prefix_mask(bytes));
    }
    return lanes;
#else
    (void)size;
    return load_up_to_16(src, bytes);
#endif
}

TH_INLINE void store_partial(char *dst, vector lanes, long bytes)
{
#ifdef __AVX512F__
    _mm512_mask_storeu_epi8(dst, _mm512_movepi8_mask((native)prefix_mask(bytes)), (native)lanes);
#else
    memcpy(dst, &lanes, bytes);
#endif
}

/* A bit mask for offset_of_first, which is 0 if no lanes are equal. */
TH_INLINE uint64_t equal_bits(long size, vector a, vector b)
{
#if defined(__AVX512F__)
    return size == 1   ? _mm512_cmpeq_epi8_mask((native)a, (native)b)
           : size == 2 ? _mm512_cmpeq_epi16_mask((native)a, (native)b)
           : size == 4 ? _mm512_cmpeq_epi32_mask((native)a, (native)b)
                       : _mm512_cmpeq_epi64_mask((native)a, (native)b);
#elif defined(__AVX2__)
    return (uint32_t)_mm256_movemask_epi8((native)LANEWISE(int, size, a, ==, b));
#else
    vector bits = (LANEWISE(int, size, a, ==, b) & 0x8040201008040201) * 0x0101010101010101 >> 56;
    return bits[0] | bits[1] << 8;
#endif
}

/* The byte offset of the first equal lane. If there is none, some multiple of `size`. */
TH_INLINE long offset_of_first(long size, uint64_t lanes)
{
    long bit = __builtin_ctzll(lanes | 1ULL << 63);
    return VECTOR_BYTES == 64 ? bit * size : bit & -size;
}

/* These take the lanes as signed integers. */
TH_INLINE vector greater(long size, vector a, vector b)
{
    return LANEWISE(int, size, a, >, b);
}

#ifdef __AVX512F__
#define SELECT_AS(bits, test)                                                                      \
    (vector) _mm512_mask_blend_epi##bits(                                                          \
        _mm512_cmp##test##_epi##bits##_mask((native)a, (native)b), (native)no, (native)yes)
#define SELECT(test, operator)                                                                     \
    (size == 1   ? SELECT_AS(8, test)                                                              \
     : size == 2 ? SELECT_AS(16, test)                                                             \
     : size == 4 ? SELECT_AS(32, test)                                                             \
                 : SELECT_AS(64, test))
#else
#define SELECT(test, operator) select_lanes(LANEWISE(int, size, a, operator, b), yes, no)
#endif

TH_INLINE vector select_greater(long size, vector a, vector b, vector yes, vector no)
{
    return SELECT(gt, >);
}

TH_INLINE vector select_equal(long size, vector a, vector b, vector yes, vector no)
{
    return SELECT(eq, ==);
}

TH_INLINE vector max_lanes(long size, vector a, vector b)
{
#ifdef INTRINSIC
    if (size < 8)
        return size == 1   ? INTRINSIC(max_epi8, a, b)
               : size == 2 ? INTRINSIC(max_epi16, a, b)
                           : INTRINSIC(max_epi32, a, b);
#endif
#if defined(__AVX512F__)
    return INTRINSIC(max_epi64, a, b);
#elif defined(__AVX2__)
    return (vector)_mm256_blendv_pd((__m256d)b, (__m256d)a, (__m256d)greater(size, a, b));
#else
    return select_lanes(greater(size, a, b), a, b);
#endif
}

TH_INLINE vector min_lanes(long size, vector a, vector b)
{
#ifdef INTRINSIC
    if (size == 2 || size == 4)
        return size == 2 ? INTRINSIC(min_epi16, a, b) : INTRINSIC(min_epi32, a, b);
#endif
#ifdef __AVX512F__
    if (size == 8)
        return INTRINSIC(min_epi64, a, b);
#endif
    return select_lanes(greater(size, a, b), b, a);
}

TH_INLINE int64_t first_lane(long size, vector lanes)
{
    return (int64_t)(lanes[0] << (64 - 8 * size)) >> (64 - 8 * size);
}

TH_INLINE vector sign_mask(long size, vector lanes)
{
    return size == 2   ? (vector)((int16s)lanes >> 15)
           : size == 4 ? (vector)((int32s)lanes >> 31)
                       : (vector)((int64s)lanes >> 63);
}

/* The floats of the first half, as doubles. */
TH_INLINE vector to_doubles(vector lanes)
{
#if defined(__AVX512F__)
    return (vector)_mm512_cvtps_pd(_mm512_castps512_ps256((__m512)lanes));
#elif defined(__AVX2__)
    return (vector)_mm256_cvtps_pd(_mm256_castps256_ps128((__m256)lanes));
#else
    return (vector)(doubles){((floats)lanes)[0], ((floats)lanes)[1]};
#endif
}

/* Half a vector, after which the lanes are unspecified. */
TH_INLINE vector load_half(const char *src)
{
#if defined(__AVX512F__)
    return (vector)_mm512_castsi256_si512(_mm256_loadu_si256((const __m256i_u *)src));
#elif defined(__AVX2__)
    return (vector)_mm256_castsi128_si256(_mm_loadu_si128((const __m128i_u *)src));
#else
    return (vector){th_load_bits(8, src)};
#endif
}

/* The 16-bit floats of the first half, as floats. */
TH_INLINE vector to_floats(th_dtype dtype, vector lanes)
{
#if defined(__AVX512F__)
    __m256i half = _mm512_castsi512_si256((native)lanes);
    return dtype == TH_Half ? (vector)_mm512_cvtph_ps(half)
                            : (vector)_mm512_cvtepu16_epi32(half) << 16;
#elif defined(__AVX2__)
    __m128i half = _mm256_castsi256_si128((native)lanes);
    return dtype == TH_Half ? (vector)_mm256_cvtph_ps(half)
                            : (vector)_mm256_cvtepu16_epi32(half) << 16;
#else
    floats wide;
    for (int i = 0; i < 4; i++)
        wide[i] = th_load_float(dtype, (const char *)&lanes + 2 * i);
    return (vector)wide;
#endif
}

#ifdef __AVX2__
/* The rest needs AVX2, and a `size` of 4 or 8. */

/* 0, 1, 2 and so on, in lanes of 4 bytes. */
TH_INLINE int32s iota32(void)
{
    static const int32_t indices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (int32s)load(indices);
}

/* A bit for each lane where `a` is greater. */
TH_INLINE unsigned greater_bits(long size, vector a, vector b)
{
#ifdef __AVX512F__
    return size == 4 ? _mm512_cmpgt_epi32_mask((native)a, (native)b)
                     : _mm512_cmpgt_epi64_mask((native)a, (native)b);
#else
    return size == 4 ? _mm256_movemask_ps((__m256)greater(4, a, b))
                     : _mm256_movemask_pd((__m256d)greater(8, a, b));
#endif
}

/* These touch only the first `count` lanes, where `count` may be negative or beyond the vector. */
#ifdef __AVX512F__
#define LANES_BELOW(size, count)                                                                   \
    _mm512_cmplt_epi32_mask((native)iota32(), (native)splat(4, count *(size / 4)))
#else
#define LANES_BELOW(size, count) greater(4, splat(4, count *(size / 4)), (vector)iota32())
#endif

TH_INLINE vector load_masked(long size, const char *src, long count, vector fill)
{
#ifdef __AVX512F__
    return (vector)_mm512_mask_loadu_epi32((native)fill, LANES_BELOW(size, count), src);
#else
    vector mask = LANES_BELOW(size, count);
    return (vector)_mm256_maskload_epi32((const int *)src, (native)mask) | (~mask & fill);
#endif
}

TH_INLINE void store_masked(long size, char *dst, vector lanes, long count)
{
#ifdef __AVX512F__
    _mm512_mask_storeu_epi32(dst, LANES_BELOW(size, count), (native)lanes);
#else
    if (count >= lane_count(size)) /* masked stores are slow on AMD */
        store(dst, lanes);
    else if (count > 0)
        _mm256_maskstore_epi32((int *)dst, (native)LANES_BELOW(size, count), (native)lanes);
#endif
}
#endif
