/* Powers of 2, and taking floats apart. */

/* 2^r within 1 / 2. */
#if TH_REAL_BITS == 32
static const float th_exp2_termsf[] = {1.0,         0.6931472,    0.24022645,   0.055503592,
                                       0.009618841, 0.0013391137, 0.00015238006};
#else
static const double th_exp2_terms[] = {1.0,
                                       0.6931471805599453,
                                       0.24022650695910133,
                                       0.05550410866482226,
                                       0.009618129107593498,
                                       0.001333355814638067,
                                       0.0001540353045776364,
                                       1.5252733805490327e-05,
                                       1.321543500187624e-06,
                                       1.0178086783711526e-07,
                                       7.073825909691154e-09,
                                       4.4499536946299633e-10};
#endif

/* Past this, 2^x is far out of range. */
#define EXPONENT_LIMIT BY_WIDTH(160, 1100)

TH_INLINE real F(th_clamp_size)(real x, real limit)
{
    return F(th_clamp_max)(F(th_clamp_min)(x, -limit), limit);
}

/* value 2^(x + shift), for a value near 1 and a whole shift. */
TH_INLINE real F(th_scaled_exp2)(real value, real x, real shift)
{
    x = F(th_clamp_size)(x, 4 * EXPONENT_LIMIT);
    real whole = x + ROUNDER - ROUNDER, r = x - whole;
    real n = F(th_clamp_size)(whole + shift, EXPONENT_LIMIT);
    value *= POLYNOMIAL(r, F(th_exp2_terms));
    return F(th_ldexp)(value, F(th_bits)(n + ROUNDER), (n + 2) * LN2);
}

TH_INLINE real F(th_exp2)(real x)
{
    return F(th_scaled_exp2)(1, x, 0);
}

/* Short of this, 2^x is normal and the fast paths hold. */
TH_INLINE bool F(th_exp2_is_special)(real x)
{
    return !(ABS(x) < BIAS - 2);
}

TH_INLINE real F(th_fast_exp2)(real x)
{
    real rounded = x + ROUNDER, fraction = POLYNOMIAL(x - (rounded - ROUNDER), F(th_exp2_terms));
    return F(th_from_bits)(F(th_bits)(fraction) + (F(th_bits)(rounded) << FRACTION_BITS));
}

/* For a whole y that is not special. */
TH_INLINE real F(th_fast_times_exp2)(real x, real y)
{
    return x * F(th_pow2i)(F(th_bits)(y + ROUNDER));
}

TH_INLINE bool F(th_has_exponent)(real x)
{
    return (x != 0) & (ABS(x) < R(INFINITY));
}

/* x 2^y, which for a whole y is rounded only if it is subnormal. */
TH_INLINE real F(th_times_exp2)(real x, real y)
{
    F(th_log_reduced) parts = F(th_log_reduce_any)(ABS(x));
    real result = F(th_times_sign)(F(th_scaled_exp2)(1 + parts.f, y, parts.k), x);
    return (F(th_has_exponent)(x) | (y != y)) ? result : x;
}

/* The two results of frexp. */
TH_INLINE real F(th_mantissa)(real x)
{
    real f = F(th_log_reduce_any)(ABS(x)).f;
    return F(th_has_exponent)(x) ? F(th_times_sign)((1 + f) * (f < 0 ? 1 : R(0.5)), x) : x;
}

TH_INLINE real F(th_exponent)(real x)
{
    F(th_log_reduced) parts = F(th_log_reduce_any)(ABS(x));
    return F(th_has_exponent)(x) ? parts.k + (parts.f < 0 ? 0 : R(1)) : 0;
}

TH_INLINE real F(th_nextafter)(real x, real to)
{
    real from = x == 0 ? F(copysign)(0, to) : x;
    word inward = F(th_bits)(F(th_times_sign)(to - from, from)) >> (TH_REAL_BITS - 1);
    real next = x == to ? to : F(th_from_bits)(F(th_bits)(from) + 1 - 2 * inward);
    return ((x != x) | (to != to)) ? x + to : next;
}

#undef EXPONENT_LIMIT
