/* The order and precision of each step are those that give PyTorch's bits on x86-64. */
#include "kernels/quantize.h"

#include <string.h>

typedef enum { PER_TENSOR, ONE_CHANNEL, SUCCESSIVE_CHANNELS } span_kind;

/* `lowest` is 0 or -128, so that one loop serves both one-byte types. */
TH_INLINE uint8_t to_byte(float value, float inverse, float zero, float lowest, bool per_tensor)
{
    float level = per_tensor ? __builtin_fmaf(value, inverse, zero) : value * inverse + zero;
    if (!per_tensor)
        level = level == level ? level : 0;
    level = level < lowest + 255 ? level : lowest + 255;
    level = level > lowest ? level : lowest;
    /* The sum has no bits below 1, so it rounds to even and leaves the integer in its low bits. */
    level += 0x1.8p23f;
    uint32_t bits;
    memcpy(&bits, &level, sizeof bits);
    return bits;
}

TH_INLINE int32_t to_word(float value, float inverse, float zero)
{
    float level = __builtin_rintf(value * inverse + zero);
    level = level > -0x1p31f ? level : -0x1p31f;
    return level < 0x1p31f ? (int32_t)level : INT32_MAX;
}

TH_INLINE float to_float(int32_t level, double scale, double zero, bool wide, bool per_tensor)
{
    float steps = wide && per_tensor ? (float)(level - zero) : (float)level - (float)zero;
    return per_tensor ? steps * (float)scale : (float)(steps * scale);
}

TH_INLINE void convert_span(bool to_integers, bool wide, span_kind kind, int lowest,
                            void *restrict integers, float *restrict floats, long count,
                            const double *restrict scales, const double *restrict zeros)
{
    uint8_t *bytes = integers;
    int32_t *words = integers;
    for (long i = 0; i < count; i++) {
        long channel = kind == SUCCESSIVE_CHANNELS ? i : 0;
        double scale = scales[channel], zero = zeros[channel];
        if (!to_integers) {
            int32_t level = wide ? words[i] : (uint8_t)(bytes[i] - lowest) + lowest;
            floats[i] = to_float(level, scale, zero, wide, kind == PER_TENSOR);
        } else if (wide) {
            words[i] = to_word(floats[i], 1 / (float)scale, zero);
        } else {
            bytes[i] = to_byte(floats[i], 1 / (float)scale, zero, lowest, kind == PER_TENSOR);
        }
    }
}

TH_INLINE void convert(bool to_integers, bool wide, const th_quantizer *quantizer, char *integers,
                       float *floats, long begin, long end)
{
    const double *scales = quantizer->scales, *zeros = quantizer->zero_points;
    long channels = quantizer->channels, run = quantizer->run, size = wide ? 4 : 1;
    int lowest = quantizer->stored == TH_Char ? INT8_MIN : 0;
    long channel = begin / run % channels, done = begin % run;
    for (long count; begin < end; begin += count) {
        char *at = integers + begin * size;
        if (quantizer->per_tensor) {
            count = end - begin;
            convert_span(to_integers, wide, PER_TENSOR, lowest, at, floats + begin, count, scales,
                         zeros);
        } else if (run == 1) {
            count = th_min(channels - channel, end - begin);
            convert_span(to_integers, wide, SUCCESSIVE_CHANNELS, lowest, at, floats + begin, count,
                         scales + channel, zeros + channel);
            channel = 0;
        } else {
            count = th_min(run - done, end - begin);
            convert_span(to_integers, wide, ONE_CHANNEL, lowest, at, floats + begin, count,
                         scales + channel, zeros + channel);
            channel = channel + 1 < channels ? channel + 1 : 0;
            done = 0;
        }
    }
}

void TH_OWN(th_quantize_range)(const th_quantizer *quantizer, bool to_integers, void *integers,
                               float *floats, long begin, long end)
{
    bool wide = quantizer->stored == TH_Int;
    if (to_integers && wide)
        convert(true, true, quantizer, integers, floats, begin, end);
    else if (to_integers)
        convert(true, false, quantizer, integers, floats, begin, end);
    else if (wide)
        convert(false, true, quantizer, integers, floats, begin, end);
    else
        convert(false, false, quantizer, integers, floats, begin, end);
}
