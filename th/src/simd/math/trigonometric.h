/* The trigonometric functions and their inverses. */

/* In r^2: (sin r - r) / r^3 and (cos r - 1) / r^2 to just past pi / 4, (asin r - r) / r^3 to 1 / 2,
 * and (atan r - r) / r^3 to 1. */
#if TH_REAL_BITS == 32
static const float th_sin_termsf[] = {-0.16666654, 0.008332096, -0.00019505629};
static const float th_cos_termsf[] = {-0.5, 0.04166664, -0.001388713, 2.441208e-05};
static const float th_asin_termsf[] = {0.16666754, 0.07495253, 0.04547591, 0.024152815,
                                       0.042210512};
static const float th_atan_termsf[] = {-0.33333153, 0.19993769, -0.14211024, 0.10665892,
                                       -0.07551989, 0.04320933, -0.01636643, 0.0029203282};
#else
static const double th_sin_terms[] = {-0.16666666666666624,    0.008333333333320264,
                                      -0.00019841269827991352, 2.755731303746567e-06,
                                      -2.5050652711600375e-08, 1.589055121424657e-10};
static const double th_cos_terms[] = {-0.5,
                                      0.041666666666666574,
                                      -0.0013888888888869719,
                                      2.480158728672896e-05,
                                      -2.7557313557949475e-07,
                                      2.0875615561249154e-09,
                                      -1.1354089384861916e-11};
static const double th_asin_terms[] = {
    0.16666666666665383,  0.07500000000342932,  0.04464285682356002,   0.030381959328425336,
    0.022371753585266888, 0.017359770236874947, 0.01388460654828683,   0.012173229218641769,
    0.006511058734354746, 0.019573371218044613, -0.016293271821756213, 0.031958438975052336};
static const double th_atan_terms[] = {
    -0.3333333333333307,    0.1999999999995175,   -0.14285714282588163,  0.11111111007343502,
    -0.09090907007809573,   0.07692279888871868,  -0.06666404421838731,  0.05880529793909863,
    -0.05253526702132811,   0.047223480623719984, -0.04219242758556674,  0.03664314333172851,
    -0.02990572173913523,   0.02198704721191407,  -0.013902548984975002, 0.007197863654418185,
    -0.0028855972063015073, 0.000831554809723286, -0.000152210023286742, 1.3229881463150793e-05};
#endif

/* Its range reduction needs more digits of pi, so such an angle is left to libm. */
TH_INLINE bool F(th_angle_is_huge)(real x)
{
    return ABS(x) > BY_WIDTH(0x1p17, 0x1p40);
}

typedef struct {
    word quadrant; /* in its low bits */
    real sine, cosine;
} F(th_sincos);

/* The sine and cosine of `x` reduced by the nearest multiple of pi / 2 (Cody and Waite). If
 * `precise`, they allow for the rounding of the reduced argument too. */
TH_INLINE F(th_sincos) F(th_reduced_sincos)(real x, bool precise)
{
    const real half_pi_lowest = BY_WIDTH(-1.7151245e-15, -1.4973849048591698e-33);
    real rounded = FMA(x, R(M_2_PI), ROUNDER), minus_n = ROUNDER - rounded;
    real coarse = FMA(minus_n, HALF_PI, x);
    F(th_pair) fine = F(th_two_product)(minus_n, HALF_PI_LOW);
    F(th_pair) reduced = F(th_fast_two_sum)(coarse, fine.high);
    real low = FMA(minus_n, half_pi_lowest, reduced.low + fine.low);
    real r =
        precise ? reduced.high : FMA(minus_n, half_pi_lowest, FMA(minus_n, HALF_PI_LOW, coarse));

    real square = r * r, odd = POLYNOMIAL(square, F(th_sin_terms));
    real even = POLYNOMIAL(square, F(th_cos_terms));
    real sine =
        precise ? r + FMA(FMA(odd, r, R(-0.5) * low), square, low) : FMA(odd, square * r, r);
    real cosine = precise ? 1 + FMA(even, square, -sine * low) : FMA(even, square, 1);
    return (F(th_sincos)){F(th_bits)(rounded), sine, cosine};
}

/* sin(x + shift pi / 2) */
TH_INLINE real F(th_shifted_sin)(real x, word shift)
{
    F(th_sincos) reduced = F(th_reduced_sincos)(x, false);
    word quadrant = reduced.quadrant + shift;
    real sign = F(th_from_bits)(quadrant << (TH_REAL_BITS - 2));
    return F(th_times_sign)(quadrant & 1 ? reduced.cosine : reduced.sine, sign);
}

TH_INLINE real F(th_sin)(real x)
{
    USE_LIBM_WITHOUT_FMA(sin(x));
    return F(th_times_sign)(F(th_shifted_sin)(ABS(x), 0), x);
}

TH_INLINE real F(th_cos)(real x)
{
    USE_LIBM_WITHOUT_FMA(cos(x));
    return F(th_shifted_sin)(x, 1);
}

TH_INLINE real F(th_tan)(real x)
{
    USE_LIBM_WITHOUT_FMA(tan(x));
    F(th_sincos) reduced = F(th_reduced_sincos)(ABS(x), true);
    bool odd = reduced.quadrant & 1;
    return F(th_times_sign)(
        (odd ? -reduced.cosine : reduced.sine) / (odd ? reduced.sine : reduced.cosine), x);
}

/* asin a up to 1 / 2, and past that half of acos a. */
TH_INLINE real F(th_reduced_asin)(real a)
{
    bool steep = a > R(0.5);
    real square = steep ? FMA(a, -0.5, 0.5) : a * a, r = steep ? F(sqrt)(square) : a;
    return FMA(POLYNOMIAL(square, F(th_asin_terms)), square * r, r);
}

TH_INLINE real F(th_asin)(real x)
{
    USE_LIBM_WITHOUT_FMA(asin(x));
    real a = ABS(x), arc = F(th_reduced_asin)(a);
    return F(th_times_sign)(a > R(0.5) ? FMA(-2, arc, HALF_PI) + HALF_PI_LOW : arc, x);
}

TH_INLINE real F(th_acos)(real x)
{
    USE_LIBM_WITHOUT_FMA(acos(x));
    real arc = F(th_times_sign)(F(th_reduced_asin)(ABS(x)), x);
    real steep = FMA(2, arc, x < 0 ? 2 * HALF_PI : 0);
    return ABS(x) > R(0.5) ? steep : HALF_PI - (arc - HALF_PI_LOW);
}

/* atan of a slope up to 1, or if `steep` of its reciprocal. */
TH_INLINE real F(th_reduced_atan)(real slope, bool steep)
{
    real square = slope * slope;
    real arc = FMA(POLYNOMIAL(square, F(th_atan_terms)), square * slope, slope);
    return steep ? HALF_PI - arc : arc;
}

TH_INLINE real F(th_atan)(real x)
{
    USE_LIBM_WITHOUT_FMA(atan(x));
    real a = ABS(x);
    return F(th_times_sign)(F(th_reduced_atan)(a > 1 ? 1 / a : a, a > 1), x);
}

TH_INLINE real F(th_atan2)(real y, real x)
{
    USE_LIBM_WITHOUT_FMA(atan2(y, x));
    real rise = ABS(y), run = ABS(x);
    bool steep = rise > run;
    real slope = (steep ? run : rise) / (steep ? rise : run);
    real tied = rise == 0 ? 0 : R(1); /* two zeros or two infinities have no quotient */
    real arc = F(th_reduced_atan)(rise == run ? tied : slope, steep);
    return F(th_times_sign)(
        F(th_times_sign)(1, x) < 0 ? 2 * HALF_PI - (arc - 2 * HALF_PI_LOW) : arc, y);
}
