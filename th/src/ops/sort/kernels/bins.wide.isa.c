#include "ops/sort/kernels/bins.h"

#include "core/element.h"

/* Narrow bin numbers are used where they suffice, since only AVX-512 converts vectors to wide ones.
 */
#define DEFINE_FIND(real, whole)                                                                   \
    static bool find_##real##_##whole(whole *restrict numbers, const char *restrict src,           \
                                      long count, const th_binning *binning)                       \
    {                                                                                              \
        real low = binning->low, high = binning->high, scale = binning->scale;                     \
        real bins = binning->bins, width = high * scale - low * scale;                             \
        real before = binning->divides_first ? 1 : bins, after = bins / before;                    \
        whole last = binning->bins - 1, outside = 0;                                               \
        for (long i = 0; i < count; i++) {                                                         \
            real element = ((const th_##real##_cell *)src)[i];                                     \
            real place = (element * scale - low * scale) * before / width * after;                 \
            place = place > 0 ? place : 0;                                                         \
            whole bin = (whole)(place < bins ? place : bins);                                      \
            bin = bin < last ? bin : last;                                                         \
            bin |= -(whole) !(element >= low) | -(whole) !(element <= high);                       \
            outside |= bin;                                                                        \
            numbers[i] = bin;                                                                      \
        }                                                                                          \
        return outside >= 0;                                                                       \
    }

DEFINE_FIND(float, int32_t)
DEFINE_FIND(float, int64_t)
DEFINE_FIND(double, int32_t)
DEFINE_FIND(double, int64_t)

bool TH_OWN(th_find_bins)(void *numbers, const char *src, long count, const th_binning *binning)
{
    bool narrow = th_bin_number_size(binning) == 4;
    if (binning->dtype == TH_Float)
        return narrow ? find_float_int32_t(numbers, src, count, binning)
                      : find_float_int64_t(numbers, src, count, binning);
    return narrow ? find_double_int32_t(numbers, src, count, binning)
                  : find_double_int64_t(numbers, src, count, binning);
}
