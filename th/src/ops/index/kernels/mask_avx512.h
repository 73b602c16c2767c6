/* The 64 contiguous elements under one word of a mask. Masked loads and stores touch only the
 * selected ones, so the word may extend past the operands' ends. */
#pragma once

#include <immintrin.h>

#include "ops/index/kernels/mask.h"

TH_INLINE uint64_t low_bits(long count)
{
    return count < TH_WORD_BITS ? (1ul << count) - 1 : UINT64_MAX;
}

/* Narrow elements are widened to 32 bits, the least that AVX-512F can compress. */
TH_INLINE __m512i load_masked(long size, const char *src, __mmask16 mask)
{
    switch (size) {
    case 1: return _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(mask, src));
    case 2: return _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(mask, src));
    case 4: return _mm512_maskz_loadu_epi32(mask, src);
    default: return _mm512_maskz_loadu_epi64(mask, src);
    }
}

TH_INLINE void store_masked(long size, char *dst, __mmask16 mask, __m512i values)
{
    switch (size) {
    case 1: _mm_mask_storeu_epi8(dst, mask, _mm512_cvtepi32_epi8(values)); break;
    case 2: _mm256_mask_storeu_epi16(dst, mask, _mm512_cvtepi32_epi16(values)); break;
    case 4: _mm512_mask_storeu_epi32(dst, mask, values); break;
    default: _mm512_mask_storeu_epi64(dst, mask, values);
    }
}

TH_INLINE void move_word(long size, char *full, char *packed, uint64_t word, bool expanding)
{
    long width = size == 8 ? 8 : 16;
    for (long at = 0; at < TH_WORD_BITS; at += width) {
        __mmask16 mask = word >> at & low_bits(width);
        long selected = __builtin_popcount(mask);
        __mmask16 first = low_bits(selected);
        char *elements = full + at * size;
        th_prefetch(elements, 2048);
        th_prefetch(packed, 2048);
        if (expanding) {
            __m512i values = load_masked(size, packed, first);
            store_masked(size, elements, mask,
                         size == 8 ? _mm512_mask_expand_epi64(values, mask, values)
                                   : _mm512_mask_expand_epi32(values, mask, values));
        } else {
            __m512i values = load_masked(size, elements, mask);
            store_masked(size, packed, first,
                         size == 8 ? _mm512_mask_compress_epi64(values, mask, values)
                                   : _mm512_mask_compress_epi32(values, mask, values));
        }
        packed += selected * size;
    }
}

/* `repeated` is a vector's worth of the value. */
TH_INLINE void fill_word(long size, char *elements, const char *repeated, uint64_t word)
{
    __m512i values = _mm512_loadu_si512(repeated);
    for (long line = 0; line < size; line++, elements += sizeof values) {
        uint64_t mask = word >> line * TH_WORD_BITS / size;
        th_prefetch(elements, 2048);
        if (size == 1)
            _mm512_mask_storeu_epi8(elements, mask, values);
        else if (size == 2)
            _mm512_mask_storeu_epi16(elements, mask, values);
        else
            store_masked(size, elements, mask, values);
    }
}

TH_INLINE void list_word(long *offsets, uint64_t word, long offset, long step)
{
    __m512i all = (__m512i)((__v8du){0, 1, 2, 3, 4, 5, 6, 7} * step + offset);
    for (long at = 0; at < TH_WORD_BITS; at += 8) {
        __mmask8 mask = word >> at;
        long selected = __builtin_popcount(mask);
        th_prefetch((char *)offsets, 2048);
        _mm512_mask_storeu_epi64(offsets, low_bits(selected),
                                 _mm512_mask_compress_epi64(all, mask, all));
        all = _mm512_add_epi64(all, _mm512_set1_epi64(8ul * step));
        offsets += selected;
    }
}
