/* Quicker forms of exp and log1p, for the ranges that softplus and its relatives need. */

/* e^-|x|. The factor of 2^64 keeps it normal until the last product. */
TH_INLINE real F(th_decay)(real x)
{
    USE_LIBM_WITHOUT_FMA(exp(-ABS(x)));
    F(th_exp_reduced) reduced = F(th_exp_reduce)(F(th_clamp_min)(-ABS(x), BY_WIDTH(-105, -746)));
    return F(th_exp_near_0)(reduced.r) * F(th_pow2i)(reduced.n + 64) * R(0x1p-64);
}

/* ln(1 + e^-|x|), which is how far softplus is above max(x, 0). */
TH_INLINE real F(th_softplus_excess)(real x)
{
    USE_LIBM_WITHOUT_FMA(log1p(exp(-ABS(x))));
    real decay = F(th_decay)(x);
    bool halves = decay > R(M_SQRT2 - 1);
    real f = halves ? FMA(decay, 0.5, -0.5) : decay;
    return (halves ? LN2 : 0) + (f + F(th_log_tail)(f));
}
