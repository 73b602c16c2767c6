/* The order and precision of each step are those that give PyTorch's bits on x86-64. */
#include "ops/quantize/kernels/quantize.h"

#ifdef __AVX2__
#include "ops/quantize/kernels/quantize_avx2.h"
#endif

#include <string.h>

typedef enum { PER_TENSOR, ONE_CHANNEL, SUCCESSIVE_CHANNELS } span_kind;

/* A span that the SIMD code gives up on is done again, and should still be in the cache. */
enum { MAX_SPAN = 4096 };

/* `qmin` is 0 or -128, so that one loop serves both one-byte types. */
TH_INLINE uint8_t to_byte(float value, float inverse, float zero_point, float qmin, bool per_tensor)
{
    float q =
        per_tensor ? __builtin_fmaf(value, inverse, zero_point) : value * inverse + zero_point;
    if (!per_tensor)
        q = q == q ? q : 0;
    q = q < qmin + 255 ? q : qmin + 255;
    q = q > qmin ? q : qmin;
    /* The sum has no bits below 1, so it rounds to even and leaves the integer in its low bits. */
    q += 0x1.8p23f;
    uint32_t bits;
    memcpy(&bits, &q, sizeof bits);
    return bits;
}

TH_INLINE int32_t to_int32(float value, float inverse, float zero_point)
{
    float q = __builtin_rintf(value * inverse + zero_point);
    q = q > -0x1p31f ? q : -0x1p31f;
    return q < 0x1p31f ? (int32_t)q : INT32_MAX;
}

TH_INLINE float to_float(int32_t q, double scale, double zero_point, bool is_int32, bool per_tensor)
{
    float steps = is_int32 && per_tensor ? (float)(q - zero_point) : (float)q - (float)zero_point;
    return per_tensor ? steps * (float)scale : (float)(steps * scale);
}

TH_INLINE void convert_span(bool quantizing, th_dtype stored, span_kind kind,
                            void *restrict integers, float *restrict floats, long count,
                            const double *restrict scales, const double *restrict zero_points)
{
    uint8_t *bytes = integers;
    int32_t *ints = integers;
    bool is_int32 = stored == TH_Int;
    float qmin = stored == TH_Char ? INT8_MIN : 0;
    long i = 0;
#ifdef __AVX2__
    if (kind == PER_TENSOR && quantizing && !is_int32)
        i = quantize_bytes(stored, bytes, floats, count, *scales, *zero_points);
    else if (kind == PER_TENSOR && !quantizing)
        i = dequantize_tensor(stored, integers, floats, count, *scales, *zero_points);
    else if (kind == ONE_CHANNEL && !quantizing)
        i = dequantize_channel(stored, integers, floats, count, *scales, *zero_points);
#endif
    for (; i < count; i++) {
        long channel = kind == SUCCESSIVE_CHANNELS ? i : 0;
        double scale = scales[channel], zero_point = zero_points[channel];
        if (!quantizing) {
            int32_t q = is_int32 ? ints[i] : stored == TH_Char ? (int8_t)bytes[i] : bytes[i];
            floats[i] = to_float(q, scale, zero_point, is_int32, kind == PER_TENSOR);
        } else if (is_int32) {
            ints[i] = to_int32(floats[i], 1 / (float)scale, zero_point);
        } else {
            bytes[i] = to_byte(floats[i], 1 / (float)scale, zero_point, qmin, kind == PER_TENSOR);
        }
    }
}

TH_INLINE void convert(bool quantizing, th_dtype stored, const th_quantizer *quantizer,
                       char *integers, float *floats, long begin, long end)
{
    const double *scales = quantizer->scales, *zero_points = quantizer->zero_points;
    long channels = quantizer->channels, run = quantizer->run, size = th_item_size(stored);
    long channel = begin / run % channels, done = begin % run;
    for (long count; begin < end; begin += count) {
        char *at = integers + begin * size;
        if (quantizer->per_tensor) {
            count = th_min(MAX_SPAN, end - begin);
            convert_span(quantizing, stored, PER_TENSOR, at, floats + begin, count, scales,
                         zero_points);
        } else if (run == 1) {
            count = th_min(channels - channel, end - begin);
            convert_span(quantizing, stored, SUCCESSIVE_CHANNELS, at, floats + begin, count,
                         scales + channel, zero_points + channel);
            channel = 0;
        } else {
            count = th_min(run - done, end - begin);
            convert_span(quantizing, stored, ONE_CHANNEL, at, floats + begin, count,
                         scales + channel, zero_points + channel);
            channel = channel + 1 < channels ? channel + 1 : 0;
            done = 0;
        }
    }
}

TH_INLINE void convert_type(bool quantizing, const th_quantizer *quantizer, void *integers,
                            float *floats, long begin, long end)
{
    if (quantizer->stored == TH_Int)
        convert(quantizing, TH_Int, quantizer, integers, floats, begin, end);
    else if (quantizing) /* constant limits would turn the clamps into slower blends */
        convert(quantizing, quantizer->stored, quantizer, integers, floats, begin, end);
    else if (quantizer->stored == TH_Char)
        convert(quantizing, TH_Char, quantizer, integers, floats, begin, end);
    else
        convert(quantizing, TH_Byte, quantizer, integers, floats, begin, end);
}

void TH_OWN(th_quantize_range)(const th_quantizer *quantizer, bool quantizing, void *integers,
                               float *floats, long begin, long end)
{
    if (quantizing)
        convert_type(true, quantizer, integers, floats, begin, end);
    else
        convert_type(false, quantizer, integers, floats, begin, end);
}
