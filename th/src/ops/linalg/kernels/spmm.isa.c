#include "ops/linalg/kernels/spmm.h"

#include "simd/wrapping_types.h"

enum { ENTRIES_AHEAD = 12, MAX_PREFETCHED = 8 * TH_CACHE_LINE };

/* The hardware prefetcher cannot predict the order of the rows. */
TH_INLINE void prefetch_rows(const th_entry_operands *of, const th_entries *entries, long i,
                             long size)
{
    long next = th_min(i + ENTRIES_AHEAD, entries->count - 1);
    for (long at = 0; at < th_min(of->width * size, MAX_PREFETCHED); at += TH_CACHE_LINE) {
        th_prefetch(of->left, entries->left[next] * size + at);
        th_prefetch(of->right, entries->right[next] * size + at);
    }
}

#define DEFINE_ADD_TO(name, Sum, T)                                                                \
    static void name(th_entry_operands of, const th_entries *entries)                              \
    {                                                                                              \
        for (long i = 0; i < entries->count; i++) {                                                \
            Sum *restrict dst = (Sum *)of.left + entries->left[i];                                 \
            const T *restrict src = (const T *)of.right + entries->right[i];                       \
            Sum value = ((const T *)of.values)[entries->index[i]];                                 \
            if (of.width == 1) {                                                                   \
                *dst += TH_WRAPPING_MUL(value, *src);                                              \
                continue;                                                                          \
            }                                                                                      \
            prefetch_rows(&of, entries, i, sizeof(T));                                             \
            for (long j = 0; j < of.width; j++)                                                    \
                dst[j] += TH_WRAPPING_MUL(value, src[j]);                                          \
        }                                                                                          \
    }
#define DEFINE_ADD(T) DEFINE_ADD_TO(add_##T, T, T)
TH_FOR_EACH_WRAPPING_TYPE(DEFINE_ADD)
DEFINE_ADD_TO(add_widened, double, float)

/* A fixed number of accumulators, so that the SIMD width never changes a sum. */
#define DEFINE_DOT(T)                                                                              \
    static void dot_##T(th_entry_operands of, const th_entries *entries)                           \
    {                                                                                              \
        enum { LANES = 32 / sizeof(T) };                                                           \
        typedef TH_UNALIGNED_VECTOR(T, 32) vector;                                                 \
        for (long i = 0; i < entries->count; i++) {                                                \
            const T *a = (const T *)of.left + entries->left[i];                                    \
            const T *b = (const T *)of.right + entries->right[i];                                  \
            prefetch_rows(&of, entries, i, sizeof(T));                                             \
            vector lanes = {0};                                                                    \
            T total = 0;                                                                           \
            long at = 0;                                                                           \
            for (; at + LANES <= of.width; at += LANES)                                            \
                lanes += *(const vector *)(a + at) * *(const vector *)(b + at);                    \
            for (int lane = 0; lane < LANES / 2; lane++)                                           \
                total += lanes[lane] + lanes[lane + LANES / 2];                                    \
            for (; at < of.width; at++)                                                            \
                total += a[at] * b[at];                                                            \
            ((T *)of.values)[entries->index[i]] = total;                                           \
        }                                                                                          \
    }
DEFINE_DOT(float)
DEFINE_DOT(double)

void TH_OWN(th_spmm_entries)(const th_entry_operands *operands, const th_entries *entries)
{
    (operands->widens ? add_widened : TH_WRAPPING_KERNEL(add, operands->dtype))(*operands, entries);
}

void TH_OWN(th_sddmm_entries)(const th_entry_operands *operands, const th_entries *entries)
{
    (operands->dtype == TH_Float ? dot_float : dot_double)(*operands, entries);
}
