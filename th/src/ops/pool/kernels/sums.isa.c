#include "ops/pool/kernels/bands.h"
#include "ops/pool/kernels/positions.h"

enum { LONGEST_RUN = 32 }; /* of floats that are added one after another */

/* `count` vectors that are `pitch` bytes apart, and their weights, `step` bytes apart. */
typedef struct {
    const char *src, *weights;
    long count, pitch, step, part;
} taps;

/* `a operator b`, in lanes of floats or doubles. */
#define REALWISE(size, a, operator, b)                                                             \
    (size == 4 ? (vector)((floats)(a)operator(floats)(b))                                          \
               : (vector)((doubles)(a)operator(doubles)(b)))

TH_INLINE vector broadcast(long size, const char *element)
{
    return splat(size, th_load_bits(size, element));
}

TH_INLINE vector term(long size, taps of, long t)
{
    vector value = load_part(size, of.src + t * of.pitch, of.part);
    return REALWISE(size, value, *, broadcast(size, of.weights + t * of.step));
}

TH_INLINE vector running_sum(long size, taps of)
{
    vector sum = of.count ? term(size, of, 0) : (vector){0};
    for (long t = 1; t < of.count; t++)
        sum = REALWISE(size, sum, +, term(size, of, t));
    return sum;
}

static TH_NOINLINE vector pairwise_sum(long size, const taps *of)
{
    if (of->count <= LONGEST_RUN)
        return size == 4 ? running_sum(4, *of) : running_sum(8, *of);
    taps left = *of, right = *of;
    left.count /= 2;
    right.count -= left.count;
    right.src += left.count * of->pitch;
    right.weights += left.count * of->step;
    vector a = pairwise_sum(size, &left), b = pairwise_sum(size, &right);
    return REALWISE(size, a, +, b);
}

/* Byte `k` of each 32-bit lane, times a weight that fits 16 bits. */
TH_INLINE int32s byte_times(vector lanes, int k, int32_t weight)
{
    int32s bytes = (int32s)((uint32s)lanes >> 8 * k & 0xFF);
#ifdef __AVX2__
    return (int32s)INTRINSIC(madd_epi16, bytes, splat(4, weight));
#else
    return bytes * weight;
#endif
}

TH_INLINE vector fixed_point_sum(taps of, int shift)
{
    int32s half = (int32s)splat(4, 1 << shift >> 1), sums[4] = {half, half, half, half};
    for (long t = 0; t < of.count; t++) {
        vector lanes = load_part(1, of.src + t * of.pitch, of.part);
        for (int k = 0; k < 4; k++)
            sums[k] += byte_times(lanes, k, ((const int32_t *)of.weights)[t]);
    }
    uint32s bytes = {0};
    for (int k = 0; k < 4; k++) {
        vector positive = max_lanes(4, (vector)(sums[k] >> shift), (vector){0});
        bytes |= (uint32s)min_lanes(4, positive, splat(4, 0xFF)) << 8 * k;
    }
    return (vector)bytes;
}

/* One output position. `count` repeats `of.count`, as a constant where it can. */
TH_INLINE void window_sum(long size, char *dst, taps of, long count, const char *divisor, int shift)
{
    FOR_EACH_VECTOR(at, of.pitch)
    {
        taps lane = {of.src + at, of.weights, count, of.pitch, of.step, of.part};
        vector sum;
        if (size == 1)
            sum = fixed_point_sum(lane, shift);
        else if (TH_UNLIKELY(count > LONGEST_RUN))
            sum = pairwise_sum(size, (taps[]){lane});
        else
            sum = running_sum(size, lane);
        if (size > 1 && divisor)
            sum = REALWISE(size, sum, /, broadcast(size, divisor));
        store_part(dst + at, sum, of.part);
    }
}

TH_INLINE void sums(long size, th_band band, long part)
{
    const th_windows axis = band.axes[TH_MAX_AXES - 1];
    long weight_size = th_max(size, 4);
    for (long j = band.begin[TH_MAX_AXES - 1]; j < band.end[TH_MAX_AXES - 1]; j++) {
        taps of = {
            .src = band.src + (axis.at[j].start - band.origin) * band.bytes,
            .weights = axis.weights + j * axis.pitch * weight_size,
            .count = axis.at[j].count,
            .pitch = band.bytes,
            .step = axis.step * weight_size,
            .part = part,
        };
        const char *divisor = axis.divisors ? axis.divisors + j * size : NULL;
        switch (size == 4 && !part ? of.count : 0) {
        case 1: window_sum(size, band.dst, of, 1, divisor, 0); break;
        case 2: window_sum(size, band.dst, of, 2, divisor, 0); break;
        case 3: window_sum(size, band.dst, of, 3, divisor, 0); break;
        case 4: window_sum(size, band.dst, of, 4, divisor, 0); break;
        default: window_sum(size, band.dst, of, of.count, divisor, axis.shift);
        }
        band.dst += band.bytes;
    }
}

void TH_OWN(th_band_sums)(const th_band *band)
{
    long part = part_of(band->bytes);
    if (band->dtype == TH_Byte)
        sums(1, *band, part);
    else if (band->dtype == TH_Double)
        sums(8, *band, part);
    else if (part)
        sums(4, *band, part);
    else
        sums(4, *band, 0);
}
