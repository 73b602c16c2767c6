/* The functions whose range reduction is x = n ln 2 + r, with |r| at most half of ln 2. */

/* (e^r - 1 - r) / r^2; and in r^2, (sinh r - r) / r^3 and (cosh r - 1) / r^2. */
#if TH_REAL_BITS == 32
static const float th_exp_termsf[] = {0.49999997, 0.16666546, 0.041667435, 0.008366272,
                                      0.0013870696};
static const float th_sinh_termsf[] = {0.16666542, 0.008366697};
static const float th_cosh_termsf[] = {0.5, 0.04166646, 0.0013935438};
#else
static const double th_exp_terms[] = {
    0.5000000000000006,    0.16666666666666635,    0.041666666666575466,   0.00833333333336727,
    0.001388888893172275,  0.00019841269757638457, 2.4801505179801927e-05, 2.755737881051772e-06,
    2.762606522210203e-07, 2.5061578668788778e-08};
static const double th_sinh_terms[] = {0.16666666666666677, 0.008333333333321421,
                                       0.0001984126988665719, 2.755724367211081e-06,
                                       2.5109225758020127e-08};
static const double th_cosh_terms[] = {0.5000000000000013, 0.04166666666651106,
                                       0.001388888894808239, 2.4801488889680145e-05,
                                       2.7631642928818914e-07};
#endif

/* Past these, e^x is 0 or infinite. */
#define MIN_EXPONENT BY_WIDTH(-104, -746)
#define MAX_EXPONENT BY_WIDTH(89.5, 710.5)

typedef struct {
    word n; /* in its low bits */
    real minus_n;
    real r;
} F(th_exp_reduced);

TH_INLINE F(th_exp_reduced) F(th_exp_reduce)(real x)
{
    real rounded = FMA(x, R(M_LOG2E), ROUNDER), minus_n = ROUNDER - rounded;
    return (F(th_exp_reduced)){F(th_bits)(rounded), minus_n,
                               FMA(minus_n, LN2_LOW, FMA(minus_n, LN2, x))};
}

/* value 2^n, in two steps because 2^n may be out of range. It is 0 where `x`, the exponent of e
 * that it stands for, is too low: saying so spares some processors a slow underflow. */
TH_INLINE real F(th_ldexp)(real value, word n, real x)
{
    word half = n >> 1;
    return value * F(th_pow2i)(half) * (x < MIN_EXPONENT ? 0 : F(th_pow2i)(n - half));
}

TH_INLINE real F(th_clamp_exponent)(real x)
{
    return F(th_clamp_max)(F(th_clamp_min)(x, MIN_EXPONENT), MAX_EXPONENT);
}

TH_INLINE real F(th_exp_near_0)(real r)
{
    return FMA(FMA(POLYNOMIAL(r, F(th_exp_terms)), r, 1), r, 1);
}

TH_INLINE real F(th_exp)(real x)
{
    USE_LIBM_WITHOUT_FMA(exp(x));
    F(th_exp_reduced) reduced = F(th_exp_reduce)(F(th_clamp_exponent)(x));
    return F(th_ldexp)(F(th_exp_near_0)(reduced.r), reduced.n, x);
}

/* Short of this, e^x is normal and the fast paths below hold. */
TH_INLINE bool F(th_exp_is_special)(real x)
{
    return !(ABS(x) < BY_WIDTH(86, 707));
}

TH_INLINE real F(th_fast_exp)(real x)
{
    USE_LIBM_WITHOUT_FMA(exp(x));
    F(th_exp_reduced) reduced = F(th_exp_reduce)(x);
    return F(th_from_bits)(F(th_bits)(F(th_exp_near_0)(reduced.r)) + (reduced.n << FRACTION_BITS));
}

TH_INLINE real F(th_fast_sigmoid)(real x)
{
    return 1 / (1 + F(th_fast_exp)(-x));
}

/* (e^x - 1) 2^-shift, where that power of 2 and e^x 2^-shift are normal. */
TH_INLINE real F(th_shifted_expm1)(real x, word shift)
{
    F(th_exp_reduced) reduced = F(th_exp_reduce)(x);
    real r = reduced.r, scale = F(th_pow2i)(reduced.n - shift);
    return FMA(scale, FMA(POLYNOMIAL(r, F(th_exp_terms)), r * r, r), scale - F(th_pow2i)(-shift));
}

TH_INLINE real F(th_expm1)(real x)
{
    USE_LIBM_WITHOUT_FMA(expm1(x));
    real result =
        4 * F(th_shifted_expm1)(F(th_clamp_max)(F(th_clamp_min)(x, -40), MAX_EXPONENT), 2);
    return ABS(x) < R(0x1p-60) ? x : result;
}

TH_INLINE real F(th_tanh)(real x)
{
    USE_LIBM_WITHOUT_FMA(tanh(x));
    real a = F(th_clamp_max)(ABS(x), 20), expm1_2a = F(th_shifted_expm1)(a + a, 0);
    return F(th_times_sign)(expm1_2a / (expm1_2a + 2), x);
}

TH_INLINE real F(th_sigmoid)(real x)
{
    real small = F(th_exp)(-ABS(x));
    return (x < 0 ? small : 1) / (1 + small);
}

/* sinh |x| or cosh |x|, by the formula for a sum. It works in halves, which cannot overflow. */
TH_INLINE real F(th_hyperbolic)(real x, bool sine)
{
    real a = F(th_clamp_max)(ABS(x), MAX_EXPONENT);
    F(th_exp_reduced) reduced = F(th_exp_reduce)(a);
    real r = reduced.r, square = r * r;
    real odd = FMA(POLYNOMIAL(square, F(th_sinh_terms)), square * r, r);
    real even = POLYNOMIAL(square, F(th_cosh_terms)) * square;
    real up = F(th_pow2i)(reduced.n - 2), down = a < 40 ? F(th_pow2i)(-reduced.n - 2) : 0;
    real same = sine ? up - down : up + down, other = sine ? up + down : up - down;
    return 2 * (same + FMA(other, odd, same * even));
}

TH_INLINE real F(th_sinh)(real x)
{
    USE_LIBM_WITHOUT_FMA(sinh(x));
    return ABS(x) < R(0x1p-60) ? x : F(th_times_sign)(F(th_hyperbolic)(x, true), x);
}

TH_INLINE real F(th_cosh)(real x)
{
    USE_LIBM_WITHOUT_FMA(cosh(x));
    return F(th_hyperbolic)(x, false);
}

#undef MIN_EXPONENT
#undef MAX_EXPONENT
