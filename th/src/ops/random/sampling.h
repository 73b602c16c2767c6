/* What each random stream supplies to ops/random/random.c. */
#pragma once

#include "ops/copy/kernels/convert.h"
#include "ops/copy/strided_copy.h"
#include "ops/random/random.h"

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
typedef void th_sampler(th_batch *batch, th_random_source *source, th_dtype dtype, long count);

th_sampler th_sample_torch7, th_sample_pytorch;

/* PyTorch's normals for a contiguous tensor of at least one block. `count` is full blocks. */
th_sampler th_sample_pytorch_blocks;

/* PyTorch's float uniforms from `low` up to `high`; any number of them. */
void th_draw_floats(float *values, THGenerator *rng, long count, float low, float high);

/* Fills `count` adjacent elements, from any distribution but TH_NORMAL. */
void th_random_fill(char *data, th_dtype dtype, long count, th_random_source *source);

/* How many values TH_ANY_INTEGER draws from: all that the type holds exactly and that are not
 * negative, but at most 2^`bits`. */
unsigned long th_integer_range(th_dtype dtype, int bits);

/* One value in Torch7's stream, from any distribution but the two of integers. */
double th_torch7_value(THGenerator *rng, th_distribution distribution, double a, double b);

static inline double th_cached_normal(const THGenerator *rng)
{
    return rng->normal_rho * sin(2 * M_PI * rng->normal_x);
}

/* Starts a Box-Muller pair from two uniforms: returns one normal and caches the other. */
static inline double th_start_normal_pair(THGenerator *rng, double x, double y,
                                          double log_1_minus_y)
{
    rng->normal_x = x;
    rng->normal_y = y;
    rng->normal_rho = sqrt(-2 * log_1_minus_y);
    rng->normal_is_valid = 1;
    return rng->normal_rho * cos(2 * M_PI * x);
}

static inline double th_finish_normal_pair(THGenerator *rng)
{
    rng->normal_is_valid = 0;
    return th_cached_normal(rng);
}

/* Takes the next `count` parameters. */
static inline void th_next_parameters(double *values, th_param_array *parameters, long count)
{
    TH_BEST(th_convert)(TH_Double, (char *)values, parameters->dtype, parameters->data, count,
                        NULL);
    parameters->data = (const char *)parameters->data + count * th_item_size(parameters->dtype);
}

/* Rounds values to what `dtype` can hold. `count` is at most a batch. */
static inline void th_round_to(th_dtype dtype, double *values, long count)
{
    char rounded[TH_BATCH * sizeof(th_element)];
    if (dtype == TH_Double)
        return;
    TH_BEST(th_convert)(dtype, rounded, TH_Double, (char *)values, count, NULL);
    TH_BEST(th_convert)(TH_Double, (char *)values, dtype, rounded, count, NULL);
}

/* Two draws as one number, as PyTorch joins them. */
static inline uint64_t th_draw64_of(const uint32_t *draws)
{
    return (uint64_t)draws[0] << 32 | draws[1];
}
