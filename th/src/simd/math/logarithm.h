/* The functions whose range reduction is x = 2^k (1 + f), with 1 + f within a factor of sqrt 2
 * of 1. */

/* For floats, (ln(1 + f) - f) / f^2. For doubles, (2 atanh s - 2 s) / s^3 in s^2. */
#if TH_REAL_BITS == 32
static const float th_log_termsf[] = {-0.4999999, 0.33333948, -0.25001785, 0.19962157,
                                      -0.1657003, 0.14916763, -0.14309868, 0.087405376};
#else
static const double th_log_terms[] = {0.6666666666666735,  0.3999999999940985,  0.28571428743497723,
                                      0.22222198454642642, 0.18183570745144445, 0.15313879549576043,
                                      0.1479772876980986};
#endif

typedef struct {
    real k;
    real f;
    word biased_k;
} F(th_log_reduced);

/* For a normal number. `shift` is added to k. */
TH_INLINE F(th_log_reduced) F(th_log_reduce)(real x, real shift)
{
    word least = F(th_bits)(R(M_SQRT1_2)), moved = F(th_bits)(x) + (F(th_bits)(1) - least);
    word biased_k = moved >> FRACTION_BITS, fraction = moved & (((word)1 << FRACTION_BITS) - 1);
    /* AVX2 cannot convert 64-bit integers. */
    real k = F(th_from_bits)(biased_k | F(th_bits)(ROUNDER)) - (ROUNDER + BIAS - shift);
    return (F(th_log_reduced)){k, F(th_from_bits)(fraction + least) - 1, biased_k};
}

TH_INLINE F(th_log_reduced) F(th_log_reduce_any)(real x)
{
    bool subnormal = x < BY_WIDTH(FLT_MIN, DBL_MIN);
    return F(th_log_reduce)(x * (subnormal ? R(0x1p64) : 1), subnormal ? R(-64) : 0);
}

/* ln(1 + f) - f */
TH_INLINE real F(th_log_tail)(real f)
{
    if (TH_REAL_BITS == 32)
        return POLYNOMIAL(f, F(th_log_terms)) * (f * f);
    real s = f / (2 + f), square = s * s;
    return s * FMA(POLYNOMIAL(square, F(th_log_terms)), square, -f);
}

TH_INLINE real F(th_log_of)(F(th_log_reduced) x)
{
    return FMA(x.k, LN2, x.f + FMA(x.k, LN2_LOW, F(th_log_tail)(x.f)));
}

/* `result` if `x` is positive and finite, and otherwise what any logarithm of it is. */
TH_INLINE real F(th_log_special_cases)(real x, real result)
{
    result = x < R(INFINITY) ? result : x;
    result = x == 0 ? -R(INFINITY) : result;
    return x < 0 ? R(NAN) : result;
}

TH_INLINE real F(th_log2_of)(F(th_log_reduced) x)
{
    return x.k + FMA(x.f, R(M_LOG2E), F(th_log_tail)(x.f) * R(M_LOG2E));
}

/* Accurate enough that powers of 10 give integers. */
TH_INLINE real F(th_log10_of)(F(th_log_reduced) x)
{
    const real of_2 = R(0.3010299956639812), of_e = R(M_LOG10E);
    const real of_2_low = BY_WIDTH(-1.4320989e-08, -2.8037281277851704e-18);
    const real of_e_low = BY_WIDTH(-1.010305e-08, 1.098319650216765e-17);
    real rest = FMA(F(th_log_tail)(x.f), of_e, FMA(x.f, of_e_low, x.k * of_2_low));
    return FMA(x.k, of_2, FMA(x.f, of_e, rest));
}

/* The fast paths hold for a positive, normal number. */
TH_INLINE bool F(th_log_is_special)(real x)
{
    word least = F(th_bits)(BY_WIDTH(FLT_MIN, DBL_MIN));
    return F(th_bits)(x) - least >= F(th_bits)(INFINITY) - least;
}

#define DEFINE_LOGARITHM(name)                                                                     \
    TH_INLINE real F(th_##name)(real x)                                                            \
    {                                                                                              \
        USE_LIBM_WITHOUT_FMA(name(x));                                                             \
        return F(th_log_special_cases)(x, F(th_##name##_of)(F(th_log_reduce_any)(x)));             \
    }                                                                                              \
    TH_INLINE real F(th_fast_##name)(real x)                                                       \
    {                                                                                              \
        USE_LIBM_WITHOUT_FMA(name(x));                                                             \
        return F(th_##name##_of)(F(th_log_reduce)(x, 0));                                          \
    }
DEFINE_LOGARITHM(log)
DEFINE_LOGARITHM(log2)
DEFINE_LOGARITHM(log10)
#undef DEFINE_LOGARITHM

/* ln(1 + x) + shift ln 2. It takes f from x itself, since 1 + x has been rounded. */
TH_INLINE real F(th_shifted_log1p)(real x, real shift)
{
    F(th_log_reduced) reduced = F(th_log_reduce)(1 + x, shift);
    real scale = F(th_pow2i)(BIAS - reduced.biased_k);
    reduced.f = x < R(0x1p60) ? FMA(x, scale, scale - 1) : reduced.f;
    return F(th_log_special_cases)(1 + x, F(th_log_of)(reduced));
}

TH_INLINE real F(th_log1p)(real x)
{
    USE_LIBM_WITHOUT_FMA(log1p(x));
    return x == 0 ? x : F(th_shifted_log1p)(x, 0);
}

/* ln(1 + y), or ln 2x where x is so large that its square may have overflowed in y. */
TH_INLINE real F(th_log1p_or_log2x)(real x, real y)
{
    bool huge = x > R(0x1p60);
    return F(th_shifted_log1p)(huge ? x : y, huge ? R(1) : 0);
}

TH_INLINE real F(th_asinh)(real x)
{
    USE_LIBM_WITHOUT_FMA(asinh(x));
    real a = ABS(x), y = FMA(a, a / (1 + F(sqrt)(FMA(a, a, 1))), a);
    return F(th_times_sign)(F(th_log1p_or_log2x)(a, y), x);
}

TH_INLINE real F(th_acosh)(real x)
{
    USE_LIBM_WITHOUT_FMA(acosh(x));
    real over = x - 1,
         result = F(th_log1p_or_log2x)(x, over + F(sqrt)(FMA(over, over, over + over)));
    return x < 1 ? R(NAN) : result;
}

TH_INLINE real F(th_atanh)(real x)
{
    USE_LIBM_WITHOUT_FMA(atanh(x));
    real a = ABS(x), y = FMA((a + a) / (1 - a), a, a + a);
    return a > 1 ? R(NAN) : F(th_times_sign)(R(0.5) * F(th_shifted_log1p)(y, 0), x);
}
