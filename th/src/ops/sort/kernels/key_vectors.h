/* The few steps that sorting takes on a vector of words, for each instruction set. `size` is a
 * constant. Without vector instructions, a vector is one word. */
#pragma once

#include "ops/sort/kernels/quicksort.h"

#ifdef __AVX2__
#include <immintrin.h>

#define count_lanes __builtin_popcount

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
#endif

#if defined(__AVX512F__)

typedef __m512i vector;

TH_INLINE long lanes(long size)
{
    return 64 / size;
}

/* Shuffles go by quarters of 4 bytes, whatever the size of a word. */
TH_INLINE vector quarter_numbers(void)
{
    return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

TH_INLINE vector splat(long size, int64_t word)
{
    return size == 4 ? _mm512_set1_epi32(word) : _mm512_set1_epi64(word);
}

TH_INLINE vector load(long size, const char *src)
{
    (void)size;
    return _mm512_loadu_si512(src);
}

TH_INLINE void store(long size, char *dst, vector v)
{
    (void)size;
    _mm512_storeu_si512(dst, v);
}

TH_INLINE __mmask16 first_quarters(long size, long count)
{
    return _mm512_cmplt_epi32_mask(quarter_numbers(), _mm512_set1_epi32(count * (size / 4)));
}

/* Lanes from `count` on, which may be any small number, get the largest word. */
TH_INLINE vector load_some(long size, const char *src, long count)
{
    return _mm512_mask_loadu_epi32(splat(size, th_largest_word(size)), first_quarters(size, count),
                                   src);
}

TH_INLINE void store_some(long size, char *dst, vector v, long count)
{
    _mm512_mask_storeu_epi32(dst, first_quarters(size, count), v);
}

/* Leaves the smaller of each pair of lanes in `a`, and the larger in `b`. */
TH_INLINE void exchange(long size, vector *a, vector *b)
{
    vector low = size == 4 ? _mm512_min_epi32(*a, *b) : _mm512_min_epi64(*a, *b);
    *b = size == 4 ? _mm512_max_epi32(*a, *b) : _mm512_max_epi64(*a, *b);
    *a = low;
}

/* A bit for each lane. */
TH_INLINE unsigned above(long size, vector a, vector b)
{
    return size == 4 ? _mm512_cmpgt_epi32_mask(a, b) : _mm512_cmpgt_epi64_mask(a, b);
}

/* Lane i gets lane i ^ `flip`. */
TH_INLINE vector flip_lanes(long size, vector v, int flip)
{
    return _mm512_permutexvar_epi32(quarter_numbers() ^ _mm512_set1_epi32(flip * size / 4), v);
}

/* Lanes whose number has `bit` come from `b`, and the others from `a`. */
TH_INLINE vector blend(long size, vector a, vector b, int bit)
{
    unsigned mask = (0xFFFF / ((1 << bit) + 1)) << bit;
    return size == 4 ? _mm512_mask_blend_epi32(mask, a, b) : _mm512_mask_blend_epi64(mask, a, b);
}

/* Lanes of `a` and `b` in turn, from the low or the high half of each. */
TH_INLINE vector zip(long size, vector a, vector b, bool high)
{
    vector from = size == 4
                      ? _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
                      : _mm512_setr_epi32(0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23);
    return _mm512_permutex2var_epi32(a, from | _mm512_set1_epi32(8 * high), b);
}

/* Starts with the lanes outside `mask`, in order. Unless there are 16, the others follow. */
TH_INLINE vector without(long size, vector v, unsigned mask)
{
    if (size == 4)
        return _mm512_maskz_compress_epi32(~mask, v);
    vector from = _mm512_srlv_epi64(_mm512_set1_epi32(clear_lanes_first[mask]),
                                    _mm512_setr_epi64(0, 4, 8, 12, 16, 20, 24, 28));
    return _mm512_permutexvar_epi64(from, v);
}

#elif defined(__AVX2__)

typedef __m256i vector;

TH_INLINE long lanes(long size)
{
    return 32 / size;
}

TH_INLINE vector quarter_numbers(void)
{
    return _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
}

TH_INLINE vector splat(long size, int64_t word)
{
    return size == 4 ? _mm256_set1_epi32(word) : _mm256_set1_epi64x(word);
}

TH_INLINE vector load(long size, const char *src)
{
    (void)size;
    return _mm256_loadu_si256((const vector *)src);
}

TH_INLINE void store(long size, char *dst, vector v)
{
    (void)size;
    _mm256_storeu_si256((vector *)dst, v);
}

TH_INLINE vector first_quarters(long size, long count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count * (size / 4)), quarter_numbers());
}

TH_INLINE vector load_some(long size, const char *src, long count)
{
    vector mask = first_quarters(size, count);
    return _mm256_maskload_epi32((const int *)src, mask) |
           (~mask & splat(size, th_largest_word(size)));
}

/* Masked stores are slow on AMD. */
TH_INLINE void store_some(long size, char *dst, vector v, long count)
{
    if (count >= lanes(size))
        store(size, dst, v);
    else if (count > 0)
        _mm256_maskstore_epi32((int *)dst, first_quarters(size, count), v);
}

TH_INLINE void exchange(long size, vector *a, vector *b)
{
    vector change = (*a ^ *b) & _mm256_cmpgt_epi64(*a, *b);
    vector low = size == 4 ? _mm256_min_epi32(*a, *b) : _mm256_xor_si256(*a, change);
    *b = size == 4 ? _mm256_max_epi32(*a, *b) : _mm256_xor_si256(*b, change);
    *a = low;
}

TH_INLINE unsigned above(long size, vector a, vector b)
{
    return size == 4 ? _mm256_movemask_ps((__m256)_mm256_cmpgt_epi32(a, b))
                     : _mm256_movemask_pd((__m256d)_mm256_cmpgt_epi64(a, b));
}

TH_INLINE vector flip_lanes(long size, vector v, int flip)
{
    switch (flip * size / 4) {
    case 1: return _mm256_shuffle_epi32(v, 0xB1);
    case 2: return _mm256_shuffle_epi32(v, 0x4E);
    case 3: return _mm256_shuffle_epi32(v, 0x1B);
    }
    return _mm256_permutevar8x32_epi32(v, quarter_numbers() ^ _mm256_set1_epi32(flip * size / 4));
}

TH_INLINE vector blend(long size, vector a, vector b, int bit)
{
    return bit * size == 4   ? _mm256_blend_epi32(a, b, 0xAA)
           : bit * size == 8 ? _mm256_blend_epi32(a, b, 0xCC)
                             : _mm256_blend_epi32(a, b, 0xF0);
}

TH_INLINE vector zip(long size, vector a, vector b, bool high)
{
    vector first = size == 4 ? _mm256_unpacklo_epi32(a, b) : _mm256_unpacklo_epi64(a, b);
    vector second = size == 4 ? _mm256_unpackhi_epi32(a, b) : _mm256_unpackhi_epi64(a, b);
    return high ? _mm256_permute2x128_si256(first, second, 0x31)
                : _mm256_permute2x128_si256(first, second, 0x20);
}

/* The rows for 4 lanes that are two quarters each. */
#define WIDE_(m) ROW_(((m) & 1) * 3 + ((m) & 2) * 6 + ((m) & 4) * 12 + ((m) & 8) * 24)
#define WIDE_4_(m) WIDE_(m), WIDE_(m + 1), WIDE_(m + 2), WIDE_(m + 3)
static const uint32_t clear_pairs_first[16] = {WIDE_4_(0), WIDE_4_(4), WIDE_4_(8), WIDE_4_(12)};

TH_INLINE vector without(long size, vector v, unsigned mask)
{
    vector row = _mm256_set1_epi32(size == 4 ? clear_lanes_first[mask] : clear_pairs_first[mask]);
    return _mm256_permutevar8x32_epi32(
        v, _mm256_srlv_epi32(row, _mm256_slli_epi32(quarter_numbers(), 2)));
}

#else

typedef int64_t vector;

#define lanes(size) 1L
#define splat(size, word) (word)
#define load(size, src) th_word_at(size, src, 0)
#define store(size, dst, v) th_set_word(size, dst, 0, v)
#define above(size, a, b) ((unsigned)((a) > (b)))
#define count_lanes(mask) ((int)(mask))
#define without(size, v, mask) ((void)(mask), v)
#define flip_lanes(size, v, flip) (v)
#define blend(size, a, b, bit) (a)
#define zip(size, a, b, high) ((high) ? (b) : (a))

TH_INLINE vector load_some(long size, const char *src, long count)
{
    return count > 0 ? load(size, src) : th_largest_word(size);
}

TH_INLINE void store_some(long size, char *dst, vector v, long count)
{
    if (count > 0)
        store(size, dst, v);
}

/* By a mask, since compilers may turn a conditional into a branch. */
TH_INLINE void exchange(long size, vector *a, vector *b)
{
    (void)size;
    vector change = (*a ^ *b) & -(vector)(*a > *b);
    *a ^= change;
    *b ^= change;
}

#endif

/* Writes the lanes outside `mask` from `front` on, and the others so that they end at `back`. It
 * may spoil a vector's length at each place. */
TH_INLINE void store_apart(long size, char *front, char *back, vector v, unsigned mask)
{
    vector parted = without(size, v, mask);
    store(size, front, parted);
#ifdef __AVX512F__
    if (size == 4) {
        int count = count_lanes(mask);
        _mm512_mask_storeu_epi32(back - 4 * count, (1u << count) - 1, without(size, v, ~mask));
        return;
    }
#endif
    store(size, back - lanes(size) * size, parted);
}
