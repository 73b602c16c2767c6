/* What the parts of the C benchmark share. */
#pragma once

#include <math.h>
#include <time.h>

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

#define TIME(best, calls, ...)                                                                     \
    do {                                                                                           \
        __VA_ARGS__; /* wakes the threads */                                                       \
        double start = now();                                                                      \
        for (int call = 0; call < calls; call++)                                                   \
            __VA_ARGS__;                                                                           \
        best = fmin(best, (now() - start) / calls);                                                \
    } while (0)

void time_tiny_calls(void);

/* z = x + k * y, built with -O1 on its own. Its time for 12 floats is the unit. */
void plain_cadd(float *z, const float *x, const float *y, float k, long count);
