#include "ops/index/kernels/indices.h"

#include "simd/vector.h"

enum { WIDTH = VECTOR_BYTES / sizeof(long), LINE = TH_CACHE_LINE / sizeof(long) };

/* These test sign bits, since not every instruction set compares 64-bit lanes. */

TH_INLINE vector normalize(vector indices, th_bounds bounds)
{
    return indices - bounds.base + (sign_mask(8, indices) & bounds.wrap);
}

/* Negative unless 0 <= index < size. */
TH_INLINE vector margin(vector normalized, long size)
{
    return normalized | (size - 1 - normalized);
}

TH_INLINE bool none_negative(vector values)
{
    unsigned long all = 0;
    for (int lane = 0; lane < WIDTH; lane++)
        all |= values[lane];
    return (long)all >= 0;
}

bool TH_OWN(th_indices_in_bounds)(const char *indices, long count, const th_bounds *within)
{
    th_bounds bounds = *within;
    vector margins = {0};
    long i = 0;
    for (; i + LINE <= count; i += LINE) {
        th_prefetch(indices + 8 * i, TH_INDICES_AHEAD);
        for (long at = i; at < i + LINE; at += WIDTH)
            margins |= margin(normalize(load(indices + 8 * at), bounds), bounds.size);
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
    vector margins = {0};
    long i = 0;
    for (; i + LINE <= count; i += LINE) {
        th_prefetch(indices + 8 * i, TH_INDICES_AHEAD);
        for (long at = i; at < i + LINE; at += WIDTH) {
            vector normalized =
                normalize(*(const volatile unaligned_vector *)(indices + 8 * at), bounds);
            vector room = margin(normalized, bounds.size);
            margins |= room;
            normalized &= ~sign_mask(8, room);
            normalized = shifting ? normalized << shift : normalized * step;
            store(offsets + at, earlier ? normalized + load(earlier + at) : normalized);
        }
    }
    bool all_in_bounds = none_negative(margins);
    for (; i < count; i++) {
        long index = *(const volatile th_int64_unaligned *)(indices + 8 * i);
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
