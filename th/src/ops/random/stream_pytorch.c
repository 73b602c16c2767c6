/* PyTorch's CPU stream: 24 random bits for a float uniform, and 53 for a double. */
#include "core/element.h"
#include "ops/random/kernels/random.h"
#include "ops/random/mt19937.h"
#include "ops/random/sampling.h"

/* From here on, an integer takes two draws. */
enum { MIN_WIDE_RANGE = 1 << 28 };

static void draw_doubles(double *values, THGenerator *rng, long count, double low, double width)
{
    uint32_t draws[2 * TH_BATCH];
    th_draw_many(rng, draws, 2 * count);
    TH_BEST(th_uniform_doubles)(values, draws, count, low, width);
}

/* Each step ends where a generation does, so the next starts with full ones. */
void th_draw_floats(float *values, THGenerator *rng, long count, float low, float high)
{
    enum { WORDS = _MERSENNE_STATE_N, GENERATIONS = 8 };
    _Alignas(TH_CACHE_LINE) uint32_t draws[(GENERATIONS + 1) * WORDS];
    for (long done = 0, taken; done < count; done += taken) {
        taken = th_min(count - done, GENERATIONS * WORDS + (rng->left - 1u) % WORDS);
        th_draw_many(rng, draws, taken);
        TH_BEST(th_uniform_floats)(values + done, draws, taken, low, high);
    }
}

/* A value that rounds up to the upper bound becomes the lower one. */
static void sample_uniform(th_batch *batch, const th_random_source *source, th_dtype dtype,
                           long count)
{
    if (dtype == TH_Double) {
        double low = source->a, high = source->b;
        draw_doubles(batch->doubles, source->rng, count, low, high - low);
        if (low != 0 || high != 1)
            for (long i = 0; i < count; i++)
                batch->doubles[i] = batch->doubles[i] == high ? low : batch->doubles[i];
        return;
    }

    float low = source->a, high = source->b;
    batch->dtype = TH_Float;
    th_draw_floats(batch->floats, source->rng, count, low, high);
    if (dtype != TH_Float) {
        char rounded[TH_BATCH * sizeof(th_element)];
        TH_BEST(th_convert)(dtype, rounded, TH_Float, (char *)batch->floats, count, NULL);
        TH_BEST(th_convert)(TH_Float, (char *)batch->floats, dtype, rounded, count, NULL);
        th_convert_element(dtype, rounded, TH_Float, &high);
        high = th_load_float(dtype, rounded);
        for (long i = 0; i < count; i++)
            batch->floats[i] = batch->floats[i] == high ? low : batch->floats[i];
    }
}

/* Full pairs may come from a kernel. A normal that is cached never does, so that the
 * saved state is PyTorch's to the bit. */
static void sample_normals(double *values, const th_random_source *source, long count,
                           bool by_kernel)
{
    THGenerator *rng = source->rng;
    long first = rng->normal_is_valid != 0, pairs = (count - first) / 2, end = first + 2 * pairs;
    if (first)
        values[0] = th_finish_normal_pair(rng);
    draw_doubles(values + first, rng, 2 * pairs, 0, 1);
    if (by_kernel)
        TH_BEST(th_normal_pairs)(values + first, pairs);
    else
        for (double *pair = values + first; pair < values + end; pair += 2) {
            double radius = sqrt(-2 * log1p(-pair[1])), angle = 2 * M_PI * pair[0];
            pair[0] = radius * cos(angle);
            pair[1] = radius * sin(angle);
        }
    if (end < count) {
        double u[2];
        draw_doubles(u, rng, 2, 0, 1);
        values[end] = th_start_normal_pair(rng, u[0], u[1], log1p(-u[1]));
    }
    for (long i = 0; i < count; i++)
        values[i] = fma(values[i], source->b, source->a);
}

/* Only probabilities that are doubles are compared with 53 random bits. */
static void sample_bernoulli(double *values, th_random_source *source, long count)
{
    if (source->array_a.data && source->array_a.dtype != TH_Double) {
        float floats[TH_BATCH];
        th_draw_floats(floats, source->rng, count, 0, 1);
        TH_BEST(th_convert)(TH_Double, (char *)values, TH_Float, (char *)floats, count, NULL);
    } else {
        draw_doubles(values, source->rng, count, 0, 1);
    }
    double probabilities[TH_BATCH];
    if (source->array_a.data)
        th_next_parameters(probabilities, &source->array_a, count);
    TH_BEST(th_combine)(TH_COMBINE_LT, values, source->array_a.data ? probabilities : NULL,
                        source->a, count);
}

static void sample_integers(th_batch *batch, THGenerator *rng, long count, long low,
                            unsigned long range, bool wide)
{
    uint32_t draws[2 * TH_BATCH];
    batch->dtype = TH_Long;
    th_draw_many(rng, draws, wide ? 2 * count : count);
    if (!wide) {
        TH_BEST(th_bounded_integers)(batch->longs, draws, count, low, range);
    } else if (range == 0) {
        for (long i = 0; i < count; i++)
            batch->longs[i] = th_draw64_of(draws + 2 * i);
    } else {
        /* The reciprocal gives a quotient that is at most 1 short. */
        uint64_t reciprocal = UINT64_MAX / range;
        for (long i = 0; i < count; i++) {
            uint64_t draw = th_draw64_of(draws + 2 * i);
            uint64_t rest = draw - (uint64_t)((unsigned __int128)draw * reciprocal >> 64) * range;
            batch->longs[i] = low + (rest < range ? rest : rest - range);
        }
    }
}

void th_sample_pytorch(th_batch *batch, th_random_source *source, th_dtype dtype, long count)
{
    THGenerator *rng = source->rng;
    double *values = batch->doubles;
    batch->dtype = TH_Double;
    switch (source->distribution) {
    case TH_UNIFORM: sample_uniform(batch, source, dtype, count); break;
    case TH_BERNOULLI: sample_bernoulli(values, source, count); break;
    case TH_NORMAL: sample_normals(values, source, count, false); break;
    case TH_LOG_NORMAL:
        sample_normals(values, source, count, count >= TH_NORMAL_BLOCK);
        for (long i = 0; i < count; i++)
            values[i] = exp(values[i]);
        break;
    case TH_EXPONENTIAL:
        draw_doubles(values, rng, count, 0, 1);
        TH_BEST(th_exponentials)(values, count, source->a);
        break;
    case TH_CAUCHY:
        draw_doubles(values, rng, count, 0, 1);
        TH_BEST(th_cauchys)(values, count, source->a, source->b);
        break;
    case TH_GEOMETRIC:
        draw_doubles(values, rng, count, 0, 1);
        TH_BEST(th_geometrics)(values, count, log1p(-source->a));
        break;
    case TH_INTEGER:
        sample_integers(batch, rng, count, source->low, source->range,
                        source->range == 0 || source->range >= MIN_WIDE_RANGE);
        break;
    case TH_ANY_INTEGER:
        sample_integers(batch, rng, count, 0, th_integer_range(dtype, 63),
                        th_item_size(dtype) == 8);
        break;
    }
}

void th_sample_pytorch_blocks(th_batch *batch, th_random_source *source, th_dtype dtype, long count)
{
    if (dtype != TH_Double) {
        uint32_t draws[TH_BATCH];
        th_draw_many(source->rng, draws, count);
        TH_BEST(th_normal_blocks)(batch->floats, draws, count / TH_NORMAL_BLOCK, source->a,
                                  source->b);
        batch->dtype = TH_Float;
        return;
    }

    batch->dtype = TH_Double;
    draw_doubles(batch->doubles, source->rng, count, 0, 1);
    TH_BEST(th_double_normal_blocks)(batch->doubles, count / TH_NORMAL_BLOCK, source->a, source->b);
}
