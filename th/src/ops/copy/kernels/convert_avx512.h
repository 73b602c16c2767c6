/* The few conversions that have an AVX-512 form, which lives in the AVX2 build. The 16-bit floats
 * compute through Float, so theirs set the pace of their arithmetic, and AVX2 has no instruction
 * for unsigned integers. */
#pragma once

#include <immintrin.h>

#include "core/element.h"
#include "simd/dispatch.h"

#define WIDE __attribute__((target("avx512f,avx512bw")))

WIDE TH_INLINE __m512i wide_floats(th_dtype from, const char *src)
{
    __m256i narrow = _mm256_loadu_si256((const __m256i_u *)src);
    return from == TH_Half ? (__m512i)_mm512_cvtph_ps(narrow)
                           : _mm512_slli_epi32(_mm512_cvtepu16_epi32(narrow), 16);
}

/* The result is in the upper half of each element. */
WIDE TH_INLINE __m512i wide_bfloat16s(__m512 floats)
{
    __m512i bits = (__m512i)floats, odd = _mm512_srli_epi32(bits, 16) & _mm512_set1_epi32(1);
    __m512i rounded = _mm512_add_epi32(_mm512_add_epi32(bits, _mm512_set1_epi32(0x7FFF)), odd);
    return _mm512_mask_or_epi32(rounded, _mm512_cmp_ps_mask(floats, floats, _CMP_UNORD_Q), bits,
                                _mm512_set1_epi32(TH_FLOAT_QUIET));
}

WIDE TH_INLINE __m512i wide_narrowed(th_dtype to, const char *src)
{
    __m512 first = _mm512_loadu_ps(src), second = _mm512_loadu_ps(src + TH_CACHE_LINE);
    if (to == TH_Half)
        return _mm512_inserti64x4(
            _mm512_castsi256_si512(_mm512_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT)),
            _mm512_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT), 1);
    __m512i iota = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    __m512i odd_words = _mm512_add_epi32(_mm512_mullo_epi32(iota, _mm512_set1_epi32(0x40004)),
                                         _mm512_set1_epi32(0x30001));
    return _mm512_permutex2var_epi16(wide_bfloat16s(first), odd_words, wide_bfloat16s(second));
}

WIDE static void wide_lines_to_floats(char *dst, th_dtype from, const char *src, long lines,
                                      const th_cache_hints *hints)
{
    (void)hints;
    for (; lines > 0; lines--, dst += TH_CACHE_LINE, src += TH_CACHE_LINE / 2) {
        th_prefetch_for_store(dst);
        _mm512_storeu_si512(dst, wide_floats(from, src));
    }
}

WIDE static void wide_lines_to_complex(char *dst, th_dtype from, const char *src, long lines,
                                       const th_cache_hints *hints)
{
    (void)from, (void)hints;
    for (; lines > 0; lines--, dst += TH_CACHE_LINE, src += TH_CACHE_LINE / 2) {
        th_prefetch_for_store(dst);
        /* The zeros that extend each integer become the imaginary parts. */
        __m512i parts = _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i_u *)src));
        _mm512_storeu_ps(dst, _mm512_cvtepu32_ps(parts));
    }
}

#define DEFINE_WIDE_LINES(Name)                                                                    \
    WIDE static void wide_lines_to_##Name(char *dst, th_dtype from, const char *src, long lines,   \
                                          const th_cache_hints *hints)                             \
    {                                                                                              \
        (void)from, (void)hints;                                                                   \
        for (; lines > 0; lines--, dst += TH_CACHE_LINE, src += 2 * TH_CACHE_LINE) {               \
            th_prefetch_for_store(dst);                                                            \
            _mm512_storeu_si512(dst, wide_narrowed(TH_##Name, src));                               \
        }                                                                                          \
    }
DEFINE_WIDE_LINES(Half)
DEFINE_WIDE_LINES(BFloat16)
