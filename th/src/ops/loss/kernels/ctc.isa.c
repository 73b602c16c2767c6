#include "ops/loss/kernels/ctc.h"

#include "simd/math.h"

void TH_OWN(th_ctc_transition)(double *restrict dst, const double *src, const double *skips,
                               long count)
{
    for (long s = 0; s < count; s++) {
        double stay = src[s], step = src[s - 1], skip = src[s - 2] + skips[s];
        /* The largest needs no exponential. Each choice keeps both values, so a NaN survives. */
        double high = stay < step ? step : stay, first = stay < step ? stay : step;
        double top = high < skip ? skip : high, second = high < skip ? high : skip;
        double shift = top == -INFINITY ? 0 : top;
        dst[s] = top + th_log(1 + th_exp(first - shift) + th_exp(second - shift));
    }
}

void TH_OWN(th_ctc_exponentiate)(double *values, long count)
{
    for (long i = 0; i < count; i++)
        values[i] = th_exp(values[i]);
}
