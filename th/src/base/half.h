/* The 16-bit floats in portable C. Half equals the F16C instructions bit for bit, NaN payloads
 * included, and there are no branches, so loops over these vectorise. */
#pragma once

#include <string.h>

#include "base/compiler.h"

TH_INLINE uint32_t th_bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TH_INLINE float th_float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

enum {
    TH_HALF_DROPPED_BITS = 23 - 10,
    TH_HALF_REBIAS = (127 - 15) << 23,
    TH_FLOAT_INFINITY = 0x7F800000,
    TH_FLOAT_QUIET = 0x00400000,
};

TH_INLINE float th_half_to_float(uint16_t half)
{
    int32_t magnitude = half & 0x7FFF;
    uint32_t widened = (uint32_t)magnitude << TH_HALF_DROPPED_BITS;

    uint32_t subnormal = th_bits_of_float((float)magnitude * 0x1p-24f);
    uint32_t special = widened | TH_FLOAT_INFINITY | (magnitude > 0x7C00 ? TH_FLOAT_QUIET : 0);
    uint32_t bits = magnitude < 0x0400 ? subnormal : widened + TH_HALF_REBIAS;
    bits = magnitude >= 0x7C00 ? special : bits;
    return th_float_of_bits(bits | (uint32_t)(half & 0x8000) << 16);
}

TH_INLINE uint16_t th_float_to_half(float value)
{
    uint32_t bits = th_bits_of_float(value);
    int32_t magnitude = bits & 0x7FFFFFFF;
    int32_t kept = magnitude >> TH_HALF_DROPPED_BITS;

    /* Just under half a step, plus one if the kept part is odd, rounds ties to even. */
    int32_t normal = (magnitude - TH_HALF_REBIAS + 0x0FFF + (kept & 1)) >> TH_HALF_DROPPED_BITS;
    /* Floats near 0.5 are spaced as subnormal halves are, so this addition does the rounding. */
    int32_t subnormal =
        th_bits_of_float(th_float_of_bits(magnitude) + 0.5f) - th_bits_of_float(0.5f);

    int32_t half = normal < 0x7C00 ? normal : 0x7C00;
    half = magnitude < (int32_t)th_bits_of_float(0x1p-14f) ? subnormal : half;
    half = magnitude > TH_FLOAT_INFINITY ? 0x7E00 | (kept & 0x03FF) : half;
    return half | (bits >> 16 & 0x8000);
}

/* A BFloat16 is the top half of a float. */
TH_INLINE float th_bfloat16_to_float(uint16_t bfloat16)
{
    return th_float_of_bits((uint32_t)bfloat16 << 16);
}

TH_INLINE uint16_t th_float_to_bfloat16(float value)
{
    uint32_t bits = th_bits_of_float(value);
    return (value != value ? bits | TH_FLOAT_QUIET : bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}
