/* x^y. It magnifies the error of ln x, so floats work in doubles, and doubles in pairs of them. */

#if TH_REAL_BITS == 64
/* (2 atanh s - 2 s - 2 s^3 / 3) / s^5 in s^2; and as far as a float needs, 2 atanh(s) / (s ln 2)
 * in s^2, and (2^r - 1) / r within 1 / 2. */
static const double th_atanh_tail_terms[] = {
    0.4000000000000227,  0.28571428570091356, 0.2222222252143807, 0.1818178423045225,
    0.15386763807546605, 0.13256662931941302, 0.13197800986934133};
static const double th_powf_log2_terms[] = {2.8853900817902027, 0.9617966732000789,
                                            0.5770836115690523, 0.4116711354553114,
                                            0.34075933813324644};
static const double th_powf_exp2_terms[] = {0.693147202857122,     0.24022647913834635,
                                            0.05550332468344776,   0.009618437329932483,
                                            0.0013398875232023789, 0.00015353370033171048};

/* k ln 2 + 2 atanh s, where s = f / (2 + f). */
TH_INLINE th_pair th_extended_log(double x)
{
    const double two_thirds = 2.0 / 3;
    const double two_thirds_low = 3.700743415417188e-17;
    th_log_reduced reduced = th_log_reduce_any(x);
    double f = reduced.f, inverse = 1 / (2 + f), s = f * inverse;
    double s_low = FMA(-s, f, FMA(-2, s, f)) * inverse;

    th_pair square = th_two_product(s, s), cube = th_two_product(square.high, s);
    th_pair cubic = th_two_product(cube.high, two_thirds);
    double higher = POLYNOMIAL(square.high, th_atanh_tail_terms);
    double low = FMA(cube.high, FMA(higher, square.high, two_thirds_low), cubic.low);
    low = FMA(FMA(square.low, s, cube.low), two_thirds, low);
    low = FMA(s_low + s_low, FMA(square.high, square.high, square.high) + 1, low);

    th_pair k_ln2 = th_two_product(reduced.k, LN2);
    th_pair first = th_fast_two_sum(k_ln2.high, s + s);
    th_pair second = th_fast_two_sum(first.high, cubic.high);
    low += FMA(reduced.k, LN2_LOW, k_ln2.low) + (first.low + second.low);
    return th_fast_two_sum(second.high, low);
}

/* Within half an ulp before its last rounding, so that an exact result comes out exact. */
TH_INLINE double th_extended_exp(th_pair x)
{
    double clamped = th_clamp_exponent(x.high);
    th_exp_reduced reduced = th_exp_reduce(clamped);
    double coarse = FMA(reduced.minus_n, LN2, clamped);
    double fine = FMA(reduced.minus_n, LN2_LOW, clamped == x.high ? x.low : 0), r = coarse + fine;
    th_pair linear = th_fast_two_sum(1, coarse);
    double rest = FMA(POLYNOMIAL(r, th_exp_terms), r * r, linear.low + fine);
    return th_ldexp(linear.high + rest, reduced.n, x.high);
}

TH_INLINE double th_positive_pow(double x, double y)
{
    th_pair logarithm = th_extended_log(x), exponent = th_two_product(y, logarithm.high);
    exponent.low = FMA(y, logarithm.low, exponent.low);
    return th_extended_exp(exponent);
}

TH_INLINE float th_positive_powf(float x, float y)
{
    th_log_reducedf reduced = th_log_reduce_anyf(x);
    double f = reduced.f, s = f / (2 + f);
    double exponent = y * (POLYNOMIAL(s * s, th_powf_log2_terms) * s + reduced.k);
    double rounded = exponent + ROUNDER, r = exponent - (rounded - ROUNDER);
    double fraction = FMA(POLYNOMIAL(r, th_powf_exp2_terms), r, 1);
    float result = th_from_bits(th_bits(fraction) + (th_bits(rounded) << FRACTION_BITS));
    float rough = y * (reduced.k + reduced.f); /* within a factor of 2 of the exponent */
    return fabsf(rough) < 400 ? result : rough > 0 ? INFINITY : 0;
}
#else
TH_INLINE float th_positive_powf(float x, float y);
#endif

/* Zeros, infinities, NaN and huge exponents are left to libm. */
TH_INLINE bool F(th_pow_is_special)(real x, real y)
{
    return !((ABS(x) < R(INFINITY)) & (ABS(y) < ROUNDER / 4) & ((x != 0) | (y > 0)));
}

TH_INLINE real F(th_pow)(real x, real y)
{
    USE_LIBM_WITHOUT_FMA(pow(x, y));
    real magnitude = F(th_positive_pow)(ABS(x), y);
    magnitude = x == 0 ? 0 : magnitude;

    real rounded = y + ROUNDER;
    word sign = F(th_bits)(x) & F(th_bits)(rounded) << (TH_REAL_BITS - 1);
    real integer_power = F(th_from_bits)(F(th_bits)(magnitude) | sign);
    real other_power = x < 0 ? R(NAN) : magnitude;
    return rounded - ROUNDER == y ? integer_power : other_power;
}
