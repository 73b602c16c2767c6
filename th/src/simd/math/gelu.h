/* The Gaussian error linear unit, x times the normal distribution function of x, and its slope.
 * Both come from the distribution's tail beyond |x|, so they stay accurate far below 0. */

/* For a = |x|, or a limit if that is large or NaN, the tail is `ratio` times `gaussian`, and the
 * density is `density` times `gaussian`. */
typedef struct {
    real a, ratio, gaussian, density;
} F(th_normal_tail);

#if TH_REAL_BITS == 32
/* The tail over e^(-a^2 / 2), as a quotient of polynomials that errs by 1e-8 up to a = 14.6. */
static const float th_tail_numeratorf[] = {0.5 * 0x1p-64, 0.4377973 * 0x1p-64, 0.1828307 * 0x1p-64,
                                           0.040486567 * 0x1p-64, 0.004091499 * 0x1p-64};
static const float th_tail_denominatorf[] = {1,          1.6734794,   1.200901,
                                             0.46839386, 0.101491235, 0.0102557475};

/* The Gaussian takes a factor of 2^64 from the other two, so only a final product underflows. */
TH_INLINE th_normal_tailf th_normal_tail_off(float x)
{
    const float rounder = ROUNDER + 64, *terms = th_exp_termsf;
    word size = th_bitsf(ABS(x)), limit = th_bitsf(14.6);
    float a = th_from_bitsf(size < limit ? size : limit);
    th_pairf exponent = th_two_productf(-0.5f * a, a);
    float rounded = FMA(R(-0.5 * M_LOG2E) * a, a, rounder), minus_n = rounder - rounded;
    float r = FMA(minus_n, LN2, exponent.high) + FMA(minus_n, LN2_LOW, exponent.low), r2 = r * r;
    /* Latency limits the speed, so this is Estrin's scheme. */
    float higher = FMA(terms[4], r2, FMA(terms[3], r, terms[2]));
    float growth = FMA(FMA(higher, r2, FMA(terms[1], r, terms[0])), r2, 1 + r);
    return (th_normal_tailf){
        a, POLYNOMIAL(a, th_tail_numeratorf) / POLYNOMIAL(a, th_tail_denominatorf),
        th_from_bitsf(th_bitsf(growth) + (th_bitsf(rounded) << FRACTION_BITS)),
        M_2_SQRTPI * M_SQRT1_2 * 0x1p-65};
}
#else
TH_INLINE th_normal_tail th_normal_tail_of(double x)
{
    double a = th_clamp_max(ABS(x), 40);
    return (th_normal_tail){a, th_scaled_normal_tail(a), th_gaussian(1, -0.5, a),
                            M_2_SQRTPI * M_SQRT1_2 / 2};
}
#endif

TH_INLINE real F(th_gelu)(real x)
{
    F(th_normal_tail) tail = F(th_normal_tail_of)(x);
    return FMA(-(tail.a * tail.gaussian), tail.ratio, F(th_clamp_min)(x, 0));
}

TH_INLINE real F(th_gelu_slope)(real x)
{
    F(th_normal_tail) tail = F(th_normal_tail_of)(x);
    real below_0 = FMA(-tail.a, tail.density, tail.ratio) * tail.gaussian;
    real above_0 = (x >= 0 ? 1 : x) - below_0; /* which keeps a NaN */
    return x < 0 ? below_0 : above_0;
}
