#include <math.h>

#include "ops/pool/kernels/bands.h"
#include "ops/pool/kernels/positions.h"

typedef struct {
    long deep, high, wide;
} extent;

TH_INLINE vector lowest(th_dtype dtype)
{
    return dtype == TH_Float    ? (vector)((floats){0} - INFINITY)
           : dtype == TH_Double ? (vector)((doubles){0} - INFINITY)
                                : splat(8, INT64_MIN);
}

/* The first of equal values wins, but the last NaN. */
TH_INLINE vector beats(th_dtype dtype, vector next, vector best)
{
    if (dtype == TH_Float)
        return (vector)(((floats)next > (floats)best) | ((floats)next != (floats)next));
    if (dtype == TH_Double)
        return (vector)(((doubles)next > (doubles)best) | ((doubles)next != (doubles)next));
    return greater(8, next, best);
}

TH_INLINE vector larger(th_dtype dtype, vector next, vector best)
{
#ifdef __AVX2__
    /* This keeps `best` if either is NaN, and a lane of all ones is a NaN. */
    if (dtype == TH_Float)
        return (vector)_mm256_max_ps((__m256)next, (__m256)best) |
               (vector)((floats)next != (floats)next);
#endif
    return select_lanes(beats(dtype, next, best), next, best);
}

/* The window of `count` taps, `step` positions apart, from position `first` of the plane. */
TH_INLINE void window_maximum(th_dtype dtype, const th_band *band, bool indexed, long part,
                              extent count, extent step, long first)
{
    long size = dtype == TH_Float ? 4 : 8;
    bool empty = !(count.deep && count.high && count.wide);
    const char *src = band->src + (empty ? 0 : first - band->origin) * band->bytes;
    FOR_EACH_VECTOR(at, band->bytes)
    {
        vector best = lowest(dtype), index = {0};
        for (long d = 0; d < count.deep; d++)
            for (long h = 0; h < count.high; h++)
                for (long w = 0; w < count.wide; w++) {
                    long tap = d * step.deep + h * step.high + w * step.wide;
                    vector next = load_part(size, src + at + tap * band->bytes, part);
                    if (indexed)
                        index = max_lanes(size, index, beats(dtype, next, best) & splat(size, tap));
                    best = larger(dtype, next, best);
                }
        store_part(band->dst + at, best, part);
        if (indexed) {
            index = LANEWISE(int, size, index, +, splat(size, empty ? -1 : first));
            store_part(band->indices + at, index, part);
        }
    }
}

TH_INLINE void maxima(th_dtype dtype, th_band band, bool indexed)
{
    const th_windows depth = band.axes[0], height = band.axes[1], width = band.axes[2];
    extent step = {depth.dilation * height.input * width.input, height.dilation * width.input,
                   width.dilation};
    long part = part_of(band.bytes);
    for (long d = band.begin[0]; d < band.end[0]; d++)
        for (long h = band.begin[1]; h < band.end[1]; h++) {
            long row = (depth.at[d].start * height.input + height.at[h].start) * width.input;
            extent count = {depth.at[d].count, height.at[h].count, 0};
            long side = dtype == TH_Float && !part && count.deep == 1 ? count.high : 0;
            for (long w = band.begin[2]; w < band.end[2]; w++) {
                long first = row + width.at[w].start;
                count.wide = width.at[w].count;
                if (side == 2 && count.wide == 2)
                    window_maximum(dtype, &band, indexed, 0, (extent){1, 2, 2}, step, first);
                else if (side == 3 && count.wide == 3)
                    window_maximum(dtype, &band, indexed, 0, (extent){1, 3, 3}, step, first);
                else
                    window_maximum(dtype, &band, indexed, part, count, step, first);
                band.dst += band.bytes;
                if (indexed)
                    band.indices += band.bytes;
            }
        }
}

void TH_OWN(th_band_maxima)(const th_band *band)
{
    if (band->dtype == TH_Float && band->indices)
        maxima(TH_Float, *band, true);
    else if (band->dtype == TH_Float)
        maxima(TH_Float, *band, false);
    else if (band->dtype == TH_Double)
        maxima(TH_Double, *band, band->indices);
    else
        maxima(TH_Long, *band, band->indices);
}
