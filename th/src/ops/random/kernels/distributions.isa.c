#include "ops/random/kernels/random.h"
#include "simd/math.h"

/* Unlike simd/math.h's, the functions here need no FMA, so they give the same bits on any CPU. */

/* Terms are summed in pairs, which halves the chain of dependent steps. `count` is even. */
TH_INLINE double polynomial(double x, const double *terms, int count)
{
    double square = x * x, sum = terms[count - 2] + terms[count - 1] * x;
#pragma GCC unroll 8
    for (int i = count - 4; i >= 0; i -= 2)
        sum = sum * square + (terms[i] + terms[i + 1] * x);
    return sum;
}

/* For normal x > 0. With x = (1 + f) 2^e and f near 0, ln(1 + f) is the series of 2 atanh(s) for
 * s = f / (2 + f). Its first term is written f - s f, since f is exact and s is not. */
TH_INLINE double logarithm(double x)
{
    static const double terms[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                   2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
    uint64_t biased = (th_bits(x) + th_bits(1) - th_bits(M_SQRT1_2)) >> 52;
    double f = th_from_bits(th_bits(x) + th_bits(1) - (biased << 52)) - 1;
    /* Vectors cannot convert 64-bit integers, but the low bits of 2^52 count in ones. */
    double exponent = th_from_bits(th_bits(0x1p52) | biased) - (0x1p52 + 1023);
    double s = f / (2 + f), s2 = s * s;
    return exponent * M_LN2 + (f - s * (f - s2 * polynomial(s2, terms, 10)));
}

/* For an angle within a turn of 0: Taylor series about the nearest quarter turn. */
TH_INLINE void sine_and_cosine(double angle, double *sine, double *cosine)
{
    static const double odd[] = {
        -1.0 / 6,        1.0 / 120,        -1.0 / 5040,          1.0 / 362880,
        -1.0 / 39916800, 1.0 / 6227020800, -1.0 / 1307674368000, 1.0 / 355687428096000};
    static const double even[] = {
        -1.0 / 2,       1.0 / 24,        -1.0 / 720,         1.0 / 40320,
        -1.0 / 3628800, 1.0 / 479001600, -1.0 / 87178291200, 1.0 / 20922789888000};
    /* The leading part of pi/2 is short enough for its multiples to be exact. */
    const double leading = 0x1.921fb54442d1p0, trailing = 0x8.469898cc517p-52;
    /* Adding this rounds to an integer, and leaves it in the low bits. */
    const double rounder = 0x1.8p52;
    double shifted = angle * M_2_PI + rounder, quadrants = shifted - rounder;
    double r = angle - quadrants * leading - quadrants * trailing, r2 = r * r;
    uint64_t s = th_bits(r + r * r2 * polynomial(r2, odd, 8));
    uint64_t c = th_bits(1 + r2 * polynomial(r2, even, 8));
    uint64_t quadrant = th_bits(shifted), swap = (s ^ c) & -(quadrant & 1);
    *sine = th_from_bits(s ^ swap ^ (quadrant & 2) << 62);
    *cosine = th_from_bits(c ^ swap ^ ((quadrant + 1) & 2) << 62);
}

void TH_OWN(th_exponentials)(double *values, long count, double rate)
{
    /* Subtracting from 0, unlike negating, never gives -0. */
    for (long i = 0; i < count; i++)
        values[i] = 1 / rate * (0 - logarithm(1 - values[i]));
}

void TH_OWN(th_cauchys)(double *values, long count, double median, double scale)
{
    for (long i = 0; i < count; i++) {
        double sine, cosine;
        sine_and_cosine(M_PI * (values[i] - 0.5), &sine, &cosine);
        values[i] = fma(sine / cosine, scale, median);
    }
}

void TH_OWN(th_geometrics)(double *values, long count, double log_of_failure)
{
    for (long i = 0; i < count; i++)
        values[i] = ceil(logarithm(values[i]) / log_of_failure);
}

TH_INLINE double radius_of(double uniform)
{
    return sqrt(-2 * logarithm(1 - uniform));
}

void TH_OWN(th_normal_pairs)(double *values, long pairs)
{
    for (long i = 0; i < pairs; i++) {
        double radius = radius_of(values[2 * i + 1]), sine, cosine;
        sine_and_cosine(2 * M_PI * values[2 * i], &sine, &cosine);
        values[2 * i] = radius * cosine;
        values[2 * i + 1] = radius * sine;
    }
}

/* In two passes, since short loop bodies overlap better. */
void TH_OWN(th_double_normal_blocks)(double *values, long blocks, double mean, double std)
{
    enum { PAIRS = TH_NORMAL_BLOCK / 2 };
    double *end = values + blocks * TH_NORMAL_BLOCK;
    for (double *block = values; block < end; block += TH_NORMAL_BLOCK)
#pragma GCC unroll 1
        for (int j = 0; j < PAIRS; j++)
            block[j] = radius_of(block[j]);
    for (double *block = values; block < end; block += TH_NORMAL_BLOCK)
#pragma GCC unroll 1
        for (int j = 0; j < PAIRS; j++) {
            double radius = block[j], sine, cosine;
            sine_and_cosine(2 * M_PI * block[PAIRS + j], &sine, &cosine);
            block[j] = fma(radius * cosine, std, mean);
            block[PAIRS + j] = fma(radius * sine, std, mean);
        }
}

void TH_OWN(th_combine)(th_combine_op op, double *restrict values, const double *restrict operands,
                        double common, long count)
{
#define APPLY(result)                                                                              \
    for (long i = 0; i < count; i++) {                                                             \
        double a = values[i], b = operands ? operands[i] : common;                                 \
        values[i] = result;                                                                        \
    }
    switch (op) {
    case TH_COMBINE_ADD: APPLY(a + b) break;
    case TH_COMBINE_MUL: APPLY(a * b) break;
    case TH_COMBINE_DIV: APPLY(a / b) break;
    case TH_COMBINE_LT: APPLY(a < b ? 1.0 : 0.0) break;
    }
}

long TH_OWN(th_first_outside)(const double *values, long count, double low, double high)
{
    /* Counting has no early exit, so it becomes vectors. */
    long inside = 0, first = 0;
    for (long i = 0; i < count; i++)
        inside += (values[i] >= low) & (values[i] <= high);
    if (inside == count)
        return count;
    while (values[first] >= low && values[first] <= high)
        first++;
    return first;
}
