/* The zeta, polygamma and incomplete gamma functions. */
#include "ops/pointwise/kernels/scalar_functions.h"
#include "simd/special_math.h"

#define COUNT(terms) (int)(sizeof terms / sizeof *terms)

/* The Bernoulli numbers of even order from 2, each over the factorial of its order. */
static const double bernoulli_terms[] = {
    0.08333333333333333,   -0.001388888888888889,  3.306878306878307e-05,  -8.267195767195768e-07,
    2.08767569878681e-08,  -5.284190138687493e-10, 1.3382536530684679e-11, -3.3896802963225827e-13,
    8.586062056277845e-15, -2.174868698558062e-16, 5.5090028283602295e-18, -1.3954464685812522e-19};

/* The sum of ((q + k) / unit)^-s, for q > 0 and a unit that is a power of 2. It adds terms until
 * the Euler-Maclaurin formula converges for the rest. Powers magnify the rounding of q + k, so they
 * are corrected for it. */
static double positive_zeta(double s, double q, double unit, bool precise)
{
    const double start = precise ? 8 + 0.75 * s : 3.5 + 0.4 * s;
    double sum = 0, sum_low = 0;
    for (int k = 0;; k++) {
        th_pair x = th_fast_two_sum(fmax(q, k), fmin(q, k));
        bool last = x.high >= start;
        double power = last ? 1 - s : -s, term = pow(x.high / unit, power);
        if (isinf(term))
            return term;
        if (x.low != 0)
            term += term * power * (x.low / x.high);
        if (last) {
            double rising = s / x.high, series = 0.5;
            for (int j = 0; j < COUNT(bernoulli_terms); j++) {
                series += bernoulli_terms[j] * rising;
                rising *= (s + 2 * j + 1) / x.high * ((s + 2 * j + 2) / x.high);
            }
            return sum + (sum_low + term * unit * (1 / (s - 1) + series / x.high));
        }
        th_pair total = th_fast_two_sum(sum, term);
        sum = total.high, sum_low += total.low;
        if (term <= sum * 0x1p-60)
            return sum + sum_low;
    }
}

double th_zeta(double s, double q, bool precise)
{
    if (s == 1)
        return INFINITY;
    if (!(s > 1) || isnan(q))
        return NAN;
    if (q <= 0 && q == floor(q))
        return INFINITY;
    if (q > 0)
        return isinf(q) ? 0 : isinf(s) ? pow(q, -s) : positive_zeta(s, q, 1, precise);
    if (s != floor(s) || isinf(s))
        return NAN;
    /* The terms left of 0 are those of a series that goes on for ever, less its far part. */
    double sign = fmod(s, 2) == 0 ? 1 : -1, right = q - floor(q), left = ceil(q) - q;
    double poles = sign < 0 && left == right
                       ? 0
                       : positive_zeta(s, right, 1, true) + sign * positive_zeta(s, left, 1, true);
    return poles - sign * positive_zeta(s, 1 - q, 1, true);
}

double th_polygamma(double order, double x, bool precise)
{
    double sign = fmod(order, 2) == 0 ? -1 : 1;
    /* Midway between poles, the reflection formula's other term is 0 for an even order. */
    if (sign < 0 && x < 0 && x - floor(x) == 0.5)
        x = 1 - x;
    double sum = th_zeta(order + 1, x, precise);
    if (order <= 170 && (isnormal(sum) || !(x > 0 && x < INFINITY))) {
        long double factorial = 1;
        for (int k = 2; k <= order; k++)
            factorial *= k;
        return sign * factorial * sum;
    }
    if (!(x > 0 && x < INFINITY))
        return sum == 0 ? sign * sum : sign * sum * INFINITY;
    /* The factorial or the sum is out of range, though their product may not be. */
    double unit = exp2(fmin(rint(log2(x)), 1023));
    long double scale = lgammal_r(order + 1, &(int){0}) - (order + 1) * logl(unit);
    sum = positive_zeta(order + 1, x, unit, precise);
    /* Past an order of 2000 even that may be, and the terms are then nearly a geometric series. */
    long double log_sum =
        isnormal(sum) ? logl(sum) : -(order + 1) * logl(x / unit) - logl(-expm1l(-(order + 1) / x));
    return sign * expl(scale + log_sum);
}

#include <tgmath.h>

#define TH_MATH_FILE "ops/pointwise/kernels/incomplete_gamma.h"
#include "simd/math/both_widths.h"
