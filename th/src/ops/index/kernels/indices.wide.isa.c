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
typedef lanes TH_UNALIGNED lanes_cell;

/* These test sign bits, since not every instruction set compares 64-bit lanes. */

TH_INLINE lanes where_negative(lanes values)
{
    return (lanes)((signed_lanes)values >> 63);
}

TH_INLINE lanes from_start(lanes positions, th_bounds bounds)
{
    return positions - bounds.base + (where_negative(positions) & bounds.wrap);
}

/* Negative unless 0 <= place < size. */
TH_INLINE lanes margin(lanes places, long size)
{
    return places | (size - 1 - places);
}

TH_INLINE bool none_negative(lanes values)
{
    unsigned long all = 0;
    for (int lane = 0; lane < WIDTH; lane++)
        all |= values[lane];
    return (long)all >= 0;
}

bool TH_OWN(th_positions_fit)(const char *positions, long count, const th_bounds *within)
{
    th_bounds bounds = *within;
    lanes margins = {0};
    long i = 0;
    for (; i + LINE <= count; i += LINE) {
        th_prefetch(positions + 8 * i, TH_POSITIONS_AHEAD);
        for (long at = i; at < i + LINE; at += WIDTH)
            margins |=
                margin(from_start(*(const lanes_cell *)(positions + 8 * at), bounds), bounds.size);
    }
    bool fit = none_negative(margins);
    for (; i < count; i++)
        fit &= th_position_fits(th_load_bits(8, positions + 8 * i), bounds);
    return fit;
}

TH_INLINE bool to_offsets(long *offsets, const char *positions, const long *earlier, long count,
                          th_bounds bounds, bool shifting, long step)
{
    int shift = shifting ? __builtin_ctzl(step) : 0;
    lanes margins = {0};
    long i = 0;
    for (; i + LINE <= count; i += LINE) {
        th_prefetch(positions + 8 * i, TH_POSITIONS_AHEAD);
        for (long at = i; at < i + LINE; at += WIDTH) {
            lanes places = from_start(*(const volatile lanes_cell *)(positions + 8 * at), bounds);
            lanes room = margin(places, bounds.size);
            margins |= room;
            places &= ~where_negative(room);
            places = shifting ? places << shift : places * step;
            *(lanes_cell *)(offsets + at) =
                earlier ? places + *(const lanes_cell *)(earlier + at) : places;
        }
    }
    bool all_fit = none_negative(margins);
    for (; i < count; i++) {
        long position = *(const volatile th_int64_cell *)(positions + 8 * i);
        bool fits = th_position_fits(position, bounds);
        long place = fits ? position - bounds.base + (position < 0 ? bounds.wrap : 0) : 0;
        offsets[i] = place * step + (earlier ? earlier[i] : 0);
        all_fit &= fits;
    }
    return all_fit;
}

bool TH_OWN(th_positions_to_offsets)(long *offsets, const char *positions, const long *earlier,
                                     long count, const th_bounds *bounds, long step)
{
    if (step > 0 && (step & (step - 1)) == 0)
        return to_offsets(offsets, positions, earlier, count, *bounds, true, step);
    return to_offsets(offsets, positions, earlier, count, *bounds, false, step);
}
