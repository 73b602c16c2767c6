/* The error function and the logarithm of the gamma function. */

/* erf(x) / x - 1 in x^2, to 1; and ln erfc(1 + t), until erf rounds to 1. */
#if TH_REAL_BITS == 32
static const float th_erf_termsf[] = {0.12837917,  -0.37612626,   0.11283579,  -0.026853347,
                                      0.005187162, -0.0007997853, 7.806903e-05};
static const float th_erfc_termsf[] = {-1.8496056,  -2.6389627,    -0.84317356, -0.041252404,
                                       0.009427999, -0.0014574437, 8.263524e-05};
#else
static const double th_erf_terms[] = {
    0.12837916709551256,   -0.3761263890318335,    0.11283791670937163,    -0.026866170641983912,
    0.005223977596839241,  -0.000854832548445802,  0.00012055280302406552, -1.4924458318434651e-05,
    1.644401458943807e-06, -1.618259452573558e-07, 1.3609112658964393e-08, -7.590773224428328e-10};
static const double th_erfc_terms[] = {
    -1.8496055099332482,     -2.6389675142347837,     -0.8431072563591064,
    -0.041561098030237116,   0.010033825226223958,    -0.001977901478385147,
    0.00023731739538839378,  2.6293909045581703e-05,  -2.7194651660512957e-05,
    9.665781472662445e-06,   -2.1266284689981195e-06, 2.0110298561231217e-07,
    5.990802194167954e-08,   -3.409080362914857e-08,  8.699518182993313e-09,
    -1.3500685462328123e-09, 1.2247906586192633e-10,  -5.009210446045254e-12};
#endif

TH_INLINE real F(th_erf)(real x)
{
    USE_LIBM_WITHOUT_FMA(erf(x));
    real a = F(th_clamp_max)(ABS(x), BY_WIDTH(4, 6));
    real near = FMA(POLYNOMIAL(a * a, F(th_erf_terms)), a, a);
    F(th_exp_reduced) reduced = F(th_exp_reduce)(POLYNOMIAL(a - 1, F(th_erfc_terms)));
    real far = FMA(-F(th_exp_near_0)(reduced.r), F(th_pow2i)(reduced.n), 1);
    return F(th_times_sign)(a < 1 ? near : far, x);
}

/* What is not positive and finite is left to libm. */
TH_INLINE bool F(th_lgamma_is_special)(real x)
{
    return !((x > 0) & (x < R(INFINITY))) | !TH_HAS_FMA;
}

/* Terms cancel around 3 / 2, so floats go through doubles. */
#if TH_REAL_BITS == 64
/* lgamma(2 + t) / t within 1 / 2; and x times Stirling's correction, in 1 / x^2. */
static const double th_lgamma_terms[] = {
    0.42278433509846713,    0.3224670334241132,     -0.06735230105319528,   0.020580808427788453,
    -0.007385551028941037,  0.0028905103304974066,  -0.0011927539019011993, 0.0005096695307083885,
    -0.0002231549387534879, 9.945744912004777e-05,  -4.492437869399318e-05, 2.050742203945944e-05,
    -9.450647446491952e-06, 4.376313822343255e-06,  -2.000920582819891e-06, 9.402396872876224e-07,
    -5.161708021599477e-07, 2.5890088207008244e-07, -6.428344568544548e-08};
static const double th_stirling_terms[] = {0.08333333333333284,   -0.0027777777769993585,
                                           0.0007936504392225555, -0.0005951685774128009,
                                           0.0008350542822676058, -0.0015997506163992407};

TH_INLINE double th_lgamma(double x)
{
    /* The recurrence takes a small x to 2 + t. It multiplies gamma by `factor`, or from below
     * divides. */
    double t = x - (x + ROUNDER - ROUNDER), n = x - t, factor = n < 2 ? x : 1;
    factor *= n == 0 ? x + 1 : 1;
#pragma GCC unroll 8
    for (int step = 2; step < 7; step++)
        factor *= n > step ? t + step : 1;

    bool large = x >= 7.5;
    double logarithm = th_log_of(th_log_reduce_any(large ? x : factor));
    double stepped = FMA(POLYNOMIAL(t, th_lgamma_terms), t, n < 2 ? -logarithm : logarithm);
    double inverse = 1 / x, correction = POLYNOMIAL(inverse * inverse, th_stirling_terms);
    double stirling = FMA(x - 0.5, logarithm - 1, FMA(correction, inverse, 0.4189385332046727));
    return large ? stirling : stepped + 0;
}

TH_INLINE float th_lgammaf(float x)
{
    return th_lgamma(x);
}
#endif
