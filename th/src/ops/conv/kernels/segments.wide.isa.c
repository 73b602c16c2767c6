#include "ops/conv/kernels/segments.h"

#include "ops/conv/kernels/spans.h"

/* The channels that share a pass over the table. Each pass prefetches for the next. */
enum { CHANNELS_PER_PASS = 4 };

/* Doubles are moved as pairs of floats, so `width` is 1 or 2. `step` is the lane step, or 0 for one
 * that is not a constant. */
TH_INLINE void gather(long width, long step, float *packed, const float *planes, th_segments all,
                      long channels)
{
    for (const th_segment *segment = all.table; segment < all.table + all.count; segment++) {
        const float *src = planes + segment->source * width;
        float *dst = packed + segment->target * width;
        const long begin = segment->begin, end = segment->end;
        span first =
            step == 1 ? span_of(begin * width, end * width) : span_of(2 * begin, 2 * end - 1);
        span second = span_of(2 * begin - LANES, 2 * end - 1 - LANES);
        for (long c = 0; c < channels; c++) {
            if (step) {
                th_prefetch((const char *)src, CHANNELS_PER_PASS * all.channel_step * width * 4);
                store(dst,
                      (vector)(step == 1 ? load_span(src, first) : load_evens(src, first, second)));
            } else {
                store(dst, (vector){0});
                for (long i = begin; i < end; i++)
                    memcpy(dst + i * width, src + i * all.lane_step * width, 4 * width);
            }
            src += all.channel_step * width, dst += all.pitch * width;
        }
    }
}

TH_INLINE void scatter(long width, long step, const float *packed, float *planes, th_segments all,
                       long channels)
{
    for (const th_segment *segment = all.table; segment < all.table + all.count; segment++) {
        const float *src = packed + segment->target * width;
        float *dst = planes + segment->source * width;
        const long end = segment->end;
        for (long c = 0; c < channels; c++) {
            th_prefetch((const char *)dst, CHANNELS_PER_PASS * all.channel_step * width * 4);
            if (step == 1) {
                store_reals(4, (char *)dst, (floats)load(src), end * width);
#ifdef __AVX512F__
            } else if (step == 2) {
                vector lanes = load(src);
                _mm512_mask_storeu_ps(dst, 0x5555 & span_of(0, 2 * end),
                                      (floats)zip(4, lanes, lanes, false));
                if (2 * end > LANES)
                    _mm512_mask_storeu_ps(dst + LANES, 0x5555 & span_of(0, 2 * end - LANES),
                                          (floats)zip(4, lanes, lanes, true));
#endif
            } else {
                for (long i = 0; i < end; i++)
                    memcpy(dst + i * all.lane_step * width, src + i * width, 4 * width);
            }
            dst += all.channel_step * width, src += all.pitch * width;
        }
    }
}

#define DEFINE_COPY(name, copy, Packed, Planes)                                                    \
    void TH_OWN(name)(th_dtype dtype, Packed * packed, Planes * planes, const th_segments *all,    \
                      long channels)                                                               \
    {                                                                                              \
        for (long c = 0, size = th_item_size(dtype); c < channels; c += CHANNELS_PER_PASS) {       \
            float *dense = (float *)(packed + c * all->pitch * size);                              \
            float *strided = (float *)(planes + c * all->channel_step * size);                     \
            long count = th_min(CHANNELS_PER_PASS, channels - c);                                  \
            if (all->lane_step == 1)                                                               \
                copy(size / 4, 1, dense, strided, *all, count);                                    \
            else if (size == 8)                                                                    \
                copy(2, 0, dense, strided, *all, count);                                           \
            else if (all->lane_step == 2)                                                          \
                copy(1, 2, dense, strided, *all, count);                                           \
            else                                                                                   \
                copy(1, 0, dense, strided, *all, count);                                           \
        }                                                                                          \
    }
DEFINE_COPY(th_gather_segments, gather, char, const char)
DEFINE_COPY(th_scatter_segments, scatter, const char, char)

void TH_OWN(th_add_segments)(const float *packed, float *planes, const th_segments *segments,
                             long channels)
{
    const th_segments all = *segments;
    for (const th_segment *segment = all.table; segment < all.table + all.count; segment++) {
        const long count = segment->end - segment->begin;
        const float *src = packed + segment->target + segment->begin;
        float *dst = planes + segment->source + segment->begin * all.lane_step;
        for (long c = 0; c < channels && count; c++, src += all.pitch, dst += all.channel_step) {
            if (all.lane_step == 1)
                store_reals(4, (char *)dst,
                            load_reals(4, (char *)dst, count) +
                                load_reals(4, (const char *)src, count),
                            count);
            else
                for (long i = 0; i < count; i++)
                    dst[i * all.lane_step] += src[i];
        }
    }
}
