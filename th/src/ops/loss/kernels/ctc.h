/* The steps of the CTC recursion that take exponentials. */
#pragma once

#include "simd/dispatch.h"

/* dst[s] is the log-sum-exp of src[s], src[s - 1] and src[s - 2] + skips[s]. */
TH_KERNEL(void, th_ctc_transition, double *dst, const double *src, const double *skips, long count);

TH_KERNEL(void, th_ctc_exponentiate, double *values, long count);
