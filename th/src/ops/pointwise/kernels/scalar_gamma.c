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
    double sign = fmod(order, 2) == 0 ? -1 : 1, sum = th_zeta(order + 1, x, precise);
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
    return sign * expl(scale + logl(positive_zeta(order + 1, x, unit, precise)));
}

/* The incomplete gamma function magnifies the error of its exponent, and Q may be 1 - P, so these
 * work in long doubles. From this shape up, the asymptotic series hold. */
enum { LARGE_SHAPE = 12 };

/* a ln(x / a) + a - x, which does not cancel near x = a. */
static long double log_peak_ratio(long double a, long double x)
{
    long double excess = (x - a) / a;
    if (fabsl(excess) > 0.5)
        return a * (logl(x / a) - excess);
    long double s = excess / (2 + excess), power = 2 * s, sum = -s * excess;
    for (int k = 3; fabsl(power) > fabsl(sum) * 0x1p-64; k += 2)
        sum += (power *= s * s) / k;
    return a * sum;
}

/* x^a e^-x / gamma(a + 1), by Stirling's series for a shape that has been stepped up. */
static long double leading_term(long double a, long double x)
{
    static const long double stirling[] = {1.0L / 12,    -1.0L / 360,      1.0L / 1260,
                                           -1.0L / 1680, 1.0L / 1188,      -691.0L / 360360,
                                           1.0L / 156,   -3617.0L / 122400};
    long double shape = a, product = 1, correction = 0;
    while (shape < LARGE_SHAPE)
        product *= ++shape;
    for (int k = COUNT(stirling) - 1; k >= 0; k--)
        correction = correction / (shape * shape) + stirling[k];
    long double exponent =
        shape == a ? log_peak_ratio(a, x) : a * logl(x) - x - shape * (logl(shape) - 1);
    return expl(exponent - correction / shape) * product / sqrtl(2 * M_PIl * shape);
}

static long double lower_by_series(long double a, long double x)
{
    long double term = 1, sum = 1;
    for (int k = 1; term > sum * 0x1p-64; k++)
        sum += term *= x / (a + k);
    return leading_term(a, x) * sum;
}

/* Legendre's continued fraction, as the sum of the differences between its convergents. */
static long double upper_by_fraction(long double a, long double x)
{
    long double ratio = 1 / (x - a + 1), step = ratio, sum = step;
    for (int k = 1; fabsl(step) > sum * 0x1p-58; k++) {
        long double lost = k * (k - a) * ratio;
        ratio = 1 / (x - a + (2 * k + 1) - lost);
        sum += step *= lost * ratio;
    }
    return a * leading_term(a, x) * sum;
}

/* For a small shape and a small x, where P is nearly 1. */
static long double upper_by_series(long double a, long double x)
{
    long double term = 1, sum = 0;
    for (int k = 1; fabsl(term) > 0x1p-64; k++)
        sum += (term *= -x / k) / (a + k);
    long double log_gamma =
        a * th_polynomial(a, th_lgamma_terms, COUNT(th_lgamma_terms)) - log1pl(a);
    long double growth = expm1l(a * logl(x) - log_gamma);
    return -growth - (1 + growth) * a * sum;
}

/* The Taylor series of eta / (x / a - 1) from its second term, where a eta^2 / 2 is minus the log
 * of the peak ratio. */
static const double temme_terms[] = {
    -0.3333333333333333,     0.08333333333333333,     -0.014814814814814815,
    0.0011574074074074073,   0.0003527336860670194,   -0.0001787551440329218,
    3.919263178522438e-05,   -2.185448510679992e-06,  -1.85406221071516e-06,
    8.296711340953087e-07,   -1.7665952736826078e-07, 6.707853543401498e-09,
    1.0261809784240309e-08,  -4.382036018453353e-09,  9.14769958223679e-10,
    -2.5514193994946248e-11, -5.830772132550426e-11,  2.4361948020667415e-11,
    -5.0276692801141755e-12, 1.1004392031956135e-13,  3.371763262400985e-13,
    -1.392388722418162e-13,  2.8534893807047445e-14,  -5.139111834242572e-16,
    -1.9752288294349442e-15, 8.099521156704561e-16,   -1.6522531216398162e-16,
    2.5305430097478883e-18,  1.1686939738559576e-17,  -4.770037049820485e-18};

/* Q if x is over a, and otherwise P, by Temme's uniform expansion. For |eta| under 1. */
static double tail_by_expansion(double a, double x)
{
    long double exponent = log_peak_ratio(a, x);
    double distance = sqrtl(-exponent), side = x > a ? 1 : -1, eta = side * distance * sqrt(2 / a);
    double next = 0, after = 0, sum = 0;
    for (int m = COUNT(temme_terms) - 1; m >= 0; m--) {
        double term = temme_terms[m] + (m + 2) * after / a;
        sum = sum * eta + term;
        after = next, next = term;
    }
    long double rest = side * sum / (1 + after / a) / sqrtl(2 * M_PIl * a);
    return expl(exponent) * (th_positive_erfcx(distance) / 2 + rest);
}

double th_incomplete_gamma(double a, double x, bool upper)
{
    if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || isinf(a))))
        return NAN;
    if (a == 0 || x == 0 || isinf(a) || isinf(x))
        return (x > a) != upper;
    long double tail;
    bool is_upper = x > a;
    if (a >= LARGE_SHAPE && x > 0.31 * a && x < 2.35 * a)
        tail = tail_by_expansion(a, x);
    else if (x > 1.5 && x > a)
        tail = upper_by_fraction(a, x);
    else if ((is_upper = upper && a < 0.1))
        tail = upper_by_series(a, x);
    else
        tail = lower_by_series(a, x);
    return is_upper == upper ? tail : 1 - tail;
}
