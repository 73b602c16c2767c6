/* Complex products and quotients. C's own are library calls, which do not vectorise. */

/* GCC 12 fuses alternate sums and differences of products even where that is forbidden. Negating by
 * the bits leaves it only sums. */
TH_INLINE real _Complex F(th_cmul)(real _Complex a, real _Complex b)
{
    return TH_COMPLEX_OF(TH_RE(a) * TH_RE(b) + F(th_times_sign)(TH_IM(a), -1) * TH_IM(b),
                         TH_RE(a) * TH_IM(b) + TH_IM(a) * TH_RE(b));
}

TH_INLINE real F(th_larger_part)(real _Complex z)
{
    return F(th_clamp_min)(ABS(TH_RE(z)), ABS(TH_IM(z)));
}

/* A power of 2 that takes a number away from overflow and from the subnormals. */
TH_INLINE real F(th_scale_for_sums)(real _Complex z, bool inverse)
{
    const real up = BY_WIDTH(0x1p30, 0x1p60), size = F(th_larger_part)(z);
    real scale = size < BY_WIDTH(FLT_MIN, DBL_MIN) * up ? (inverse ? 1 / up : up) : 1;
    return size > BY_WIDTH(FLT_MAX, DBL_MAX) / 2 ? (inverse ? 2 : R(0.5)) : scale;
}

/* Smith's method. A divisor of 0 divides each part, as in NumPy. */
TH_INLINE real _Complex F(th_cdiv)(real _Complex a, real _Complex b)
{
    real a_scale = F(th_scale_for_sums)(a, false), b_scale = F(th_scale_for_sums)(b, false);
    real scale = F(th_scale_for_sums)(a, true) * b_scale;
    real x = TH_RE(a) * a_scale, y = TH_IM(a) * a_scale;
    real u = TH_RE(b) * b_scale, v = TH_IM(b) * b_scale;
    bool mostly_real = ABS(u) >= ABS(v);
    real large = mostly_real ? u : v, small = mostly_real ? v : u, ratio = small / large;
    real first = mostly_real ? x : y, second = mostly_real ? y : -x;
    real to_re = (mostly_real ? y : x) * ratio, to_im = (mostly_real ? -x : y) * ratio;
    bool zero = ABS(u) + ABS(v) == 0;
    real divisor = zero ? 0 : large + small * ratio;
    return TH_COMPLEX_OF((zero ? x : first + to_re) / divisor * scale,
                         (zero ? y : second + to_im) / divisor * scale);
}

TH_INLINE real F(th_cabs)(real _Complex z)
{
    return F(th_hypot)(TH_RE(z), TH_IM(z));
}

TH_INLINE real _Complex F(th_csgn)(real _Complex z)
{
    real scale = F(th_scale_for_sums)(z, false), x = TH_RE(z) * scale, y = TH_IM(z) * scale;
    real size = F(th_hypot)(x, y);
    return TH_COMPLEX_OF(size == 0 ? 0 : x / size, size == 0 ? 0 : y / size);
}

/* From the nearer end, so that weights of 0 and 1 give the ends exactly. Ends whose distance
 * overflows are halved first. */
TH_INLINE real _Complex F(th_clerp)(real _Complex start, real _Complex end, real _Complex weight)
{
    bool near = TH_RE(weight) < R(0.5), halves = F(th_larger_part)(end - start) == R(INFINITY);
    real scale = halves ? R(0.5) : 1, inverse = halves ? 2 : 1;
    start *= scale, end *= scale;
    real _Complex step = F(th_cmul)(weight - (near ? 0 : R(1)), end - start);
    return TH_COMPLEX_OF(((near ? TH_RE(start) : TH_RE(end)) + TH_RE(step)) * inverse,
                         ((near ? TH_IM(start) : TH_IM(end)) + TH_IM(step)) * inverse);
}
