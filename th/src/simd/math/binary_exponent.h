/* Powers of 2, and taking floats apart. */

/* Past this, no number times 2^x or e^x is in range. */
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
    value *= F(th_exp_near_0)(FMA(r, LN2, r * LN2_LOW));
    return F(th_ldexp)(value, F(th_bits)(n + ROUNDER), (n + 2) * LN2);
}

TH_INLINE real F(th_exp2)(real x)
{
    return F(th_scaled_exp2)(1, x, 0);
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
    return F(th_has_exponent)(x) | (y != y) ? result : x;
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
    return (x != x) | (to != to) ? x + to : next;
}

#undef EXPONENT_LIMIT
