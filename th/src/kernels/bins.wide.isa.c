#include "kernels/bins.h"

#include "core/element.h"

/* Multiplying before dividing puts the elements on an edge where PyTorch does. Narrow bin numbers
 * are used where they suffice, since only AVX-512 converts vectors to wide ones. */
#define DEFINE_FIND(real, whole)                                                                   \
    static bool find_##real##_##whole(int64_t *restrict numbers,                                   \
                                      const th_##real##_cell *restrict src, long count,            \
                                      const th_binning *binning)                                   \
    {                                                                                              \
        real low = binning->low, high = binning->high, scale = binning->scale;                     \
        real bins = binning->bins, width = high * scale - low * scale;                             \
        whole last = binning->bins - 1, outside = 0;                                               \
        for (long i = 0; i < count; i++) {                                                         \
            real element = src[i], place = (element * scale - low * scale) * bins / width;         \
            place = place > 0 ? place : 0;                                                         \
            whole bin = (whole)(place < bins ? place : bins);                                      \
            bin = bin < last ? bin : last;                                                         \
            bin = (element >= low) & (element <= high) ? bin : -1;                                 \
            outside |= bin;                                                                        \
            numbers[i] = bin;                                                                      \
        }                                                                                          \
        return outside >= 0;                                                                       \
    }

DEFINE_FIND(float, int32_t)
DEFINE_FIND(float, int64_t)
DEFINE_FIND(double, int32_t)
DEFINE_FIND(double, int64_t)

long TH_OWN(th_find_bins)(int64_t *numbers, const char *src, long count, const th_binning *binning)
{
    const void *cells = src;
    bool narrow = binning->bins <= 1 << 30;
    bool all_inside =
        binning->dtype == TH_Float
            ? (narrow ? find_float_int32_t : find_float_int64_t)(numbers, cells, count, binning)
            : (narrow ? find_double_int32_t : find_double_int64_t)(numbers, cells, count, binning);
    if (all_inside)
        return count;
    long inside = 0;
    for (long i = 0; i < count; i++) {
        int64_t bin = numbers[inside] = numbers[i];
        inside += bin >= 0;
    }
    return inside;
}
