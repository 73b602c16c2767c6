/* A sum in doubles, whose order is the same for every instruction set. */
#define LANES 16

TH_INLINE double F(scaled_sum)(const real *x, long count, double scale)
{
    /* Floats cannot overflow a double, so they are scaled once, at the end. */
    double lanes[LANES] = {0}, rest = 0, each = TH_REAL_BITS == 32 ? 1 : scale;
    long i = 0;
    for (; i + LANES <= count; i += LANES)
#pragma GCC unroll 4
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += x[i + lane] * each;
    for (; i < count; i++)
        rest += x[i] * each;
#pragma GCC unroll 4
    for (int half = LANES / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    return (lanes[0] + rest) * (TH_REAL_BITS == 32 ? scale : 1);
}
