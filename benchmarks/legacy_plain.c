#include "legacy_timing.h"

void plain_cadd(float *z, const float *x, const float *y, float k, long count)
{
    for (long i = 0; i < count; i++)
        z[i] = x[i] + k * y[i];
}
