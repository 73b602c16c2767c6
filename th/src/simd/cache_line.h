/* Copies of one cache line. */
#pragma once

#include <string.h>

#include "base/compiler.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

TH_INLINE void copy_line(char *dst, const char *src)
{
#ifdef __AVX2__ /* the compiler would split a plain 32-byte copy in two */
    _mm256_storeu_si256((__m256i_u *)dst, _mm256_loadu_si256((const __m256i_u *)src));
    _mm256_storeu_si256((__m256i_u *)dst + 1, _mm256_loadu_si256((const __m256i_u *)src + 1));
#else
#pragma GCC unroll 4
    for (int at = 0; at < TH_CACHE_LINE; at += 16)
        memcpy(dst + at, src + at, 16);
#endif
}

/* With non-temporal stores, where the instruction set has them. `dst` is aligned. */
TH_INLINE void stream_line(char *dst, const char *src)
{
#ifdef __AVX2__
    _mm256_stream_si256((__m256i *)dst, _mm256_loadu_si256((const __m256i_u *)src));
    _mm256_stream_si256((__m256i *)dst + 1, _mm256_loadu_si256((const __m256i_u *)src + 1));
#else
    memcpy(dst, src, TH_CACHE_LINE);
#endif
}
