/* The incomplete gamma function, for each width. It magnifies the error of its exponent, and Q may
 * be 1 - P, so it works in a wider type. */

#if TH_REAL_BITS == 32
#define extended double
#define TOLERANCE 0x1p-34

/* From this shape up, the asymptotic series hold. */
enum { LARGE_SHAPE = 12 };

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

#else
#define extended long double
#define TOLERANCE 0x1p-61
#endif

/* a ln(x / a) + a - x, which does not cancel near x = a. */
static extended F(log_peak_ratio)(extended a, extended x)
{
    extended excess = (x - a) / a;
    if (fabs(excess) > 0.5)
        return a * (log(x / a) - excess);
    extended s = excess / (2 + excess), power = 2 * s, sum = -s * excess;
    for (int k = 3; fabs(power) > fabs(sum) * TOLERANCE; k += 2)
        sum += (power *= s * s) / k;
    return a * sum;
}

/* x^a e^-x / gamma(a + 1), by Stirling's series for a shape that has been stepped up. */
static extended F(leading_term)(extended a, extended x)
{
    static const extended stirling[] = {1.0L / 12,    -1.0L / 360,      1.0L / 1260,
                                        -1.0L / 1680, 1.0L / 1188,      -691.0L / 360360,
                                        1.0L / 156,   -3617.0L / 122400};
    extended shape = a, product = 1, correction = 0;
    while (shape < LARGE_SHAPE)
        product *= ++shape;
    for (int k = COUNT(stirling) - 1; k >= 0; k--)
        correction = correction / (shape * shape) + stirling[k];
    extended exponent =
        shape == a ? F(log_peak_ratio)(a, x) : a * log(x) - x - shape * (log(shape) - 1);
    return exp(exponent - correction / shape) * product / sqrt(2 * (extended)M_PIl * shape);
}

static extended F(lower_by_series)(extended a, extended x)
{
    extended term = 1, sum = 1;
    for (int k = 1; term > sum * TOLERANCE; k++)
        sum += term *= x / (a + k);
    return F(leading_term)(a, x) * sum;
}

/* Legendre's continued fraction, as the sum of the differences between its convergents. */
static extended F(upper_by_fraction)(extended a, extended x)
{
    extended ratio = 1 / (x - a + 1), step = ratio, sum = step;
    for (int k = 1; fabs(step) > sum * TOLERANCE; k++) {
        extended lost = k * (k - a) * ratio;
        ratio = 1 / (x - a + (2 * k + 1) - lost);
        sum += step *= lost * ratio;
    }
    return a * F(leading_term)(a, x) * sum;
}

/* For a small shape and a small x, where P is nearly 1. */
static extended F(upper_by_series)(extended a, extended x)
{
    extended term = 1, sum = 0;
    for (int k = 1; fabs(term) > TOLERANCE; k++)
        sum += (term *= -x / k) / (a + k);
    extended log_gamma = a * th_polynomial(a, th_lgamma_terms, COUNT(th_lgamma_terms)) - log1p(a);
    extended growth = expm1(a * log(x) - log_gamma);
    return -growth - (1 + growth) * a * sum;
}

/* Q if x is over a, and otherwise P, by Temme's uniform expansion. For |eta| under 1. */
static double F(tail_by_expansion)(double a, double x)
{
    extended exponent = F(log_peak_ratio)(a, x);
    double distance = sqrt(-exponent), side = x > a ? 1 : -1, eta = side * distance * sqrt(2 / a);
    double next = 0, after = 0, sum = 0;
    for (int m = COUNT(temme_terms) - 1; m >= 0; m--) {
        double term = temme_terms[m] + (m + 2) * after / a;
        sum = sum * eta + term;
        after = next, next = term;
    }
    extended rest = side * sum / (1 + after / a) / sqrt(2 * (extended)M_PIl * a);
    return exp(exponent) * (th_positive_erfcx(distance) / 2 + rest);
}

double F(th_incomplete_gamma)(double a, double x, bool upper)
{
    if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || isinf(a))))
        return NAN;
    if (a == 0 || x == 0 || isinf(a) || isinf(x))
        return (x > a) != upper;
    extended tail;
    bool is_upper = x > a;
    if (a >= LARGE_SHAPE && x > 0.4 * a && x < 1.8 * a)
        tail = F(tail_by_expansion)(a, x);
    else if (x > 1.5 && x > a)
        tail = F(upper_by_fraction)(a, x);
    else if ((is_upper = upper && a < 0.1))
        tail = F(upper_by_series)(a, x);
    else
        tail = F(lower_by_series)(a, x);
    return is_upper == upper ? tail : 1 - tail;
}

#undef extended
#undef TOLERANCE
