/* The order and precision of each step are those that give PyTorch's bits on x86-64. */
#include "ops/quantize/kernels/quantize.h"

#ifdef __AVX2__
#include "ops/quantize/kernels/quantize_avx2.h"
#endif

#include <string.h>

typedef enum { PER_TENSOR, ONE_CHANNEL, SUCCESSIVE_CHANNELS } span_kind;

/* A span that the vector code gives up on is done again, and should still be in the cache. */
enum { LONGEST_SPAN = 4096 };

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

TH_INLINE void convert_span(bool to_integers, th_dtype stored, span_kind kind,
                            void *restrict integers, float *restrict floats, long count,
                            const double *restrict scales, const double *restrict zeros)
{
    uint8_t *bytes = integers;
    int32_t *words = integers;
    bool wide = stored == TH_Int;
    float lowest = stored == TH_Char ? INT8_MIN : 0;
    long i = 0;
#ifdef __AVX2__
    if (kind == PER_TENSOR && to_integers && !wide)
        i = quantize_bytes(stored, bytes, floats, count, *scales, *zeros);
    else if (kind == PER_TENSOR && !to_integers)
        i = dequantize_tensor(stored, integers, floats, count, *scales, *zeros);
    else if (kind == ONE_CHANNEL && !to_integers)
        i = dequantize_channel(stored, integers, floats, count, *scales, *zeros);
#endif
    for (; i < count; i++) {
        long channel = kind == SUCCESSIVE_CHANNELS ? i : 0;
        double scale = scales[channel], zero = zeros[channel];
        if (!to_integers) {
            int32_t level = wide ? words[i] : stored == TH_Char ? (int8_t)bytes[i] : bytes[i];
            floats[i] = to_float(level, scale, zero, wide, kind == PER_TENSOR);
        } else if (wide) {
            words[i] = to_word(floats[i], 1 / (float)scale, zero);
        } else {
            bytes[i] = to_byte(floats[i], 1 / (float)scale, zero, lowest, kind == PER_TENSOR);
        }
    }
}

TH_INLINE void convert(bool to_integers, th_dtype stored, const th_quantizer *quantizer,
                       char *integers, float *floats, long begin, long end)
{
    const double *scales = quantizer->scales, *zeros = quantizer->zero_points;
    long channels = quantizer->channels, run = quantizer->run, size = stored == TH_Int ? 4 : 1;
    long channel = begin / run % channels, done = begin % run;
    for (long count; begin < end; begin += count) {
        char *at = integers + begin * size;
        if (quantizer->per_tensor) {
            count = th_min(LONGEST_SPAN, end - begin);
            convert_span(to_integers, stored, PER_TENSOR, at, floats + begin, count, scales, zeros);
        } else if (run == 1) {
            count = th_min(channels - channel, end - begin);
            convert_span(to_integers, stored, SUCCESSIVE_CHANNELS, at, floats + begin, count,
                         scales + channel, zeros + channel);
            channel = 0;
        } else {
            count = th_min(run - done, end - begin);
            convert_span(to_integers, stored, ONE_CHANNEL, at, floats + begin, count,
                         scales + channel, zeros + channel);
            channel = channel + 1 < channels ? channel + 1 : 0;
            done = 0;
        }
    }
}

TH_INLINE void convert_type(bool to_integers, const th_quantizer *quantizer, void *integers,
                            float *floats, long begin, long end)
{
    if (quantizer->stored == TH_Int)
        convert(to_integers, TH_Int, quantizer, integers, floats, begin, end);
    else if (to_integers) /* constant limits would turn the clamps into slower blends */
        convert(to_integers, quantizer->stored, quantizer, integers, floats, begin, end);
    else if (quantizer->stored == TH_Char)
        convert(to_integers, TH_Char, quantizer, integers, floats, begin, end);
    else
        convert(to_integers, TH_Byte, quantizer, integers, floats, begin, end);
}

void TH_OWN(th_quantize_range)(const th_quantizer *quantizer, bool to_integers, void *integers,
                               float *floats, long begin, long end)
{
    if (to_integers)
        convert_type(true, quantizer, integers, floats, begin, end);
    else
        convert_type(false, quantizer, integers, floats, begin, end);
}
