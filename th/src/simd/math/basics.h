/* Bit casts, polynomials and error-free transformations. */

TH_INLINE real F(th_fma)(real a, real b, real c)
{
    if (TH_REAL_BITS == 32 && !TH_HAS_FMA)
        return (double)a * b + c;
    return F(fma)(a, b, c);
}

TH_INLINE word F(th_bits)(real x)
{
    word bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

TH_INLINE real F(th_from_bits)(word bits)
{
    real x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* 2^n, for a normal result. Only the low bits of `n` count. */
TH_INLINE real F(th_pow2i)(word n)
{
    return F(th_from_bits)((n + BIAS) << FRACTION_BITS);
}

/* `x`, negated if `sign` has its sign bit. */
TH_INLINE real F(th_times_sign)(real x, real sign)
{
    return F(th_from_bits)(F(th_bits)(x) ^ (F(th_bits)(sign) & F(th_bits)(-0.0)));
}

/* Both keep a NaN in `x`. */
TH_INLINE real F(th_clamp_max)(real x, real limit)
{
    return limit < x ? limit : x;
}

TH_INLINE real F(th_clamp_min)(real x, real limit)
{
    return limit > x ? limit : x;
}

/* Horner's rule. A long polynomial's higher terms go in two chains, which halves the latency. */
TH_INLINE real F(th_polynomial)(real x, const real *terms, int count)
{
    int next = count - 2;
    real sum = terms[count - 1];
    if (count >= 8) {
        real square = x * x, other = terms[next--];
#pragma GCC unroll 16
        for (int pairs = (count - 4) / 2; pairs > 0; pairs--) {
            sum = FMA(sum, square, terms[next--]);
            other = FMA(other, square, terms[next--]);
        }
        sum = FMA(sum, x, other);
    }
#pragma GCC unroll 8
    for (; next >= 0; next--)
        sum = FMA(sum, x, terms[next]);
    return sum;
}

/* A double-word number: the unrounded sum of its two parts. */
typedef struct {
    real high, low;
} F(th_pair);

/* Exact, if `larger` is 0 or has the higher exponent. */
TH_INLINE F(th_pair) F(th_fast_two_sum)(real larger, real smaller)
{
    real sum = larger + smaller;
    return (F(th_pair)){sum, larger - sum + smaller};
}

TH_INLINE F(th_pair) F(th_two_product)(real a, real b)
{
    real product = a * b;
    return (F(th_pair)){product, FMA(a, b, -product)};
}

/* The power of 2 at or below a magnitude, or the nearest whose reciprocal is normal too. */
TH_INLINE real F(th_binade)(real size)
{
    const real least = BY_WIDTH(FLT_MIN, DBL_MIN);
    real power = F(th_from_bits)(F(th_bits)(size) & F(th_bits)(INFINITY));
    return F(th_clamp_max)(F(th_clamp_min)(power, least), 1 / least);
}

/* The reciprocal of such a power. */
TH_INLINE real F(th_over_binade)(real power)
{
    return F(th_from_bits)(2 * F(th_bits)(1) - F(th_bits)(power));
}

/* hypot, but that NaN wins over an infinity. */
TH_INLINE real F(th_length)(real x, real y)
{
    USE_LIBM_WITHOUT_FMA(hypot(x, y));
    real a = ABS(x), b = ABS(y), large = F(th_clamp_min)(a, b), small = F(th_clamp_max)(b, a);
    real unit = F(th_binade)(large), scale = F(th_over_binade)(unit);
    large *= scale, small *= scale;
    return F(sqrt)(FMA(large, large, small * small)) * unit;
}

TH_INLINE real F(th_hypot)(real x, real y)
{
    real length = F(th_length)(x, y);
    return ((ABS(x) == R(INFINITY)) | (ABS(y) == R(INFINITY))) ? R(INFINITY) : length;
}
