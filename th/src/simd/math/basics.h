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

/* A power of 2 that takes a magnitude to where its square is normal and finite. */
TH_INLINE real F(th_scale_for_squares)(real size, bool inverse)
{
    const real up = BY_WIDTH(0x1p90, 0x1p600), limit = BY_WIDTH(0x1p40, 0x1p400);
    return size > limit ? (inverse ? up : 1 / up) : size < 1 / limit ? (inverse ? 1 / up : up) : 1;
}

TH_INLINE real F(th_hypot)(real x, real y)
{
    USE_LIBM_WITHOUT_FMA(hypot(x, y));
    real a = ABS(x), b = ABS(y), size = a > b ? a : b, scale = F(th_scale_for_squares)(size, false);
    real large = size * scale, small = (a > b ? b : a) * scale;
    real result = F(sqrt)(FMA(large, large, small * small)) * F(th_scale_for_squares)(size, true);
    return (a == R(INFINITY)) | (b == R(INFINITY)) ? R(INFINITY) : result;
}
