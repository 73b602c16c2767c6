/* The complementary and inverse error functions, the normal distribution, and log-odds. */

/* (x + K) erfcx(x) in (x - K) / (x + K). And with w = -ln(1 - x^2): erfinv(x) / x in w - 2, to
 * w = 5; and from there erfinv(x) / (x sqrt w) in 1 / sqrt w - 5 / 16, until x rounds to 1. */
#if TH_REAL_BITS == 32
static const float th_erfcx_termsf[] = {1.0215827,      -0.6871606,    0.27947128,   -0.036443606,
                                        -0.021502132,   0.006487738,   0.0030556303, -0.00086235866,
                                        -0.00059597904, 7.3629424e-05, 8.32779e-05};
static const float th_erfinv_termsf[] = {1.3772153,     0.24976811,   -0.001968265,   -0.0016922323,
                                         0.00021600082, 7.636256e-06, -4.8805514e-06, 2.9970053e-07,
                                         6.705688e-08,  -9.721643e-09};
static const float th_erfinv_tail_termsf[] = {0.94801146, -0.18138006, 0.1956758,
                                              0.8159306,  2.9464836,   9.979343,
                                              -57.60585,  -226.04001,  1021.3505};
#else
static const double th_erfcx_terms[] = {
    1.095995661000491,       -0.976548729080882,     0.7732087022652426,
    -0.5408538313132376,     0.33085158787785324,    -0.17401093723984834,
    0.07638151491147925,     -0.026370053341747354,  0.0061120556382133805,
    -0.00028095885194257675, -0.0004550525899665368, 0.00017681273777127852,
    -3.6355355139489705e-06, -1.886057476648316e-05, 4.695465324149477e-06,
    1.423403111641628e-06,   -8.484320740749449e-07, -7.42412651594475e-08,
    1.274449786126853e-07,   -3.904401654938127e-10, -1.8489983638377713e-08,
    7.518177676311653e-10,   2.4174243697262726e-09, -8.469289852979478e-11,
    -1.9959033364745312e-10};
static const double th_erfinv_terms[] = {
    1.3772152115148184,      0.24976806887075095,     -0.001968143541780806,
    -0.0016921483697730196,  0.00021593778927882177,  7.581550383265184e-06,
    -4.874470702477795e-06,  3.169428713946146e-07,   6.906215783906705e-08,
    -1.2896032642370367e-08, -2.5633833567461283e-10, 2.9391148474971073e-10,
    -2.1229068786187967e-11, -4.328211942901618e-12,  8.434666465055176e-13,
    1.6552303851335576e-14,  -1.9287498172284134e-14, 1.3630348591519837e-15,
    2.4781419333335977e-16,  -4.3360729910964876e-17, 6.557663284864513e-19,
    1.8274939372000792e-19};
static const double th_erfinv_tail_terms[] = {
    0.9480114295028851,     -0.18137923957144517,  0.19572881866780384, 0.8145504653380284,
    2.9215552278394785,     10.6393294162103,      -54.418210771974614, -348.9080459207606,
    1176.3431247447613,     8467.344382057592,     -38756.87032864071,  -141063.65306852412,
    1240894.8468039364,     17475.053346145156,    -28578746.759014044, 96064805.82069232,
    270495489.5305133,      -3123085990.7594934,   8899084869.155283,   20987016740.805813,
    -430245260484.95447,    2039358298618.9006,    7557165467038.282,   -94423497018854.22,
    -23987207819405.797,    2155494018606199.0,    -1202623144630461.2, -2.7956185114987124e+16,
    1.4555873331761352e+16, 1.6660894817291062e+17};
#endif

/* value e^x, for a value of moderate size. It is rounded once into the subnormals. */
TH_INLINE real F(th_scaled_exp)(real value, real x, real x_low)
{
    F(th_exp_reduced) reduced = F(th_exp_reduce)(F(th_clamp_size)(x, BY_WIDTH(120, 800)));
    real r = reduced.r + x_low, growth = FMA(POLYNOMIAL(r, F(th_exp_terms)), r * r, r);
    return F(th_ldexp)(FMA(value, growth, value), reduced.n, x);
}

/* value e^(factor x^2), where the factor is a power of 2 with a sign. */
TH_INLINE real F(th_gaussian)(real value, real factor, real x)
{
    real a = F(th_clamp_max)(ABS(x), 40);
    F(th_pair) exponent = F(th_two_product)(factor * a, a);
    return F(th_scaled_exp)(value, exponent.high, exponent.low);
}

TH_INLINE real F(th_positive_erfcx)(real x)
{
    const real k = BY_WIDTH(2, 4);
    real inverse = 1 / (x + k);
    real error = FMA(-inverse, x, FMA(-inverse, k, 1)), low = inverse * error;
    real value = POLYNOMIAL(FMA(-2 * k, low, FMA(-2 * k, inverse, 1)), F(th_erfcx_terms));
    real far = x == R(INFINITY) ? 0 : FMA(value, inverse, value * low);
    return x < BY_WIDTH(0x1p-9, 0x1p-19) ? FMA(x - R(M_2_SQRTPI), x, 1) : far;
}

TH_INLINE real F(th_erfcx)(real x)
{
    real positive = F(th_positive_erfcx)(ABS(x));
    return x < 0 ? F(th_gaussian)(2, 1, x) - positive : positive;
}

TH_INLINE real F(th_erfc)(real x)
{
    real tail = F(th_gaussian)(F(th_positive_erfcx)(ABS(x)), -1, x);
    return x < 0 ? 2 - tail : tail;
}

/* The normal distribution's tail beyond |x|, over e^(-x^2 / 2). */
TH_INLINE real F(th_scaled_normal_tail)(real x)
{
    const real low = BY_WIDTH(1.21016175e-08, -4.833646656726457e-17);
    real a = F(th_clamp_max)(ABS(x), R(0x1p100));
    return R(0.5) * F(th_positive_erfcx)(FMA(a, R(M_SQRT1_2), a * low));
}

TH_INLINE real F(th_ndtr)(real x)
{
    real tail = F(th_gaussian)(F(th_scaled_normal_tail)(x), -0.5, x);
    return x < 0 ? tail : 1 - tail;
}

TH_INLINE real F(th_log_ndtr)(real x)
{
    real scaled = F(th_scaled_normal_tail)(x), tail = F(th_gaussian)(scaled, -0.5, x);
    real left = FMA(R(-0.5) * x, x, F(th_fast_log)(scaled)), right = F(th_log1p)(-tail);
    return x < 0 ? left : right;
}

/* erfinv(x) / x, given 1 - x^2. */
TH_INLINE real F(th_erfinv_ratio)(real gap)
{
    real w = -F(th_fast_log)(gap), root = F(sqrt)(w);
    real near = POLYNOMIAL(w - 2, F(th_erfinv_terms));
    real far = POLYNOMIAL(1 / root - R(0.3125), F(th_erfinv_tail_terms)) * root;
    real ratio = w < 5 ? near : far, outside = gap == 0 ? R(INFINITY) : R(NAN);
    return gap > 0 ? ratio : outside;
}

TH_INLINE real F(th_erfinv)(real x)
{
    return x * F(th_erfinv_ratio)(FMA(-x, x, 1));
}

/* Smaller probabilities are beyond the polynomials. */
TH_INLINE bool F(th_ndtri_is_special)(real p)
{
    return (p > 0) & (p < BY_WIDTH(0x1p-26, 0x1p-55));
}

TH_INLINE real F(th_fast_ndtri)(real p)
{
    const real low = BY_WIDTH(2.4203235e-08, -9.667293313452913e-17);
    real x = F(th_clamp_size)(2 * p - 1, 1);
    return FMA(x, R(M_SQRT2), x * low) * F(th_erfinv_ratio)(4 * FMA(-p, p, p));
}

/* ln(1 + (1 - 2 q) / q) for the nearer distance q from 0 or 1, which does not cancel at 1 / 2. */
TH_INLINE real F(th_logit)(real p)
{
    real q = F(th_clamp_max)(p, 1 - p) + 0;
    bool tiny = ABS(q) < BY_WIDTH(0x1p-100, 0x1p-200);
    real odds = (1 - 2 * q) / (q * (tiny ? R(0x1p64) : 1));
    return F(th_times_sign)(F(th_shifted_log1p)(odds, tiny ? R(64) : 0), p - R(0.5));
}
