#include "ops/linalg/kernels/distances.h"

#include "simd/wrapping_types.h"

/* One accumulator per element of a cache line, so that the SIMD width never changes a sum. */
#define DEFINE_DISTANCES(T)                                                                        \
    TH_INLINE T square_##T(T difference)                                                           \
    {                                                                                              \
        return TH_RING_PRODUCT(difference, difference);                                            \
    }                                                                                              \
                                                                                                   \
    static void distances_##T(char *dst, const char *row, const char *others, long count,          \
                              long length, const void *gain)                                       \
    {                                                                                              \
        enum { LANES = TH_CACHE_LINE / sizeof(T) };                                                \
        const T *a = (const T *)row, *b = (const T *)others;                                       \
        for (long j = 0; j < count; j++, b += length) {                                            \
            T total = 0, lanes[LANES] = {0};                                                       \
            long at = 0;                                                                           \
            for (; at + LANES <= length; at += LANES)                                              \
                _Pragma("GCC unroll 4") for (int i = 0; i < LANES; i++) lanes[i] +=                \
                    square_##T(a[at + i] - b[at + i]);                                             \
            for (int i = 0; at > 0 && i < LANES / 2; i++)                                          \
                total += lanes[i] + lanes[i + LANES / 2];                                          \
            for (; at < length; at++)                                                              \
                total += square_##T(a[at] - b[at]);                                                \
            ((T *)dst)[j] = TH_RING_PRODUCT(*(const T *)gain, total);                              \
        }                                                                                          \
    }
TH_FOR_EACH_RING(DEFINE_DISTANCES)

void TH_OWN(th_row_distances)(th_dtype dtype, char *dst, const char *row, const char *others,
                              long count, long length, const void *gain)
{
    TH_FOR_RING(distances, dtype)(dst, row, others, count, length, gain);
}
