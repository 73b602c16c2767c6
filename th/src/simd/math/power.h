/* x^y. It magnifies the error of ln x, so floats work in doubles, and doubles in pairs of them. */

#if TH_REAL_BITS == 64
/* (2 atanh s - 2 s - 2 s^3 / 3) / s^5 in s^2; and as far as a float needs, 2 atanh(s) / (s ln 2)
 * in s^2, and (2^r - 1) / r within 1 / 2. */
static const double th_atanh_rest_terms[] = {
    0.4000000000000227,  0.28571428570091356, 0.2222222252143807, 0.1818178423045225,
    0.15386763807546605, 0.13256662931941302, 0.13197800986934133};
static const double th_short_log2_terms[] = {2.8853900817902027, 0.9617966732000789,
                                             0.5770836115690523, 0.4116711354553114,
                                             0.34075933813324644};
static const double th_short_exp2_terms[] = {0.693147202857122,     0.24022647913834635,
                                             0.05550332468344776,   0.009618437329932483,
                                             0.0013398875232023789, 0.00015353370033171048};

/* k ln 2 + 2 atanh s, where s = f / (2 + f). */
TH_INLINE th_pair th_long_log(double x)
{
    const double two_thirds = 2.0 / 3;
    const double two_thirds_low = 3.700743415417188e-17;
    th_factors factors = th_factor_any(x);
    double f = factors.f, inverse = 1 / (2 + f), s = f * inverse;
    double s_low = FMA(-s, f, FMA(-2, s, f)) * inverse;

    th_pair square = th_exact_product(s, s), cube = th_exact_product(square.high, s);
    th_pair cubic = th_exact_product(cube.high, two_thirds);
    double higher = POLYNOMIAL(square.high, th_atanh_rest_terms);
    double low = FMA(cube.high, FMA(higher, square.high, two_thirds_low), cubic.low);
    low = FMA(FMA(square.low, s, cube.low), two_thirds, low);
    low = FMA(s_low + s_low, FMA(square.high, square.high, square.high) + 1, low);

    th_pair whole = th_exact_product(factors.k, LN2);
    th_pair first = th_exact_sum(whole.high, s + s);
    th_pair second = th_exact_sum(first.high, cubic.high);
    low += FMA(factors.k, LN2_LOW, whole.low) + (first.low + second.low);
    return th_exact_sum(second.high, low);
}

/* Within half a unit before its last rounding, so that an exact result comes out exact. */
TH_INLINE double th_long_exp(th_pair x)
{
    double tame = th_tame_exponent(x.high);
    th_split split = th_split_by_ln2(tame);
    double coarse = FMA(split.minus_n, LN2, tame);
    double fine = FMA(split.minus_n, LN2_LOW, tame == x.high ? x.low : 0), r = coarse + fine;
    th_pair linear = th_exact_sum(1, coarse);
    double rest = FMA(POLYNOMIAL(r, th_exp_terms), r * r, linear.low + fine);
    return th_scale(linear.high + rest, split.n, x.high);
}

TH_INLINE double th_positive_pow(double x, double y)
{
    th_pair logarithm = th_long_log(x), exponent = th_exact_product(y, logarithm.high);
    exponent.low = FMA(y, logarithm.low, exponent.low);
    return th_long_exp(exponent);
}

TH_INLINE float th_positive_powf(float x, float y)
{
    th_factorsf factors = th_factor_anyf(x);
    double f = factors.f, s = f / (2 + f);
    double exponent = y * (POLYNOMIAL(s * s, th_short_log2_terms) * s + factors.k);
    double rounded = exponent + ROUNDER, r = exponent - (rounded - ROUNDER);
    double fraction = FMA(POLYNOMIAL(r, th_short_exp2_terms), r, 1);
    float result = th_from_bits(th_bits(fraction) + (th_bits(rounded) << FRACTION_BITS));
    float rough = y * (factors.k + factors.f); /* within a factor of 2 of the exponent */
    return fabsf(rough) < 400 ? result : rough > 0 ? INFINITY : 0;
}
#else
TH_INLINE float th_positive_powf(float x, float y);
#endif

/* The C library knows the results for zeros, infinities, NaN and vast exponents. */
TH_INLINE bool F(th_pow_is_hard)(real x, real y)
{
    return !((ABS(x) < R(INFINITY)) & (ABS(y) < ROUNDER / 4) & ((x != 0) | (y > 0)));
}

TH_INLINE real F(th_pow)(real x, real y)
{
    DEFER_IF_UNFUSED(pow(x, y));
    real size = F(th_positive_pow)(ABS(x), y);
    size = x == 0 ? 0 : size;

    real rounded = y + ROUNDER;
    word sign = F(th_bits)(x) & F(th_bits)(rounded) << (TH_REAL_BITS - 1);
    real whole_power = F(th_from_bits)(F(th_bits)(size) | sign);
    real other_power = x < 0 ? R(NAN) : size;
    return rounded - ROUNDER == y ? whole_power : other_power;
}
