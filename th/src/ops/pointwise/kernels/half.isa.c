/* The cheapest operations in half precision, where a pass through buffers of Float would take
 * longer than the arithmetic. Each gives the same bits as such a pass. */
#include "ops/pointwise/kernels/pointwise.h"

#ifdef __AVX2__
#include "ops/copy/kernels/convert_avx2.h"

#define FIRST_IF(mask) _mm256_blendv_ps(b, a, (__m256)(mask))
#define OPS(X)                                                                                     \
    X(add, a + b)                                                                                  \
    X(sub, a - b)                                                                                  \
    X(mul, (a) * (b))                                                                              \
    X(div, a / b)                                                                                  \
    X(maximum, FIRST_IF((a != a) | (a >= b)))                                                      \
    X(minimum, FIRST_IF((a != a) | (a <= b)))

TH_INLINE void map_lines(th_dtype type, __m256 (*result)(__m256, __m256), th_map_block block)
{
    bool stream = block.hints && block.hints->stream;
    for (long row = 0; row < block.rows; row++) {
        char *out = block.data[0] + row * block.row_step[0];
        const char *a = block.data[1] + row * block.row_step[1];
        const char *b = block.data[2] + row * block.row_step[2];
        for (long left = block.lines; left > 0; left--) {
#pragma GCC unroll 2
            for (long at = 0; at < TH_CACHE_LINE; at += VECTOR_BYTES) {
                long next = at + VECTOR_BYTES / 2;
                __m256 floats[] = {result(as_floats(type, a + at), as_floats(type, b + at)),
                                   result(as_floats(type, a + next), as_floats(type, b + next))};
                __m256i halves = convert_vector(type, TH_Float, (char *)floats);
                if (stream)
                    _mm256_stream_si256((__m256i *)(out + at), halves);
                else
                    _mm256_storeu_si256((__m256i_u *)(out + at), halves);
            }
            out += block.line_step[0], a += block.line_step[1], b += block.line_step[2];
        }
    }
}

#define DEFINE_KERNEL(name, Type)                                                                  \
    static void name##_##Type(const th_map_block *block)                                           \
    {                                                                                              \
        map_lines(TH_##Type, name##_of, *block);                                                   \
    }
#define DEFINE_KERNELS(name, result)                                                               \
    static inline __m256 name##_of(__m256 a, __m256 b)                                             \
    {                                                                                              \
        return result;                                                                             \
    }                                                                                              \
    DEFINE_KERNEL(name, Half) DEFINE_KERNEL(name, BFloat16)
OPS(DEFINE_KERNELS)
#else
#define OPS(X)
#endif

#define LIST_ENTRY(op, result)                                                                     \
    {.name = #op, .kernels = {[TH_Half] = op##_Half, [TH_BFloat16] = op##_BFloat16}},

const th_op_entry *TH_OWN(th_half_ops)(void)
{
    static const th_op_entry entries[] = {OPS(LIST_ENTRY){0}};
    return entries;
}
