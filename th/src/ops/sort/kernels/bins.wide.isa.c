#include "ops/sort/kernels/bins.h"

#include "core/element.h"

/* 32-bit indices are used where they suffice, since only AVX-512 converts vectors to int64. */
#define DEFINE_FIND(real, integer)                                                                 \
    static bool find_##real##_##integer(integer *restrict indices, const char *restrict src,       \
                                        long count, const th_binning *binning)                     \
    {                                                                                              \
        typedef real TH_UNALIGNED unaligned;                                                       \
        real low = binning->low, high = binning->high, scale = binning->scale;                     \
        real bins = binning->bins, width = high * scale - low * scale;                             \
        real before = binning->divides_first ? 1 : bins, after = bins / before;                    \
        integer last = binning->bins - 1, outside = 0;                                             \
        for (long i = 0; i < count; i++) {                                                         \
            real element = ((const unaligned *)src)[i];                                            \
            real scaled = (element * scale - low * scale) * before / width * after;                \
            scaled = scaled > 0 ? scaled : 0;                                                      \
            integer bin = (integer)(scaled < bins ? scaled : bins);                                \
            bin = bin < last ? bin : last;                                                         \
            bin |= -(integer) !(element >= low) | -(integer) !(element <= high);                   \
            outside |= bin;                                                                        \
            indices[i] = bin;                                                                      \
        }                                                                                          \
        return outside >= 0;                                                                       \
    }

DEFINE_FIND(float, int32_t)
DEFINE_FIND(float, int64_t)
DEFINE_FIND(double, int32_t)
DEFINE_FIND(double, int64_t)

bool TH_OWN(th_find_bins)(void *indices, const char *src, long count, const th_binning *binning)
{
    bool narrow = th_bin_index_size(binning) == 4;
    if (binning->dtype == TH_Float)
        return narrow ? find_float_int32_t(indices, src, count, binning)
                      : find_float_int64_t(indices, src, count, binning);
    return narrow ? find_double_int32_t(indices, src, count, binning)
                  : find_double_int64_t(indices, src, count, binning);
}
