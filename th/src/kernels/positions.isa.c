#include "kernels/positions.h"

#include "core/element.h"

/* These test sign bits, since not every instruction set compares 64-bit lanes. */

TH_INLINE long from_start(long position, long size)
{
    return position + (size & position >> 63);
}

/* Negative unless 0 <= position < size. */
TH_INLINE long margin(long position, long size)
{
    return position | (long)((unsigned long)size - 1 - position);
}

bool TH_OWN(th_positions_fit)(const char *positions, long count, long size)
{
    long margins = 0;
    for (long first = 0; first < count; first += 64) {
        th_prefetch_run(positions + 8 * first, 8 * 64, 4096);
        for (long i = first; i < th_min(first + 64, count); i++)
            margins |= margin(from_start(th_load_bits(8, positions + 8 * i), size), size);
    }
    return margins >= 0;
}

TH_INLINE void to_offsets(long *restrict positions, bool adding, const long *restrict earlier,
                          long count, long size, bool shifting, long step)
{
    int shift = shifting ? __builtin_ctzl(step) : 0;
    for (long i = 0; i < count; i++) {
        long position = from_start(positions[i], size);
        position &= ~(margin(position, size) >> 63);
        positions[i] = (shifting ? position << shift : position * step) + (adding ? earlier[i] : 0);
    }
}

void TH_OWN(th_positions_to_offsets)(long *positions, const long *earlier, long count, long size,
                                     long step)
{
    bool shifting = __builtin_popcountl(step) == 1;
    if (earlier && shifting)
        to_offsets(positions, true, earlier, count, size, true, step);
    else if (earlier)
        to_offsets(positions, true, earlier, count, size, false, step);
    else if (shifting)
        to_offsets(positions, false, NULL, count, size, true, step);
    else
        to_offsets(positions, false, NULL, count, size, false, step);
}
