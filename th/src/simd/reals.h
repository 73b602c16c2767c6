/* Single elements of aligned arrays of Float or Double. */
#pragma once

#include "core/dtype.h"

static inline double th_get_real(th_dtype dtype, const char *data, long i)
{
    return dtype == TH_Float ? ((const float *)data)[i] : ((const double *)data)[i];
}

static inline void th_set_real(th_dtype dtype, char *data, long i, double value)
{
    if (dtype == TH_Float)
        ((float *)data)[i] = value;
    else
        ((double *)data)[i] = value;
}
