/* The spans of one scale that compilers vectorise badly. Each function converts as many elements as
 * suit it, with the bits of the plain loop, and returns that count. */
#pragma once

#include "ops/copy/kernels/convert_avx2.h"

TH_INLINE __m256i quantize_eight(const float *floats, __m256 inverse, __m256 zero)
{
    __m256 q = _mm256_fmadd_ps(_mm256_loadu_ps(floats), inverse, zero);
    /* Packing saturates. Only NaN and what overflows an int would go to the wrong end. */
    return _mm256_cvtps_epi32(_mm256_min_ps(q, _mm256_set1_ps(255)));
}

TH_INLINE long quantize_bytes(th_dtype stored, uint8_t *bytes, const float *floats, long count,
                              float scale, float zero_point)
{
    __m256 inverse = _mm256_set1_ps(1 / scale), zero = _mm256_set1_ps(zero_point);
    long i = 0;
    for (; i + 32 <= count; i += 32) {
        __m256i low = _mm256_packs_epi32(quantize_eight(floats + i, inverse, zero),
                                         quantize_eight(floats + i + 8, inverse, zero));
        __m256i high = _mm256_packs_epi32(quantize_eight(floats + i + 16, inverse, zero),
                                          quantize_eight(floats + i + 24, inverse, zero));
        __m256i all =
            stored == TH_Char ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high);
        _mm256_storeu_si256((__m256i_u *)(bytes + i), unshuffle_twice(all));
    }
    return i;
}

TH_INLINE __m128i load_four(th_dtype stored, const char *src)
{
    __m128i four = load_low(src, 4 * th_item_size(stored));
    return stored == TH_Int    ? four
           : stored == TH_Char ? _mm_cvtepi8_epi32(four)
                               : _mm_cvtepu8_epi32(four);
}

/* Gives up, and returns 0, if a difference from the zero point overflowed. */
TH_INLINE long dequantize_tensor(th_dtype stored, const char *integers, float *floats, long count,
                                 float scale, int32_t zero_point)
{
    __m256i zero = _mm256_set1_epi32(zero_point), min = zero, max = zero;
    long i = 0;
#pragma GCC unroll 4
    for (; i + 8 <= count; i += 8) {
        __m256i q = integers_as_ints(stored, integers + i * th_item_size(stored));
        if (stored == TH_Int) {
            min = _mm256_min_epi32(min, q);
            max = _mm256_max_epi32(max, q);
        }
        __m256 steps = _mm256_cvtepi32_ps(_mm256_sub_epi32(q, zero));
        _mm256_storeu_ps(floats + i, _mm256_mul_ps(steps, _mm256_set1_ps(scale)));
    }
    __m256i wrapped = _mm256_cmpgt_epi32(_mm256_sub_epi32(min, zero), _mm256_setzero_si256());
    wrapped |= _mm256_cmpgt_epi32(_mm256_setzero_si256(), _mm256_sub_epi32(max, zero));
    return _mm256_testz_si256(wrapped, wrapped) ? i : 0;
}

TH_INLINE long dequantize_channel(th_dtype stored, const char *integers, float *floats, long count,
                                  double scale, float zero_point)
{
    long i = 0;
    /* A double holds the product of two floats exactly, so it would be rounded only once too. */
    if ((float)scale == scale)
        for (; i + 8 <= count; i += 8) {
            __m256 steps =
                _mm256_cvtepi32_ps(integers_as_ints(stored, integers + i * th_item_size(stored))) -
                zero_point;
            _mm256_storeu_ps(floats + i, steps * (float)scale);
        }
#pragma GCC unroll 4
    for (; i + 4 <= count; i += 4) {
        __m128 steps =
            _mm_cvtepi32_ps(load_four(stored, integers + i * th_item_size(stored))) - zero_point;
        _mm_storeu_ps(floats + i, _mm256_cvtpd_ps(_mm256_cvtps_pd(steps) * scale));
    }
    return i;
}
