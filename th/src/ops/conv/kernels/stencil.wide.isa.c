#include "ops/conv/kernels/stencil.h"

#include "simd/vector.h"
#include "simd/wrapping_types.h"

enum { MAX_VECTORS = 8 };

/* The sums of a block stay in registers through all the taps. */
#define DEFINE_STENCIL(T)                                                                          \
    typedef TH_UNALIGNED_VECTOR(T, VECTOR_BYTES) vector_##T;                                       \
                                                                                                   \
    TH_INLINE long block_##T(int vectors, T *sums, const T *input, const T *weights,               \
                             const th_stencil *stencil)                                            \
    {                                                                                              \
        vector_##T totals[MAX_VECTORS];                                                            \
        _Pragma("GCC unroll 8") for (int v = 0; v < vectors; v++) totals[v] = (vector_##T){0};     \
        for (long plane = 0; plane < stencil->planes; plane++) {                                   \
            const T *elements = input + plane * stencil->plane_step.input;                         \
            const T *factors = weights + plane * stencil->plane_step.weight;                       \
            for (long t = 0; t < stencil->tap_count; t++) {                                        \
                const vector_##T *shifted = (const void *)(elements + stencil->taps[t].input);     \
                T factor = factors[stencil->taps[t].weight];                                       \
                _Pragma("GCC unroll 8") for (int v = 0; v < vectors; v++) totals[v] +=             \
                    shifted[v] * factor;                                                           \
            }                                                                                      \
        }                                                                                          \
        _Pragma("GCC unroll 8") for (int v = 0; v < vectors; v++)((vector_##T *)sums)[v] =         \
            totals[v];                                                                             \
        return vectors * VECTOR_BYTES / sizeof(T);                                                 \
    }                                                                                              \
                                                                                                   \
    static void apply_##T(char *to, const char *from, const char *by, const th_stencil *stencil,   \
                          long count)                                                              \
    {                                                                                              \
        for (long at = 0; at < count;) {                                                           \
            T *sums = (T *)to + at;                                                                \
            const T *input = (const T *)from + at, *weights = (const T *)by;                       \
            long left = th_ceil_div((count - at) * sizeof(T), VECTOR_BYTES);                       \
            at += left >= 8   ? block_##T(8, sums, input, weights, stencil)                        \
                  : left >= 4 ? block_##T(4, sums, input, weights, stencil)                        \
                  : left >= 2 ? block_##T(2, sums, input, weights, stencil)                        \
                              : block_##T(1, sums, input, weights, stencil);                       \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void blend_##T(char *restrict to, long stride, const char *restrict from, long count,   \
                          const void *alpha, const void *beta)                                     \
    {                                                                                              \
        typedef T TH_UNALIGNED unaligned;                                                          \
        unaligned *dst = (unaligned *)to;                                                          \
        const T *sums = (const T *)from, scale = *(const T *)alpha;                                \
        const T kept = beta ? *(const T *)beta : 0;                                                \
        for (long i = 0; i < count; i++) {                                                         \
            T added = TH_WRAPPING_MUL(scale, sums[i]);                                             \
            dst[i * stride] = beta ? (T)(TH_WRAPPING_MUL(kept, dst[i * stride]) + added) : added;  \
        }                                                                                          \
    }
TH_FOR_EACH_WRAPPING_TYPE(DEFINE_STENCIL)

void TH_OWN(th_apply_stencil)(th_dtype dtype, char *sums, const char *input, const char *weights,
                              const th_stencil *stencil, long count)
{
    TH_WRAPPING_KERNEL(apply, dtype)(sums, input, weights, stencil, count);
}

void TH_OWN(th_blend_sums)(th_dtype dtype, char *dst, long stride, const char *sums, long count,
                           const void *alpha, const void *beta)
{
    TH_WRAPPING_KERNEL(blend, dtype)(dst, stride, sums, count, alpha, beta);
}
