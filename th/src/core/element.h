/* The definition of each dtype conversion, which every SIMD kernel must match. Addresses need no
 * alignment, since a memory-mapped file puts its data anywhere. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/half.h"
#include "core/dtype.h"

_Static_assert(TH_NON_INTEGER_COUNT == 7, "the new dtype needs conversions");

#define TH_UNALIGNED __attribute__((aligned(1), may_alias))
typedef int16_t TH_UNALIGNED th_int16_unaligned;
typedef int32_t TH_UNALIGNED th_int32_unaligned;
typedef int64_t TH_UNALIGNED th_int64_unaligned;
typedef float TH_UNALIGNED th_float_unaligned;
typedef double TH_UNALIGNED th_double_unaligned;

/* These two take up to 8 bytes. */
TH_INLINE int64_t th_load_bits(long size, const void *src)
{
    return size == 1   ? *(const int8_t *)src
           : size == 2 ? *(const th_int16_unaligned *)src
           : size == 4 ? *(const th_int32_unaligned *)src
                       : *(const th_int64_unaligned *)src;
}

TH_INLINE void th_store_bits(long size, void *dst, int64_t bits)
{
    switch (size) {
    case 1: *(int8_t *)dst = (int8_t)bits; break;
    case 2: *(th_int16_unaligned *)dst = (int16_t)bits; break;
    case 4: *(th_int32_unaligned *)dst = (int32_t)bits; break;
    default: *(th_int64_unaligned *)dst = bits;
    }
}

TH_INLINE void th_move_element(long size, void *dst, const void *src)
{
    if (size == 16)
        memmove(dst, src, 16);
    else
        th_store_bits(size, dst, th_load_bits(size, src));
}

/* th_load_bits extends the sign, and this does not. */
TH_INLINE uint64_t th_load_unsigned(long size, const void *src)
{
    return size == 1   ? *(const uint8_t *)src
           : size == 2 ? (uint16_t)th_load_bits(2, src)
           : size == 4 ? (uint32_t)th_load_bits(4, src)
                       : (uint64_t)th_load_bits(8, src);
}

/* One element, repeated to fill 64 bits. */
TH_INLINE uint64_t th_repeated_bits(long size, const void *src)
{
    uint64_t repeater = size == 1   ? 0x0101010101010101
                        : size == 2 ? 0x0001000100010001
                        : size == 4 ? 0x100000001
                                    : 1;
    return th_load_unsigned(size, src) * repeater;
}

/* Whether an integer dtype has values that int32_t, or int64_t, cannot hold. */
TH_INLINE bool th_exceeds_int32(th_dtype dtype)
{
    return th_dtypes[dtype].digits > 31;
}

TH_INLINE bool th_exceeds_int64(th_dtype dtype)
{
    return th_dtypes[dtype].digits > 63;
}

/* For integers and Bool. A value that exceeds int64_t wraps. */
TH_INLINE int64_t th_load_integer(th_dtype from, const void *src)
{
    if (from == TH_Bool)
        return *(const uint8_t *)src != 0;
    if (th_dtypes[from].kind == TH_UNSIGNED)
        return th_load_unsigned(th_item_size(from), src);
    return th_load_bits(th_item_size(from), src);
}

/* Converts from the narrowest C type that holds the integer, which vectorises best. */
#define TH_INTEGER_AS_(real, from, src)                                                            \
    (th_exceeds_int64(from)   ? (real)th_load_unsigned(8, src)                                     \
     : th_exceeds_int32(from) ? (real)th_load_integer(from, src)                                   \
                              : (real)(int32_t)th_load_integer(from, src))

/* The loads that follow take a real dtype. */
TH_INLINE float th_load_float(th_dtype from, const void *src)
{
    if (from == TH_Float)
        return *(const th_float_unaligned *)src;
    if (from == TH_Double)
        return (float)*(const th_double_unaligned *)src;
    if (from == TH_Half)
        return th_half_to_float(*(const th_int16_unaligned *)src);
    if (from == TH_BFloat16)
        return th_bfloat16_to_float(*(const th_int16_unaligned *)src);
    return TH_INTEGER_AS_(float, from, src);
}

TH_INLINE double th_load_double(th_dtype from, const void *src)
{
    if (from == TH_Double)
        return *(const th_double_unaligned *)src;
    return th_is_floating(from) ? th_load_float(from, src) : TH_INTEGER_AS_(double, from, src);
}

/* NaN and anything out of range give the minimum, as x86 does; in C they would be undefined. */
TH_INLINE int32_t th_load_int32(th_dtype from, const void *src)
{
    if (!th_is_floating(from))
        return (int32_t)th_load_integer(from, src);
    if (from == TH_Double) {
        double value = th_load_double(from, src);
        return (int32_t)(fabs(value) < 0x1p31 ? value : -0x1p31);
    }
    float value = th_load_float(from, src);
    return (int32_t)(fabsf(value) < 0x1p31f ? value : -0x1p31f);
}

TH_INLINE int64_t th_load_int64(th_dtype from, const void *src)
{
    if (!th_is_floating(from))
        return th_load_integer(from, src);
    double value = th_load_double(from, src);
    return (int64_t)(fabs(value) < 0x1p63 ? value : -0x1p63);
}

/* A negative value wraps, as it does for the narrower unsigned dtypes. */
TH_INLINE uint64_t th_load_uint64(th_dtype from, const void *src)
{
    double value = th_is_floating(from) ? th_load_double(from, src) : 0;
    return value >= 0x1p63 && value < 0x1p64 ? (uint64_t)value : (uint64_t)th_load_int64(from, src);
}

TH_INLINE bool th_load_bool(th_dtype from, const void *src)
{
    if (from == TH_Double)
        return th_load_double(from, src) != 0;
    if (th_is_floating(from))
        return th_load_float(from, src) != 0;
    return th_load_integer(from, src) != 0;
}

/* Narrow integers keep the low bits of the Int result. The 16-bit floats are reached through Float,
 * so Double rounds twice, as in Torch7 and PyTorch. */
TH_INLINE void th_convert_real(th_dtype to, void *dst, th_dtype from, const void *src)
{
    long size = th_item_size(to);
    if (th_same_bits(to, from))
        th_store_bits(size, dst, th_load_bits(size, src));
    else if (to == TH_Float)
        *(th_float_unaligned *)dst = th_load_float(from, src);
    else if (to == TH_Double)
        *(th_double_unaligned *)dst = th_load_double(from, src);
    else if (to == TH_Half)
        th_store_bits(2, dst, th_float_to_half(th_load_float(from, src)));
    else if (to == TH_BFloat16)
        th_store_bits(2, dst, th_float_to_bfloat16(th_load_float(from, src)));
    else if (to == TH_Bool)
        th_store_bits(1, dst, th_load_bool(from, src));
    else if (th_exceeds_int64(to))
        th_store_bits(size, dst, th_load_uint64(from, src));
    else if (th_exceeds_int32(to))
        th_store_bits(size, dst, th_load_int64(from, src));
    else
        th_store_bits(size, dst, th_load_int32(from, src));
}

/* A complex number becomes its real part, except that Bool asks whether either part is nonzero. */
TH_INLINE void th_convert_complex(th_dtype to, char *dst, th_dtype from, const char *src)
{
    const th_dtype to_part = th_to_real(to), from_part = th_to_real(from);
    const char *imaginary = src + th_item_size(from_part);
    if (to == from) {
        th_move_element(th_item_size(to), dst, src);
    } else if (to == TH_Bool) {
        *dst = th_load_bool(from_part, src) || th_load_bool(from_part, imaginary);
    } else if (to == to_part) {
        th_convert_real(to, dst, from_part, src);
    } else {
        double second = from == from_part ? 0 : th_load_double(from_part, imaginary);
        th_convert_real(to_part, dst, from_part, src);
        th_convert_real(to_part, dst + th_item_size(to_part), TH_Double, &second);
    }
}

/* The same out of line, so that callers which seldom meet a complex number stay small. */
TH_ENGINE void th_convert_any_complex(th_dtype to, void *dst, th_dtype from, const void *src);

TH_INLINE void th_convert_element(th_dtype to, void *dst, th_dtype from, const void *src)
{
    if (!th_is_complex(to) && !th_is_complex(from))
        th_convert_real(to, dst, from, src);
    else if (__builtin_constant_p(to) && __builtin_constant_p(from))
        th_convert_complex(to, dst, from, src);
    else
        th_convert_any_complex(to, dst, from, src);
}
