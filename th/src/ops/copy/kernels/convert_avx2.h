/* The conversions of core/element.h, one vector of results at a time. Dtypes are constants here, so
 * each branch folds away. A function reads exactly the source elements that it converts. */
#pragma once

#include <immintrin.h>

#include "simd/vector.h"

_Static_assert(TH_NON_INTEGER_COUNT == 7, "the new dtype needs vector conversions");

TH_INLINE __m128i load_bytes16(const char *src)
{
    return _mm_loadu_si128((const __m128i_u *)src);
}

TH_INLINE __m128i load_low(const char *src, long bytes)
{
    return bytes == 4 ? _mm_loadu_si32(src) : bytes == 8 ? _mm_loadu_si64(src) : load_bytes16(src);
}

/* Packing works inside each 128-bit half; this restores the order after one round of it. */
TH_INLINE __m256i unshuffle(__m256i packed)
{
    return _mm256_permute4x64_epi64(packed, _MM_SHUFFLE(3, 1, 2, 0));
}

TH_INLINE __m256i low_halves(__m256i first, __m256i second)
{
    return unshuffle(
        (__m256i)_mm256_shuffle_ps((__m256)first, (__m256)second, _MM_SHUFFLE(2, 0, 2, 0)));
}

#define EXTEND(from_bits, to_bits)                                                                 \
    (th_dtypes[from].kind == TH_SIGNED ? _mm256_cvtepi##from_bits##_epi##to_bits(narrow)           \
                                       : _mm256_cvtepu##from_bits##_epi##to_bits(narrow))

/* Integers of a narrower dtype, extended to `size` bytes each. */
TH_INLINE __m256i widened(long size, th_dtype from, const char *src)
{
    __m128i narrow = load_low(src, VECTOR_BYTES / size * th_item_size(from));
    if (from == TH_Bool)
        narrow = _mm_min_epu8(narrow, _mm_set1_epi8(1));
    if (th_item_size(from) == 1)
        return size == 2 ? EXTEND(8, 16) : size == 4 ? EXTEND(8, 32) : EXTEND(8, 64);
    if (th_item_size(from) == 2)
        return size == 4 ? EXTEND(16, 32) : EXTEND(16, 64);
    return EXTEND(32, 64);
}
#undef EXTEND

/* AVX2 cannot convert between Long and Double. But from 2^52 a double's mantissa counts in ones, so
 * adding this bias turns any integer under 2^51 into its own bit pattern. */
#define INTEGER_BIAS _mm256_set1_pd(0x1.8p52)

TH_INLINE __m256d small_longs_to_doubles(__m256i longs)
{
    return (__m256d)_mm256_add_epi64(longs, (__m256i)INTEGER_BIAS) - INTEGER_BIAS;
}

/* Both 32-bit halves convert exactly, so only the final sum rounds. */
TH_INLINE __m256d longs_to_doubles(__m256i longs, bool is_signed)
{
    const double bias = is_signed ? 0x1p84 + 0x1p63 : 0x1p84;
    __m256i low = _mm256_blend_epi32(longs, (__m256i)_mm256_set1_pd(0x1p52), 0xAA);
    __m256i high = _mm256_srli_epi64(longs, 32) ^ (__m256i)_mm256_set1_pd(bias);
    return ((__m256d)high - _mm256_set1_pd(bias + 0x1p52)) + (__m256d)low;
}

/* Rounding to Double and again to Float could differ from rounding once. So for numbers too long
 * for a double, the low 11 bits are first folded into the next as a sticky bit. */
TH_INLINE __m256i sticky(__m256i longs, bool is_signed)
{
    __m256i shifted = _mm256_add_epi64(longs, _mm256_set1_epi64x((long)is_signed << 53));
    __m256i excess = _mm256_srli_epi64(shifted, 53 + is_signed);
    __m256i low = _mm256_cmpgt_epi64(excess, _mm256_set1_epi64x(0)) & _mm256_set1_epi64x(0x7FF);
    return _mm256_andnot_si256(low, longs | _mm256_add_epi64(longs & low, low));
}

TH_INLINE __m256 doubles_to_floats(__m256d first, __m256d second)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(second), _mm256_cvtpd_ps(first));
}

TH_INLINE __m256 longs_to_floats(__m256i first, __m256i second, bool is_signed)
{
    __m256i shift = _mm256_set1_epi64x((long)is_signed << 51);
    __m256i shifted = _mm256_add_epi64(first, shift) | _mm256_add_epi64(second, shift);
    if (_mm256_testz_si256(shifted, _mm256_set1_epi64x(-(1L << (51 + is_signed)))))
        return doubles_to_floats(small_longs_to_doubles(first), small_longs_to_doubles(second));
    return doubles_to_floats(longs_to_doubles(sticky(first, is_signed), is_signed),
                             longs_to_doubles(sticky(second, is_signed), is_signed));
}

TH_INLINE __m256i doubles_to_longs(__m256d doubles, bool is_signed)
{
    __m256i magnitude = (__m256i)doubles & _mm256_set1_epi64x(INT64_MAX);
    if (!_mm256_movemask_pd(
            _mm256_cmp_pd((__m256d)magnitude, _mm256_set1_pd(0x1p51), _CMP_NLT_UQ))) {
        __m256d integers = _mm256_round_pd(doubles, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
        return _mm256_sub_epi64((__m256i)(integers + INTEGER_BIAS), (__m256i)INTEGER_BIAS);
    }
    /* Put the mantissa at the top and shift it down by the exponent. From 2^63 on, nothing is
     * shifted and only the top bit is kept, which gives the minimum, unless it fits unsigned. */
    __m256i top = _mm256_set1_epi64x(INT64_MIN);
    __m256i shift =
        _mm256_subs_epu16(_mm256_set1_epi64x(1023 + 63), _mm256_srli_epi64(magnitude, 52));
    __m256i in_range = _mm256_cmpgt_epi64(shift, _mm256_set1_epi64x(0));
    if (!is_signed)
        in_range |= _mm256_cmpeq_epi64(_mm256_srli_epi64((__m256i)doubles, 52),
                                       _mm256_set1_epi64x(1023 + 63));
    __m256i integers =
        _mm256_srlv_epi64((_mm256_slli_epi64(magnitude, 11) & in_range) | top, shift);
    __m256i negative = _mm256_cmpgt_epi64(_mm256_set1_epi64x(0), (__m256i)doubles);
    return _mm256_sub_epi64(integers ^ negative, negative);
}

/* From Bool or an integer. */
TH_INLINE __m256i integers_as_ints(th_dtype from, const char *src)
{
    if (th_item_size(from) == 8)
        return low_halves((native)load(src), (native)load(src + 32));
    return th_item_size(from) == 4 ? (native)load(src) : widened(4, from, src);
}

TH_INLINE __m256 as_floats(th_dtype from, const char *src)
{
    if (from == TH_Half)
        return _mm256_cvtph_ps(load_bytes16(src));
    if (from == TH_BFloat16)
        return (__m256)_mm256_slli_epi32(widened(4, TH_Short, src), 16);
    if (from == TH_Float)
        return (__m256)load(src);
    if (from == TH_Double)
        return doubles_to_floats((__m256d)load(src), (__m256d)load(src + 32));
    if (th_item_size(from) == 8)
        return longs_to_floats((native)load(src), (native)load(src + 32), from == TH_Long);
    if (from == TH_UInt32) /* both halves convert exactly */
        return _mm256_cvtepi32_ps(_mm256_srli_epi32((native)load(src), 16)) * 0x1p16f +
               _mm256_cvtepi32_ps((native)load(src) & _mm256_set1_epi32(0xFFFF));
    return _mm256_cvtepi32_ps(integers_as_ints(from, src));
}

TH_INLINE __m256d as_doubles(th_dtype from, const char *src)
{
    if (from == TH_Half)
        return _mm256_cvtps_pd(_mm_cvtph_ps(load_low(src, 8)));
    if (from == TH_BFloat16)
        return _mm256_cvtps_pd((__m128)_mm_unpacklo_epi16(_mm_setzero_si128(), load_low(src, 8)));
    if (from == TH_Float)
        return _mm256_cvtps_pd((__m128)load_bytes16(src));
    if (from == TH_Double)
        return (__m256d)load(src);
    if (th_item_size(from) == 8)
        return longs_to_doubles((native)load(src), from == TH_Long);
    return from == TH_Int ? _mm256_cvtepi32_pd(load_bytes16(src))
                          : small_longs_to_doubles(widened(8, from, src));
}

TH_INLINE __m256i as_longs(th_dtype from, const char *src, bool is_signed)
{
    return th_is_floating(from) ? doubles_to_longs(as_doubles(from, src), is_signed)
                                : widened(8, from, src);
}

TH_INLINE __m256i as_ints(th_dtype from, const char *src)
{
    if (from == TH_Double)
        return _mm256_set_m128i(_mm256_cvttpd_epi32(as_doubles(from, src + 32)),
                                _mm256_cvttpd_epi32(as_doubles(from, src)));
    return th_is_floating(from) ? _mm256_cvttps_epi32(as_floats(from, src))
                                : integers_as_ints(from, src);
}

/* A float that overflows Int, which gives the minimum, goes by way of Long. */
TH_INLINE __m256i as_unsigned_ints(th_dtype from, const char *src)
{
    __m256i ints = as_ints(from, src);
    if (!th_is_floating(from) ||
        !_mm256_movemask_epi8(_mm256_cmpeq_epi32(ints, _mm256_set1_epi32(INT32_MIN))))
        return ints;
    return low_halves(as_longs(from, src, true),
                      as_longs(from, src + 4 * th_item_size(from), true));
}

TH_INLINE __m256i as_shorts(th_dtype from, const char *src)
{
    if (th_item_size(from) == 1)
        return widened(2, from, src);
    __m256i low = _mm256_set1_epi32(0xFFFF);
    return unshuffle(_mm256_packus_epi32(as_ints(from, src) & low,
                                         as_ints(from, src + 8 * th_item_size(from)) & low));
}

TH_INLINE __m256i as_halves(th_dtype from, const char *src)
{
    __m256 first = as_floats(from, src), second = as_floats(from, src + 8 * th_item_size(from));
    return _mm256_set_m128i(_mm256_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT),
                            _mm256_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT));
}

TH_INLINE __m256i rounded_to_bfloat16(th_dtype from, const char *src)
{
    __m256 floats = as_floats(from, src);
    __m256i bits = (__m256i)floats, odd = _mm256_srli_epi32(bits, 16) & _mm256_set1_epi32(1);
    __m256i rounded = _mm256_add_epi32(_mm256_add_epi32(bits, _mm256_set1_epi32(0x7FFF)), odd);
    if (th_is_floating(from))
        rounded = _mm256_blendv_epi8(rounded, bits | _mm256_set1_epi32(TH_FLOAT_QUIET),
                                     (__m256i)_mm256_cmp_ps(floats, floats, _CMP_UNORD_Q));
    return _mm256_srli_epi32(rounded, 16);
}

TH_INLINE __m256i as_bfloat16s(th_dtype from, const char *src)
{
    return unshuffle(_mm256_packus_epi32(rounded_to_bfloat16(from, src),
                                         rounded_to_bfloat16(from, src + 8 * th_item_size(from))));
}

/* Undoes two rounds of packing. */
TH_INLINE __m256i unshuffle_twice(__m256i packed)
{
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

TH_INLINE __m256i as_bytes(th_dtype from, const char *src)
{
    if (th_is_integer(from) && th_item_size(from) == 2) {
        __m256i low = _mm256_set1_epi16(0xFF);
        return unshuffle(
            _mm256_packus_epi16((native)load(src) & low, (native)load(src + 32) & low));
    }
    __m256i ints[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        ints[i] = as_ints(from, src + i * 8 * th_item_size(from)) & _mm256_set1_epi32(0xFF);
    return unshuffle_twice(_mm256_packus_epi16(_mm256_packus_epi32(ints[0], ints[1]),
                                               _mm256_packus_epi32(ints[2], ints[3])));
}

/* Lanes of at most 4 bytes that are nonzero where the elements are. */
TH_INLINE __m256i nonzero_lanes(th_dtype from, const char *src)
{
    long size = th_item_size(from);
    __m256i unsigned_bits = size == 2   ? _mm256_set1_epi16(INT16_MAX)
                            : size == 4 ? _mm256_set1_epi32(INT32_MAX)
                                        : _mm256_set1_epi64x(INT64_MAX);
    __m256i significant = th_is_floating(from) ? unsigned_bits : _mm256_set1_epi64x(-1);
    __m256i lanes = (native)load(src) & significant;
    /* Saturation keeps a nonzero number nonzero. */
    return size == 8 ? unshuffle(_mm256_packs_epi32(lanes, (native)load(src + 32) & significant))
                     : lanes;
}

TH_INLINE __m256i as_bools(th_dtype from, const char *src)
{
    long size = th_item_size(from);
    __m256i bytes = nonzero_lanes(from, src);
    if (size == 2)
        bytes = unshuffle(_mm256_packs_epi16(bytes, nonzero_lanes(from, src + 32)));
    else if (size > 2)
        bytes = unshuffle_twice(
            _mm256_packs_epi16(_mm256_packs_epi32(bytes, nonzero_lanes(from, src + 8 * size)),
                               _mm256_packs_epi32(nonzero_lanes(from, src + 16 * size),
                                                  nonzero_lanes(from, src + 24 * size))));
    return _mm256_min_epu8(bytes, _mm256_set1_epi8(1));
}

TH_INLINE __m256i convert_vector(th_dtype to, th_dtype from, const char *src)
{
    if (th_same_bits(to, from))
        return (native)load(src);
    long size = th_item_size(to);
    if (to == TH_Bool || (from == TH_Bool && size == 1))
        return as_bools(from, src);
    if (th_is_integer(to))
        return size == 1      ? as_bytes(from, src)
               : size == 2    ? as_shorts(from, src)
               : to == TH_Int ? as_ints(from, src)
               : size == 4    ? as_unsigned_ints(from, src)
                              : as_longs(from, src, to == TH_Long);
    if (size == 2)
        return to == TH_Half ? as_halves(from, src) : as_bfloat16s(from, src);
    return to == TH_Float ? (__m256i)as_floats(from, src) : (__m256i)as_doubles(from, src);
}

/* Two vectors of results, from a real dtype. */
TH_INLINE void convert_pair(__m256i pair[2], th_dtype to, th_dtype from, const char *src)
{
    if (!th_is_complex(to)) {
        pair[0] = convert_vector(to, from, src);
        pair[1] =
            convert_vector(to, from, src + VECTOR_BYTES / th_item_size(to) * th_item_size(from));
        return;
    }
    __m256i reals = unshuffle(convert_vector(th_to_real(to), from, src)), zeros = {0};
    bool is_float = to == TH_ComplexFloat;
    pair[0] = is_float ? _mm256_unpacklo_epi32(reals, zeros) : _mm256_unpacklo_epi64(reals, zeros);
    pair[1] = is_float ? _mm256_unpackhi_epi32(reals, zeros) : _mm256_unpackhi_epi64(reals, zeros);
}
