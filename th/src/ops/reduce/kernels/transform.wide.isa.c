#include "ops/reduce/kernels/transform.h"

#include "simd/math.h"
#include "simd/vector.h"

enum { MAX_MULTIPLIED_POWER = 8 };

#define MAP(type, expression)                                                                      \
    for (long i = 0; i < count; i++) {                                                             \
        type x = ((type *)data)[i];                                                                \
        ((type *)data)[i] = expression;                                                            \
    }

static void abs_to_integer_power(double *data, long count, int power)
{
    for (long i = 0; i < count; i += VECTOR_BYTES / 8) {
        doubles base = (doubles)(load(data + i) & splat(8, INT64_MAX)), raised = base;
        for (int times = power; times > 1; times--)
            raised *= base;
        store(data + i, (vector)raised);
    }
}

void TH_OWN(th_map_in_place)(th_map_kind kind, th_dtype dtype, void *data, long count, double power)
{
    /* Full vectors, so that nothing is left to a slow scalar loop. */
    long size = th_item_size(dtype);
    store((char *)data + count * size, (vector){0});
    count = (count + VECTOR_BYTES / size - 1) & -(VECTOR_BYTES / size);

    if (kind == TH_MAP_POWER) {
        if (power >= 1 && power <= MAX_MULTIPLIED_POWER && power == (int)power) {
            abs_to_integer_power(data, count, power);
            return;
        }
        /* A norm's root undoes what the power does to the logarithm's error. */
        MAP(double, fabs(x))
        TH_OWN(th_map_in_place)(TH_MAP_LOG, dtype, data, count, 0);
        MAP(double, power *x)
        kind = TH_MAP_EXP;
    }
    if (kind == TH_MAP_EXP && dtype == TH_Float)
        MAP(float, th_expf(x))
    else if (kind == TH_MAP_EXP)
        MAP(double, th_exp(x))
    else if (kind == TH_MAP_LOG)
        MAP(double, th_log(x))
    else if (kind == TH_MAP_FLOAT_LOG)
        MAP(double, th_logf(x))
    else if (kind == TH_MAP_RECIPROCAL)
        MAP(double, 1 / x)
    else if (kind == TH_MAP_NOT_NAN && dtype == TH_Float)
        MAP(float, x == x)
    else if (kind == TH_MAP_NOT_NAN)
        MAP(double, x == x)
    else if (dtype == TH_Float)
        MAP(float, x != 0)
    else
        MAP(double, x != 0)
}

#define APPLY(kind, x, operand) (kind == TH_BROADCAST_SUB ? (x) - (operand) : (x) * (operand))

TH_INLINE vector apply(th_broadcast_op kind, th_dtype dtype, vector x, vector operand)
{
    return dtype == TH_Float ? (vector)APPLY(kind, (floats)x, (floats)operand)
                             : (vector)APPLY(kind, (doubles)x, (doubles)operand);
}

/* There is an operand for each element if `across`, and otherwise one for all. */
TH_INLINE void broadcast_row(th_broadcast_op kind, th_dtype dtype, char *dst, const char *src,
                             long bytes, bool across, const char *operands)
{
    long size = th_item_size(dtype), last = bytes - VECTOR_BYTES;
    vector same = splat(size, th_load_bits(size, operands));
    if (last < 0) {
#pragma GCC unroll 1
        for (long at = 0; at < (bytes & (VECTOR_BYTES - 1)); at += size) {
            const char *operand = across ? operands + at : operands;
            if (dtype == TH_Float)
                *(th_float_unaligned *)(dst + at) =
                    APPLY(kind, th_load_float(dtype, src + at), th_load_float(dtype, operand));
            else
                *(th_double_unaligned *)(dst + at) =
                    APPLY(kind, th_load_double(dtype, src + at), th_load_double(dtype, operand));
        }
        return;
    }
    /* The last vector overlaps the one before, so it is read before that is written. */
    vector end = apply(kind, dtype, load(src + last), across ? load(operands + last) : same);
    for (long at = 0; at < last; at += VECTOR_BYTES)
        store(dst + at, apply(kind, dtype, load(src + at), across ? load(operands + at) : same));
    store(dst + last, end);
}

TH_INLINE void broadcast(th_broadcast_op kind, th_dtype dtype, char *dst, long dst_pitch,
                         th_block block, const char *operands)
{
    long size = th_item_size(dtype), bytes = block.columns * size;
    for (long row = 0; row < block.rows; row++, dst += dst_pitch) {
        const char *src = block.data + row * block.pitch;
        if (block.across)
            broadcast_row(kind, dtype, dst, src, bytes, true, operands);
        else
            broadcast_row(kind, dtype, dst, src, bytes, false, operands + row * size);
    }
}

void TH_OWN(th_apply_broadcast)(th_broadcast_op kind, th_dtype dtype, char *dst, long dst_pitch,
                                const th_block *block, const double *operands)
{
    _Alignas(TH_CACHE_LINE) float narrowed[TH_MAX_ACCS];
    if (dtype == TH_Float)
        for (long i = 0; i < (block->across ? block->columns : block->rows); i++)
            narrowed[i] = operands[i];
    if (kind == TH_BROADCAST_SUB && dtype == TH_Float)
        broadcast(TH_BROADCAST_SUB, TH_Float, dst, dst_pitch, *block, (char *)narrowed);
    else if (kind == TH_BROADCAST_SUB)
        broadcast(TH_BROADCAST_SUB, TH_Double, dst, dst_pitch, *block, (const char *)operands);
    else if (dtype == TH_Float)
        broadcast(TH_BROADCAST_MUL, TH_Float, dst, dst_pitch, *block, (char *)narrowed);
    else
        broadcast(TH_BROADCAST_MUL, TH_Double, dst, dst_pitch, *block, (const char *)operands);
}

void TH_OWN(th_fill_accumulators)(long size, void *acc, long count, int64_t bits)
{
    vector initial = splat(size, bits);
    long bytes = (count * size + 2 * TH_CACHE_LINE - 1) & -(2 * TH_CACHE_LINE);
    for (long at = 0; at < bytes; at += VECTOR_BYTES)
        store((char *)acc + at, initial);
}

void TH_OWN(th_add_finite)(double *sums, const double *errors, long count)
{
    for (long i = 0; i < count; i += VECTOR_BYTES / 8) {
        doubles error = (doubles)load(errors + i);
        error = (doubles)((vector)error & (vector)(error * 0 == 0));
        store(sums + i, (vector)((doubles)load(sums + i) + error));
    }
}

TH_INLINE bool finalize(th_dtype dtype, char *dst, const double *values, long count, double divisor,
                        bool divides, bool root, bool has_threshold, double threshold)
{
    /* The top bit tells: adding 1 to an exponent of all ones flips the sign. */
    uint64_t outside = 0, threshold_bits = th_load_bits(8, &threshold);
    TH_IVDEP
    for (long i = 0; i < count; i++) {
        uint64_t bits = th_load_bits(8, values + i);
        outside |= (bits + (1UL << 52)) ^ bits;
        outside |= has_threshold ? (bits & INT64_MAX) - threshold_bits : 0;
        double value = divides ? values[i] / divisor : values[i];
        value = root ? sqrt(value) : value;
        th_convert_element(dtype, dst + i * th_item_size(dtype), TH_Double, &value);
    }
    return !(outside >> 63);
}

TH_INLINE bool finalize_as(th_dtype dtype, char *dst, const double *values, long count,
                           double divisor, bool root, double threshold)
{
    bool in_range =
        root            ? finalize(dtype, dst, values, count, divisor, true, true, true, threshold)
        : divisor != 1  ? finalize(dtype, dst, values, count, divisor, true, false, false, 0)
        : threshold > 0 ? finalize(dtype, dst, values, count, 1, false, false, true, threshold)
                        : finalize(dtype, dst, values, count, 1, false, false, false, 0);
    if (!in_range || !(fabs(divisor) > 0))
        for (long i = 0; i < count; i++) {
            double value = th_load_double(dtype, dst + i * th_item_size(dtype));
            value = value == value ? value : NAN;
            th_convert_element(dtype, dst + i * th_item_size(dtype), TH_Double, &value);
        }
    return in_range;
}

bool TH_OWN(th_finalize)(th_dtype dtype, char *dst, const double *values, long count,
                         double divisor, bool root, double threshold)
{
    return dtype == TH_Float ? finalize_as(TH_Float, dst, values, count, divisor, root, threshold)
                             : finalize_as(TH_Double, dst, values, count, divisor, root, threshold);
}
