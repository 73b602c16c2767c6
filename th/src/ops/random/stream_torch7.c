/* Torch7's stream: one 32-bit draw for each uniform, and all arithmetic in double. */
#include "core/element.h"
#include "ops/random/kernels/random.h"
#include "ops/random/mt19937.h"
#include "ops/random/sampling.h"

static double to_unit(uint32_t draw)
{
    return draw * 0x1p-32;
}

static double standard_normal(THGenerator *rng)
{
    if (rng->normal_is_valid)
        return th_finish_normal_pair(rng);
    double x = to_unit(th_draw(rng));
    double y = to_unit(th_draw(rng));
    return th_start_normal_pair(rng, x, y, log(1 - y));
}

/* The inverse CDF, for the distributions that take exactly one uniform per value. */
TH_INLINE double inverse_cdf(th_law law, double u, double a, double b)
{
    switch (law) {
    case TH_EXPONENTIAL: return -1 / a * log(1 - u);
    case TH_CAUCHY: return a + b * tan(M_PI * (u - 0.5));
    case TH_GEOMETRIC: return fmin(trunc(log(1 - u) / log(a)) + 1, INT_MAX);
    case TH_BERNOULLI: return u <= a;
    case TH_UNIFORM: return u * (b - a) + a;
    case TH_NORMAL:
    case TH_LOG_NORMAL:
    case TH_INTEGER:
    case TH_ANY_INTEGER: break;
    }
    return NAN;
}

double th_torch7_value(THGenerator *rng, th_law law, double a, double b)
{
    if (law != TH_NORMAL && law != TH_LOG_NORMAL)
        return inverse_cdf(law, to_unit(th_draw(rng)), a, b);
    double normal = standard_normal(rng) * b + a;
    return law == TH_NORMAL ? normal : exp(normal);
}

/* The largest value of `dtype` that compares below `bound` once that is rounded to `dtype` too. */
static double largest_below(double bound, th_dtype dtype)
{
    if (dtype == TH_Float)
        return nextafterf(bound, -INFINITY);
    th_element element;
    th_convert_element(dtype, &element, TH_Double, &bound);
    long size = th_item_size(dtype), bits = th_load_bits(size, &element);
    bool is_zero = th_load_float(dtype, &element) == 0;
    th_store_bits(size, &element,
                  is_zero ? (1L << (8 * size - 1)) + 1 : bits + (bits < 0 ? 1 : -1));
    return th_load_float(dtype, &element);
}

/* Conversion can round a uniform up to its bound, which must stay excluded. */
static void sample_uniform(double *values, const uint32_t *draws, const th_source *source,
                           th_dtype dtype, long count)
{
    double a = source->a, b = source->b, limit = INFINITY;
    if (dtype != TH_Double && a < b && (float)a <= largest_below(b, dtype))
        limit = largest_below(b, dtype);
    for (long i = 0; i < count; i++) {
        double value = inverse_cdf(TH_UNIFORM, to_unit(draws[i]), a, b);
        values[i] = value > limit ? limit : value;
    }
}

void th_sample_torch7(th_batch *batch, th_source *source, th_dtype dtype, long count)
{
    th_law law = source->law;
    double *values = batch->doubles;
    batch->dtype = law == TH_INTEGER || law == TH_ANY_INTEGER ? TH_Long : TH_Double;
    if (law == TH_NORMAL || law == TH_LOG_NORMAL) {
        for (long i = 0; i < count; i++)
            values[i] = th_torch7_value(source->rng, law, source->a, source->b);
        return;
    }

    uint32_t draws[TH_BATCH];
    th_draw_many(source->rng, draws, count);
    if (law == TH_INTEGER) {
        TH_BEST(th_bounded_integers)(batch->longs, draws, count, source->low, source->range);
    } else if (law == TH_ANY_INTEGER) {
        TH_BEST(th_bounded_integers)(batch->longs, draws, count, 0, th_integer_range(dtype, 32));
    } else if (law == TH_UNIFORM) {
        sample_uniform(values, draws, source, dtype, count);
    } else if (source->each_a.data) {
        th_next_parameters(values, &source->each_a, count);
        for (long i = 0; i < count; i++)
            values[i] = inverse_cdf(TH_BERNOULLI, to_unit(draws[i]), values[i], 0);
    } else {
        for (long i = 0; i < count; i++)
            values[i] = inverse_cdf(law, to_unit(draws[i]), source->a, source->b);
    }
}
