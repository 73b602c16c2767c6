/* THLogAdd.h. */
#include <TH/THLogAdd.h>

#include "base/raise.h"

/* A term whose logarithm is this far below the other's is dropped. */
static const double NEGLIGIBLE = -18.42;

const double THLog2Pi = 1.8378770664093455;
const double THLogZero = -DBL_MAX;
const double THLogOne = 0;

double THLogAdd(double log_a, double log_b)
{
    double larger = log_a < log_b ? log_b : log_a, smaller = log_a < log_b ? log_a : log_b;
    double gap = smaller == larger ? 0 : smaller - larger; /* infinities may be equal */
    return gap < NEGLIGIBLE ? larger : larger + log1p(exp(gap));
}

double THLogSub(double log_a, double log_b)
{
    if (log_a < log_b) {
        th_raise_if(th_fail(TH_EVALUE, "cannot subtract e^%g from the smaller e^%g", log_b, log_a));
        return 0;
    }
    if (log_a == log_b)
        return THLogZero;
    return log_b - log_a < NEGLIGIBLE ? log_a : log_a + log(-expm1(log_b - log_a));
}

double THExpMinusApprox(const double x)
{
    return x < 13 ? exp(-x) : 0;
}
