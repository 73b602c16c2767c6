/* The elementary functions of complex numbers, by fast paths that leave the extremes to libm. */

TH_INLINE bool F(th_cexp_is_special)(real _Complex z)
{
    return F(th_exp_is_special)(TH_RE(z)) | !(ABS(TH_IM(z)) < BY_WIDTH(0x1p17, 0x1p40));
}

/* even cos(angle) + i odd sin(angle) */
TH_INLINE real _Complex F(th_scaled_cis)(real even, real odd, real angle)
{
    return TH_COMPLEX_OF(even * F(th_cos)(ABS(angle)), odd * F(th_sin)(angle));
}

TH_INLINE real _Complex F(th_cexp)(real _Complex z)
{
    real size = F(th_fast_exp)(TH_RE(z));
    return F(th_scaled_cis)(size, size, TH_IM(z));
}

TH_INLINE real _Complex F(th_cexp2)(real _Complex z)
{
    real size = F(th_fast_exp2)(TH_RE(z));
    return F(th_scaled_cis)(size, size, TH_IM(z) * LN2);
}

TH_INLINE real _Complex F(th_cexpm1)(real _Complex z)
{
    real size = F(th_fast_exp)(TH_RE(z)), half = F(th_sin)(TH_IM(z) / 2);
    real _Complex product = F(th_scaled_cis)(F(th_expm1)(TH_RE(z)), size, TH_IM(z));
    return TH_COMPLEX_OF(FMA(-2 * half, half, TH_RE(product)), TH_IM(product));
}

TH_INLINE real _Complex F(th_csigmoid)(real _Complex z)
{
    return F(th_cdiv)(1, 1 + F(th_cexp)(-z));
}

TH_INLINE real _Complex F(th_csinh)(real _Complex z)
{
    return F(th_scaled_cis)(F(th_sinh)(TH_RE(z)), F(th_cosh)(TH_RE(z)), TH_IM(z));
}

TH_INLINE real _Complex F(th_ccosh)(real _Complex z)
{
    return F(th_scaled_cis)(F(th_cosh)(TH_RE(z)), F(th_sinh)(TH_RE(z)), TH_IM(z));
}

/* Its denominator is a sum of squares, so nothing cancels near the poles. */
TH_INLINE real _Complex F(th_ctanh)(real _Complex z)
{
    real odd = F(th_sinh)(TH_RE(z)), even = F(th_cosh)(TH_RE(z));
    real _Complex unit = F(th_scaled_cis)(1, 1, TH_IM(z));
    real divisor = FMA(odd, odd, TH_RE(unit) * TH_RE(unit));
    return TH_COMPLEX_OF(odd * even / divisor, TH_RE(unit) * TH_IM(unit) / divisor);
}

/* Whether its squared size, or the rounding error of that, is out of range. */
TH_INLINE bool F(th_clog_is_special)(real _Complex z)
{
    const real limit = BY_WIDTH(0x1p40, 0x1p400), size = ABS(TH_RE(z)) + ABS(TH_IM(z));
    return !((size < limit) & ((size > 1 / limit) | (size == 0)));
}

/* The squared size is kept as a pair, since near 1 its logarithm is all in the last digits. */
TH_INLINE real _Complex F(th_clog)(real _Complex z)
{
    real x = ABS(TH_RE(z)), y = ABS(TH_IM(z));
    real large = F(th_clamp_min)(x, y), small = F(th_clamp_max)(x, y);
    F(th_pair) first = F(th_two_product)(large, large), second = F(th_two_product)(small, small);
    F(th_pair) sum = F(th_fast_two_sum)(first.high, second.high);
    real twice = F(th_fast_log)(sum.high) + (sum.low + first.low + second.low) / sum.high;
    return TH_COMPLEX_OF(large == 0 ? -R(INFINITY) : twice / 2, F(th_atan2)(TH_IM(z), TH_RE(z)));
}

/* The logarithm of 1 + z as it was rounded, and a step along its slope for what that lost. */
TH_INLINE real _Complex F(th_clog1p)(real _Complex z)
{
    real x = 1 + TH_RE(z), y = TH_IM(z);
    real step = (TH_RE(z) - (x - 1)) / F(th_clamp_min)(x * x + y * y, BY_WIDTH(FLT_MIN, DBL_MIN));
    real _Complex rounded = F(th_clog)(TH_COMPLEX_OF(x, y));
    return TH_COMPLEX_OF(FMA(step, x, TH_RE(rounded)),
                         F(copysign)(FMA(-step, y, TH_IM(rounded)), y));
}

/* It has the special cases of the logarithm. */
TH_INLINE real _Complex F(th_csqrt)(real _Complex z)
{
    real x = TH_RE(z), y = TH_IM(z);
    real large = F(sqrt)((ABS(x) + F(sqrt)(FMA(x, x, y * y))) / 2);
    real small = ABS(y) / F(th_clamp_min)(2 * large, BY_WIDTH(FLT_MIN, DBL_MIN));
    return TH_COMPLEX_OF(x < 0 ? small : large, F(copysign)(x < 0 ? large : small, y));
}
