/* x^y as e^(y ln x). That magnifies the logarithm's error, so numbers are carried as pairs. */

/* (2 atanh s - 2 s - 2 s^3 / 3) / s^5, in s^2. */
#if TH_REAL_BITS == 32
static const float th_atanh_rest_termsf[] = {0.40000153, 0.28547087, 0.23419763};
#else
static const double th_atanh_rest_terms[] = {
    0.4000000000000227,  0.28571428570091356, 0.2222222252143807, 0.1818178423045225,
    0.15386763807546605, 0.13256662931941302, 0.13197800986934133};
#endif

/* k ln 2 + 2 atanh s, where s = f / (2 + f). */
TH_INLINE F(th_pair) F(th_long_log)(real x)
{
    const real two_thirds = R(2.0 / 3);
    const real two_thirds_low = BY_WIDTH(-1.9868216e-08, 3.700743415417188e-17);
    F(th_factors) factors = F(th_factor_any)(x);
    real f = factors.f, inverse = 1 / (2 + f), s = f * inverse;
    real s_low = FMA(-s, f, FMA(-2, s, f)) * inverse;

    F(th_pair) square = F(th_exact_product)(s, s), cube = F(th_exact_product)(square.high, s);
    F(th_pair) cubic = F(th_exact_product)(cube.high, two_thirds);
    real higher = POLYNOMIAL(square.high, F(th_atanh_rest_terms));
    real low = FMA(cube.high, FMA(higher, square.high, two_thirds_low), cubic.low);
    low = FMA(FMA(square.low, s, cube.low), two_thirds, low);
    low = FMA(s_low + s_low, FMA(square.high, square.high, square.high) + 1, low);

    F(th_pair) whole = F(th_exact_product)(factors.k, LN2);
    F(th_pair) first = F(th_exact_sum)(whole.high, s + s);
    F(th_pair) second = F(th_exact_sum)(first.high, cubic.high);
    low += FMA(factors.k, LN2_LOW, whole.low) + (first.low + second.low);
    return F(th_exact_sum)(second.high, low);
}

/* Within half a unit before its last rounding, so that an exact result comes out exact. */
TH_INLINE real F(th_long_exp)(F(th_pair) x)
{
    real tame = F(th_tame_exponent)(x.high);
    F(th_split) split = F(th_split_by_ln2)(tame);
    real coarse = FMA(split.minus_n, LN2, tame);
    real fine = FMA(split.minus_n, LN2_LOW, tame == x.high ? x.low : 0), r = coarse + fine;
    F(th_pair) linear = F(th_exact_sum)(1, coarse);
    real rest = FMA(POLYNOMIAL(r, F(th_exp_terms)), r * r, linear.low + fine);
    return F(th_scale)(linear.high + rest, split.n, x.high);
}

/* The C library knows the results for zeros, infinities, NaN and vast exponents. */
TH_INLINE bool F(th_pow_is_hard)(real x, real y)
{
    return !((ABS(x) < R(INFINITY)) & (ABS(y) < ROUNDER / 4) & ((x != 0) | (y > 0)));
}

TH_INLINE real F(th_pow)(real x, real y)
{
    DEFER_IF_UNFUSED(pow(x, y));
    F(th_pair) logarithm = F(th_long_log)(ABS(x));
    F(th_pair) exponent = F(th_exact_product)(y, logarithm.high);
    exponent.low = FMA(y, logarithm.low, exponent.low);
    real size = x == 0 ? 0 : F(th_long_exp)(exponent);

    real rounded = y + ROUNDER;
    word sign = F(th_bits)(x) & F(th_bits)(rounded) << (TH_REAL_BITS - 1);
    real whole_power = F(th_from_bits)(F(th_bits)(size) | sign);
    real other_power = x < 0 ? R(NAN) : size;
    return rounded - ROUNDER == y ? whole_power : other_power;
}
