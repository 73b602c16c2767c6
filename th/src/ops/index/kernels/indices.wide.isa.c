#include "ops/index/kernels/indices.h"

#include "core/element.h"

#if defined(__AVX512F__)
enum { WIDTH = 8 };
#elif defined(__AVX2__)
enum { WIDTH = 4 };
#else
enum { WIDTH = 2 };
#endif
enum { LINE = TH_CACHE_LINE / sizeof(long) };

typedef unsigned long lanes __attribute__((vector_size(WIDTH * sizeof(long))));
typedef long signed_lanes __attribute__((vector_size(sizeof(lanes))));
typedef lanes TH_UNALIGNED unaligned_lanes;

/* These test sign bits, since not every instruction set compares 64-bit lanes. */

TH_INLINE lanes where_negative(lanes values)
{
    return (lanes)((signed_lanes)values >> 63);
}

TH_INLINE lanes normalize(lanes indices, th_bounds bounds)
{
    return indices - bounds.base + (where_negative(indices) & bounds.wrap);
}

/* Negative unless 0 <= index < size. */
TH_INLINE lanes margin(lanes normalized, long size)
{
    return normalized | (size - 1 - normalized);
}

TH_INLINE bool none_negative(lanes values)
{
    unsigned long all = 0;
    for (int lane = 0; lane < WIDTH; lane++)
        all |= values[lane];
    return (long)all >= 0;
}

bool TH_OWN(th_indices_in_bounds)(const char *indices, long count, const th_bounds *within)
{
    th_bounds bounds = *within;
    lanes margins = {0};
    long i = 0;
    for (; i + LINE <= count; i += LINE) {
        th_prefetch(indices + 8 * i, TH_INDICES_AHEAD);
        for (long at = i; at < i + LINE; at += WIDTH)
            margins |= margin(normalize(*(const unaligned_lanes *)(indices + 8 * at), bounds),
                              bounds.size);
    }
    bool in_bounds = none_negative(margins);
    for (; i < count; i++)
        in_bounds &= th_index_in_bounds(th_load_bits(8, indices + 8 * i), bounds);
    return in_bounds;
}

TH_INLINE bool to_offsets(long *offsets, const char *indices, const long *earlier, long count,
                          th_bounds bounds, bool shifting, long step)
{
    int shift = shifting ? __builtin_ctzl(step) : 0;
    lanes margins = {0};
    long i = 0;
    for (; i + LINE <= count; i += LINE) {
        th_prefetch(indices + 8 * i, TH_INDICES_AHEAD);
        for (long at = i; at < i + LINE; at += WIDTH) {
            lanes normalized =
                normalize(*(const volatile unaligned_lanes *)(indices + 8 * at), bounds);
            lanes room = margin(normalized, bounds.size);
            margins |= room;
            normalized &= ~where_negative(room);
            normalized = shifting ? normalized << shift : normalized * step;
            *(unaligned_lanes *)(offsets + at) =
                earlier ? normalized + *(const unaligned_lanes *)(earlier + at) : normalized;
        }
    }
    bool all_in_bounds = none_negative(margins);
    for (; i < count; i++) {
        long index = *(const volatile th_int64_cell *)(indices + 8 * i);
        bool in_bounds = th_index_in_bounds(index, bounds);
        long normalized = in_bounds ? index - bounds.base + (index < 0 ? bounds.wrap : 0) : 0;
        offsets[i] = normalized * step + (earlier ? earlier[i] : 0);
        all_in_bounds &= in_bounds;
    }
    return all_in_bounds;
}

bool TH_OWN(th_indices_to_offsets)(long *offsets, const char *indices, const long *earlier,
                                   long count, const th_bounds *bounds, long step)
{
    if (step > 0 && (step & (step - 1)) == 0)
        return to_offsets(offsets, indices, earlier, count, *bounds, true, step);
    return to_offsets(offsets, indices, earlier, count, *bounds, false, step);
}
