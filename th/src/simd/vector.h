/* The widest vector of this instruction set, and the steps that folds take on it. Each `size` is a
 * constant: the bytes in a lane. A mask has all ones in the lanes that it picks. */
#pragma once

#include "core/element.h"

#if defined(__AVX512F__)
#include <immintrin.h>
enum { VECTOR_BYTES = 64 };
#define INTRINSIC(name, a, b) (vector) _mm512_##name((__m512i)(a), (__m512i)(b))
#elif defined(__AVX2__)
#include <immintrin.h>
enum { VECTOR_BYTES = 32 };
#define INTRINSIC(name, a, b) (vector) _mm256_##name((__m256i)(a), (__m256i)(b))
#else
enum { VECTOR_BYTES = 16 };
#endif

#define VECTOR_OF(type) type __attribute__((vector_size(VECTOR_BYTES)))
typedef VECTOR_OF(uint64_t) vector;
typedef VECTOR_OF(uint32_t) uint32s;
typedef VECTOR_OF(uint16_t) uint16s;
typedef VECTOR_OF(uint8_t) uint8s;
typedef VECTOR_OF(int64_t) int64s;
typedef VECTOR_OF(int32_t) int32s;
typedef VECTOR_OF(int16_t) int16s;
typedef VECTOR_OF(int8_t) int8s;
typedef VECTOR_OF(float) floats;
typedef VECTOR_OF(double) doubles;
typedef vector TH_UNALIGNED vector_cell;

/* `a operator b` in lanes of `size` bytes, whose `kind` is int or uint. */
#define LANEWISE(kind, size, a, operator, b)                                                       \
    (size == 1   ? (vector)((kind##8s)(a) operator(kind##8s)(b))                                   \
     : size == 2 ? (vector)((kind##16s)(a) operator(kind##16s)(b))                                 \
     : size == 4 ? (vector)((kind##32s)(a) operator(kind##32s)(b))                                 \
                 : (vector)((kind##64s)(a) operator(kind##64s)(b)))
typedef vector uint64s;

TH_INLINE vector load(const void *src)
{
    return *(const vector_cell *)src;
}

TH_INLINE void store(void *dst, vector lanes)
{
    *(vector_cell *)dst = lanes;
}

TH_INLINE vector splat(long size, int64_t bits)
{
    return size == 1   ? (vector)((int8s){0} + (int8_t)bits)
           : size == 2 ? (vector)((int16s){0} + (int16_t)bits)
           : size == 4 ? (vector)((int32s){0} + (int32_t)bits)
                       : (vector)((int64s){0} + bits);
}

TH_INLINE vector blend(vector mask, vector picked, vector other)
{
    return (mask & picked) | (~mask & other);
}

/* The mask of the first 0 to VECTOR_BYTES bytes. */
TH_INLINE vector first_bytes(long bytes)
{
    static const int64_t window[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return load((const char *)&window[8] - bytes);
}

/* Reads only `bytes`, up to 8. */
TH_INLINE uint64_t load_word(const char *src, long bytes)
{
    if (bytes >= 8)
        return th_load_bits(8, src);
    uint64_t word = bytes & 1 ? (uint8_t)src[bytes - 1] : 0;
    if (bytes & 2)
        word = word << 16 | (uint16_t)th_load_bits(2, src + (bytes & 4));
    return bytes & 4 ? word << 32 | (uint32_t)th_load_bits(4, src) : word;
}

/* Likewise up to 16. It is rare enough, and used in enough places, to stay out of line. */
static TH_NOINLINE __attribute__((unused, pure)) vector load_words(const char *src, long bytes)
{
    return (vector){load_word(src, bytes), bytes > 8 ? load_word(src + 8, bytes - 8) : 0};
}

/* Reads only `bytes`, up to a whole vector. The other lanes are 0. */
TH_INLINE vector load_first(long size, const char *src, long bytes)
{
#if defined(__AVX512F__)
    (void)size;
    return (vector)_mm512_maskz_loadu_epi8(_mm512_movepi8_mask((__m512i)first_bytes(bytes)), src);
#elif defined(__AVX2__)
    vector lanes = (vector)_mm256_maskload_epi32((const int *)src, (__m256i)first_bytes(bytes));
    if (size < 4 && (bytes & 3)) {
        vector ragged = splat(4, load_word(src + (bytes & -4), bytes & 3));
        lanes = blend(first_bytes(bytes & -4), lanes, ragged & first_bytes(bytes));
    }
    return lanes;
#else
    (void)size;
    return load_words(src, bytes);
#endif
}

TH_INLINE void store_first(char *dst, vector lanes, long bytes)
{
#ifdef __AVX512F__
    _mm512_mask_storeu_epi8(dst, _mm512_movepi8_mask((__m512i)first_bytes(bytes)), (__m512i)lanes);
#else
    memcpy(dst, &lanes, bytes);
#endif
}

/* Brings the second run of `bytes`, a power of two, to the front. What follows it is unspecified.
 */
TH_INLINE vector second_run(vector lanes, long bytes)
{
    if (bytes < 8)
        return lanes >> 8 * bytes;
#if defined(__AVX512F__)
    __m512i all = (__m512i)lanes;
    if (bytes > 8)
        return (vector)(bytes == 32 ? _mm512_shuffle_i64x2(all, all, 0x4E)
                                    : _mm512_shuffle_i64x2(all, all, 0xB1));
#elif defined(__AVX2__)
    if (bytes > 8)
        return (vector)_mm256_permute4x64_epi64((__m256i)lanes, 0x4E);
#endif
#ifdef INTRINSIC
    return INTRINSIC(unpackhi_epi64, lanes, lanes);
#else
    return (vector){lanes[1], lanes[0]};
#endif
}

/* A set of bits, which is 0 if no lanes are equal and otherwise is for offset_of_first. */
TH_INLINE uint64_t equal_lanes(long size, vector a, vector b)
{
#if defined(__AVX512F__)
    return size == 1   ? _mm512_cmpeq_epi8_mask((__m512i)a, (__m512i)b)
           : size == 2 ? _mm512_cmpeq_epi16_mask((__m512i)a, (__m512i)b)
           : size == 4 ? _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b)
                       : _mm512_cmpeq_epi64_mask((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (uint32_t)_mm256_movemask_epi8((__m256i)LANEWISE(int, size, a, ==, b));
#else
    vector bits = (LANEWISE(int, size, a, ==, b) & 0x8040201008040201) * 0x0101010101010101 >> 56;
    return bits[0] | bits[1] << 8;
#endif
}

/* In bytes. An empty set gives some multiple of `size`. */
TH_INLINE long offset_of_first(long size, uint64_t lanes)
{
    long bit = __builtin_ctzll(lanes | 1ULL << 63);
    return VECTOR_BYTES == 64 ? bit * size : bit & -size;
}

/* These take the lanes as signed integers. */
TH_INLINE vector exceeds(long size, vector a, vector b)
{
    return LANEWISE(int, size, a, >, b);
}

#ifdef __AVX512F__
#define PICK_AS(bits, test)                                                                        \
    (vector) _mm512_mask_blend_epi##bits(                                                          \
        _mm512_cmp##test##_epi##bits##_mask((__m512i)a, (__m512i)b), (__m512i)no, (__m512i)yes)
#define PICK(test, operator)                                                                       \
    (size == 1   ? PICK_AS(8, test)                                                                \
     : size == 2 ? PICK_AS(16, test)                                                               \
     : size == 4 ? PICK_AS(32, test)                                                               \
                 : PICK_AS(64, test))
#else
#define PICK(test, operator) blend(LANEWISE(int, size, a, operator, b), yes, no)
#endif

TH_INLINE vector if_exceeds(long size, vector a, vector b, vector yes, vector no)
{
    return PICK(gt, >);
}

TH_INLINE vector if_equals(long size, vector a, vector b, vector yes, vector no)
{
    return PICK(eq, ==);
}

TH_INLINE vector larger(long size, vector a, vector b)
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
    return (vector)_mm256_blendv_pd((__m256d)b, (__m256d)a, (__m256d)exceeds(size, a, b));
#else
    return blend(exceeds(size, a, b), a, b);
#endif
}

TH_INLINE vector smaller(long size, vector a, vector b)
{
#ifdef INTRINSIC
    if (size == 2 || size == 4)
        return size == 2 ? INTRINSIC(min_epi16, a, b) : INTRINSIC(min_epi32, a, b);
#endif
#ifdef __AVX512F__
    if (size == 8)
        return INTRINSIC(min_epi64, a, b);
#endif
    return blend(exceeds(size, a, b), b, a);
}

TH_INLINE int64_t first_lane(long size, vector lanes)
{
    return (int64_t)(lanes[0] << (64 - 8 * size)) >> (64 - 8 * size);
}

TH_INLINE int64_t largest_lane(long size, vector lanes)
{
#pragma GCC unroll 6
    for (long half = VECTOR_BYTES / 2; half >= size; half /= 2)
        lanes = larger(size, lanes, second_run(lanes, half));
    return first_lane(size, lanes);
}

TH_INLINE vector negatives(long size, vector lanes)
{
    return size == 2   ? (vector)((int16s)lanes >> 15)
           : size == 4 ? (vector)((int32s)lanes >> 31)
                       : (vector)((int64s)lanes >> 63);
}

/* The floats of the first half, as doubles. */
TH_INLINE vector widened(vector lanes)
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
TH_INLINE vector floats_from(th_dtype dtype, vector lanes)
{
#if defined(__AVX512F__)
    __m256i half = _mm512_castsi512_si256((__m512i)lanes);
    return dtype == TH_Half ? (vector)_mm512_cvtph_ps(half)
                            : (vector)_mm512_cvtepu16_epi32(half) << 16;
#elif defined(__AVX2__)
    __m128i half = _mm256_castsi256_si128((__m256i)lanes);
    return dtype == TH_Half ? (vector)_mm256_cvtph_ps(half)
                            : (vector)_mm256_cvtepu16_epi32(half) << 16;
#else
    floats wide;
    for (int i = 0; i < 4; i++)
        wide[i] = th_load_float(dtype, (const char *)&lanes + 2 * i);
    return (vector)wide;
#endif
}
