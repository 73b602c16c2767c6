/* Sums of numbers that are held as their logarithms. */
#ifndef TH_LOG_ADD_H
#define TH_LOG_ADD_H

#include "THGeneral.h"

TH_API const double THLog2Pi;
TH_API const double THLogZero; /* -DBL_MAX */
TH_API const double THLogOne;

/* ln(e^a + e^b) and ln(e^a - e^b). A term more than 18.42 below the other is dropped. */
TH_API double THLogAdd(double log_a, double log_b);
TH_API double THLogSub(double log_a, double log_b);

/* e^-x, and 0 from 13 on. */
TH_API double THExpMinusApprox(const double x);

#endif
