#include "ops/attention/kernels/softmax.h"

#include "simd/lanes.h"
#include "simd/math.h"

/* `count` bools as a mask of lanes. */
TH_INLINE vector load_bools(long size, const char *src, long count)
{
#if defined(__AVX512F__)
    __m128i bytes = _mm_maskz_loadu_epi8((1u << count) - 1, src);
    __mmask16 lanes = _mm_test_epi8_mask(bytes, bytes);
    return (vector)(size == 4 ? _mm512_movm_epi32(lanes) : _mm512_movm_epi64(lanes));
#elif defined(__AVX2__)
    __m128i bytes = _mm_cvtsi64_si128(load_up_to_8(src, count));
    vector lanes = (vector)(size == 4 ? _mm256_cvtepu8_epi32(bytes) : _mm256_cvtepu8_epi64(bytes));
    return greater(size, lanes, (vector){0});
#else
    uint64_t bytes = load_up_to_8(src, count);
    vector lanes = size == 4
                       ? (vector)((uint32s){0xFF, 0xFF00, 0xFF0000, 0xFF000000} & (uint32_t)bytes)
                       : (vector){0xFF, 0xFF00} & bytes;
    return LANEWISE(uint, size, lanes, !=, (vector){0});
#endif
}

TH_INLINE char *row_of(th_rows matrix, long row)
{
    return matrix.data + row * matrix.step;
}

/* Runs `statement` for each vector of `total` elements, with its start `j` and its `count`, which
 * is a constant but for the last. */
#define FOR_VECTORS(total, ...)                                                                    \
    do {                                                                                           \
        long j = 0, count = LANES;                                                                 \
        for (; j + LANES <= (total); j += LANES)                                                   \
            __VA_ARGS__;                                                                           \
        if ((count = (total) - j) > 0)                                                             \
            __VA_ARGS__;                                                                           \
    } while (0)

#define TH_MATH_FILE "ops/attention/kernels/softmax_rows.h"
#include "simd/math/both_widths.h"

void TH_OWN(th_softmax_step)(const th_score_block *block)
{
    (block->dtype == TH_Float ? stepf : step)(*block);
}

void TH_OWN(th_softmax_step_backward)(const th_score_block *block)
{
    (block->dtype == TH_Float ? step_backwardf : step_backward)(*block);
}
