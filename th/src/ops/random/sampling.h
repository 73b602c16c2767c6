/* What each random stream supplies to ops/random/random.c. */
#pragma once

#include "ops/copy/kernels/convert.h"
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
typedef void th_sampler(th_batch *batch, th_source *source, th_dtype dtype, long count);

th_sampler th_sample_torch7, th_sample_pytorch;

/* PyTorch's normals for a contiguous tensor of at least one block. `count` is whole blocks. */
th_sampler th_sample_pytorch_blocks;

/* PyTorch's float uniforms from 0 to 1, any number of them. */
void th_unit_floats_pytorch(float *values, THGenerator *rng, long count);

/* Fills `count` adjacent elements, by any law but TH_NORMAL. */
void th_fill_run(char *data, th_dtype dtype, long count, th_source *source);

/* How many values TH_ANY_INTEGER draws from: all that the type holds exactly and that are not
 * negative, but at most 2^`bits`. */
unsigned long th_integer_range(th_dtype dtype, int bits);

/* One value in Torch7's stream, of any law but the two of integers. */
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

/* Takes the next `count` parameters. */
static inline void th_next_parameters(double *values, th_each *each, long count)
{
    TH_BEST(th_convert)(TH_Double, (char *)values, each->dtype, each->data, count, NULL);
    each->data = (const char *)each->data + count * th_item_size(each->dtype);
}

/* Rounds values to what `dtype` can hold. `count` is at most a batch. */
static inline void th_round_to(th_dtype dtype, double *values, long count)
{
    char narrow[TH_BATCH * sizeof(float)];
    if (dtype == TH_Double)
        return;
    TH_BEST(th_convert)(dtype, narrow, TH_Double, (char *)values, count, NULL);
    TH_BEST(th_convert)(TH_Double, (char *)values, dtype, narrow, count, NULL);
}

/* Two draws as one number, as PyTorch joins them. */
static inline uint64_t th_wide_draw(const uint32_t *draws)
{
    return (uint64_t)draws[0] << 32 | draws[1];
}
