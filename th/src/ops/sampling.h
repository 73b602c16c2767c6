/* What each random stream supplies to ops/random.c. */
#pragma once

#include "ops/random.h"

enum { TH_BATCH = 512 };

typedef struct {
    th_dtype dtype; /* which member holds the values */
    union {
        _Alignas(TH_CACHE_LINE) float floats[TH_BATCH];
        double doubles[TH_BATCH];
        long longs[TH_BATCH];
    };
} th_batch;

/* Draws the next `count` values, at most a batch, for elements of type `dtype`. */
typedef void th_sampler(th_batch *batch, th_source *source, th_dtype dtype, long count);

th_sampler th_sample_torch7, th_sample_pytorch;

/* PyTorch's normals for a contiguous tensor of at least one block. `count` is whole blocks. */
th_sampler th_sample_pytorch_blocks;

/* One value in Torch7's stream, of any law but TH_INTEGER. */
double th_torch7_value(THGenerator *rng, th_law law, double a, double b);

static inline double th_spare_normal(const THGenerator *rng)
{
    return rng->normal_rho * sin(2 * M_PI * rng->normal_x);
}

/* Starts a Box-Muller pair from two uniforms: gives one normal and keeps the other. */
static inline double th_start_normal_pair(THGenerator *rng, double x, double y, double log_of_rest)
{
    rng->normal_x = x;
    rng->normal_y = y;
    rng->normal_rho = sqrt(-2 * log_of_rest);
    rng->normal_is_valid = 1;
    return rng->normal_rho * cos(2 * M_PI * x);
}

static inline double th_finish_normal_pair(THGenerator *rng)
{
    rng->normal_is_valid = 0;
    return th_spare_normal(rng);
}

static inline double th_next_parameter(const double **each, double common)
{
    return *each ? *(*each)++ : common;
}
