#include "ops/random/kernels/random.h"

#include <TH/THRandom.h>

#include "base/half.h"

enum { WORDS = _MERSENNE_STATE_N, MIDDLE = _MERSENNE_STATE_M };

void TH_OWN(th_twist)(unsigned long *state)
{
    for (int i = 0; i < WORDS - MIDDLE; i++)
        state[i] = TH_TWISTED(state[i], state[i + 1], state[i + MIDDLE]);
    for (int i = WORDS - MIDDLE; i < WORDS - 1; i++)
        state[i] = TH_TWISTED(state[i], state[i + 1], state[i + MIDDLE - WORDS]);
    state[WORDS - 1] = TH_TWISTED(state[WORDS - 1], state[0], state[MIDDLE - 1]);
}

/* The first new words are repeated past the end, so that no vector has to wrap around. */
void TH_OWN(th_generate)(uint32_t *restrict draws, unsigned long *restrict state, long generations)
{
    enum { LANES = 8, UNWRAPPED = (WORDS - MIDDLE + LANES - 1) / LANES * LANES };
    _Alignas(TH_CACHE_LINE) uint32_t words[WORDS + LANES];
    for (int i = 0; i < WORDS; i++)
        words[i] = state[i];
    for (; generations > 0; generations--, draws += WORDS) {
        for (int i = 0; i < LANES; i++)
            words[WORDS + i] = TH_TWISTED(words[i], words[i + 1], words[i + MIDDLE]);
        for (int i = 0; i < UNWRAPPED; i++) {
            words[i] = TH_TWISTED(words[i], words[i + 1], words[i + MIDDLE]);
            draws[i] = th_temper_word(words[i]);
        }
        for (int i = UNWRAPPED; i < WORDS; i++) {
            words[i] = TH_TWISTED(words[i], words[i + 1], words[i + MIDDLE - WORDS]);
            draws[i] = th_temper_word(words[i]);
        }
    }
    for (int i = 0; i < WORDS; i++)
        state[i] = words[i];
}

void TH_OWN(th_temper)(uint32_t *restrict draws, const unsigned long *restrict state, long count)
{
    for (long i = 0; i < count; i++)
        draws[i] = th_temper_word(state[i]);
}

TH_INLINE float unit_float(uint32_t draw)
{
    return (int32_t)(draw & 0xFFFFFF) * 0x1p-24f;
}

/* The fused multiply-adds here are PyTorch's, and needed to match it to the bit. */
void TH_OWN(th_uniform_floats)(float *restrict out, const uint32_t *restrict draws, long count,
                               float low, float high)
{
    for (long i = 0; i < count; i++) {
        float value = fmaf(unit_float(draws[i]), high - low, low);
        out[i] = value == high ? low : value;
    }
}

void TH_OWN(th_uniform_doubles)(double *restrict out, const uint32_t *restrict draws, long count,
                                double low, double width)
{
    for (long i = 0; i < count; i++) {
        /* The low 53 bits of two draws, in two parts that vectors can convert. */
        uint32_t high = draws[2 * i], rest = draws[2 * i + 1];
        int32_t upper = (high & 0x1FFFFF) << 1 | rest >> 31, lower = rest & 0x7FFFFFFF;
        out[i] = fma(upper * 0x1p-22 + lower * 0x1p-53, width, low);
    }
}

void TH_OWN(th_bounded_integers)(long *restrict out, const uint32_t *restrict draws, long count,
                                 long low, unsigned long full_range)
{
    if (full_range - 1 >= UINT32_MAX) {
        for (long i = 0; i < count; i++)
            out[i] = (unsigned long)low + draws[i];
        return;
    }
    /* The reciprocal gives a quotient that is at most 1 short. */
    uint32_t range = full_range, reciprocal = UINT32_MAX / range;
    for (long i = 0; i < count; i++) {
        uint32_t rest = draws[i] - (uint32_t)((uint64_t)draws[i] * reciprocal >> 32) * range;
        out[i] = (unsigned long)low + (rest < range ? rest : rest - range);
    }
}

/* Vectors divide only floats. A double's quotient of 32-bit numbers truncates correctly, and a
 * float's is at most 1 out while it stays under 2^20. */
void TH_OWN(th_falling_remainders)(uint32_t *draws, int count, int first)
{
    if (first - count >= 1 << 12 && first < 1 << 30) {
        for (int i = 0; i < count; i++) {
            int32_t divisor = first - i;
            int32_t quotient = (int32_t)(draws[i] >> 1) * 2.0f / divisor;
            int32_t rest = draws[i] - (uint32_t)quotient * divisor;
            draws[i] = rest + (rest < 0 ? divisor : 0) - (rest >= divisor ? divisor : 0);
        }
        return;
    }
    for (int i = 0; i < count; i++) {
        double draw = (int32_t)(draws[i] ^ 0x80000000) + 0x1p31;
        draws[i] -= (uint32_t)(int32_t)(draw / (first - i)) * (first - i);
    }
}

/* For normal x > 0. With x = m 2^e and m near 1, ln m is the series of 2 atanh((m-1) / (m+1)). */
TH_INLINE float logarithm(float x)
{
    int32_t bits = th_bits_of_float(x);
    int32_t exponent = (bits - (int32_t)th_bits_of_float((float)M_SQRT1_2)) >> 23;
    float m = th_float_of_bits(bits - exponent * (1 << 23));
    float s = (m - 1) / (m + 1), s2 = s * s;
    float series = s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7 + s2 * (2.0f / 9))));
    return exponent * (float)M_LN2 + (2 * s + s * series);
}

/* For an angle in [0, 2 pi]: Taylor series about the nearest quarter turn. */
TH_INLINE void sine_and_cosine(float angle, float *sine, float *cosine)
{
    /* The leading part of pi/2 is short enough for its multiples to be exact. */
    const float leading = 0x1.922p0f, trailing = (float)(M_PI_2 - 0x1.922p0);
    int32_t quadrant = (int32_t)(angle * (float)M_2_PI + 0.5f);
    float r = angle - quadrant * leading - quadrant * trailing, r2 = r * r;
    float s =
        r + r * r2 * (-1.0f / 6 + r2 * (1.0f / 120 + r2 * (-1.0f / 5040 + r2 * (1.0f / 362880))));
    float c = 1 + r2 * (-0.5f + r2 * (1.0f / 24 + r2 * (-1.0f / 720 + r2 * (1.0f / 40320))));
    *sine =
        th_float_of_bits(th_bits_of_float(quadrant & 1 ? c : s) ^ (uint32_t)(quadrant & 2) << 30);
    *cosine = th_float_of_bits(th_bits_of_float(quadrant & 1 ? s : c) ^
                               (uint32_t)((quadrant + 1) & 2) << 30);
}

void TH_OWN(th_normal_blocks)(float *restrict out, const uint32_t *restrict draws, long blocks,
                              float mean, float std)
{
    enum { PAIRS = TH_NORMAL_BLOCK / 2 };
    for (; blocks > 0; blocks--, out += TH_NORMAL_BLOCK, draws += TH_NORMAL_BLOCK) {
        /* Kept as a loop, this becomes one vector; unrolled, it would not. */
#pragma GCC unroll 1
        for (int j = 0; j < PAIRS; j++) {
            float radius = sqrtf(-2 * logarithm(1 - unit_float(draws[j]))), sine, cosine;
            sine_and_cosine((float)(2 * M_PI) * unit_float(draws[PAIRS + j]), &sine, &cosine);
            out[j] = fmaf(radius * cosine, std, mean);
            out[PAIRS + j] = fmaf(radius * sine, std, mean);
        }
    }
}
