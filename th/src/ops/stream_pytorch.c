/* PyTorch's CPU stream: 24 random bits for a float uniform, and 53 for a double. */
#include "core/element.h"
#include "kernels/convert.h"
#include "kernels/random.h"
#include "ops/mersenne.h"
#include "ops/sampling.h"

static void draw_doubles(double *values, THGenerator *rng, long count, double low, double width)
{
    uint32_t draws[2 * TH_BATCH];
    th_draw_many(rng, draws, 2 * count);
    TH_BEST(th_uniform_doubles)(values, draws, count, low, width);
}

static void draw_floats(float *values, THGenerator *rng, long count, float low, float width)
{
    uint32_t draws[TH_BATCH];
    th_draw_many(rng, draws, count);
    TH_BEST(th_uniform_floats)(values, draws, count, low, width);
}

/* A value that rounds up to the upper bound becomes the lower one. */
static void sample_uniform(th_batch *batch, const th_source *source, th_dtype dtype, long count)
{
    if (dtype == TH_Double) {
        double low = source->a, high = source->b;
        draw_doubles(batch->doubles, source->rng, count, low, high - low);
        for (long i = 0; i < count; i++)
            batch->doubles[i] = batch->doubles[i] == high ? low : batch->doubles[i];
        return;
    }

    float low = source->a, high = source->b;
    batch->dtype = TH_Float;
    draw_floats(batch->floats, source->rng, count, low, high - low);
    if (dtype != TH_Float) {
        char narrow[TH_BATCH * sizeof(float)];
        TH_BEST(th_convert)(dtype, narrow, TH_Float, (char *)batch->floats, count, NULL);
        TH_BEST(th_convert)(TH_Float, (char *)batch->floats, dtype, narrow, count, NULL);
        th_convert_element(dtype, narrow, TH_Float, &high);
        high = th_load_float(dtype, narrow);
    } else if (low == 0 && high == 1) {
        return; /* exact, so nothing rounded up */
    }
    for (long i = 0; i < count; i++)
        batch->floats[i] = batch->floats[i] == high ? low : batch->floats[i];
}

static double standard_normal(THGenerator *rng)
{
    if (rng->normal_is_valid)
        return th_finish_normal_pair(rng);
    double u[2];
    draw_doubles(u, rng, 2, 0, 1);
    return th_start_normal_pair(rng, u[0], u[1], log1p(-u[1]));
}

void th_sample_pytorch(th_batch *batch, th_source *source, th_dtype dtype, long count)
{
    batch->dtype = TH_Double;
    if (source->law == TH_UNIFORM)
        sample_uniform(batch, source, dtype, count);
    else
        for (long i = 0; i < count; i++)
            batch->doubles[i] = fma(standard_normal(source->rng), source->b, source->a);
}

void th_sample_pytorch_blocks(th_batch *batch, th_source *source, th_dtype dtype, long count)
{
    if (dtype != TH_Double) {
        uint32_t draws[TH_BATCH];
        th_draw_many(source->rng, draws, count);
        TH_BEST(th_normal_blocks)(batch->floats, draws, count / TH_NORMAL_BLOCK, source->a,
                                  source->b);
        batch->dtype = TH_Float;
        return;
    }

    enum { PAIRS = TH_NORMAL_BLOCK / 2 };
    batch->dtype = TH_Double;
    draw_doubles(batch->doubles, source->rng, count, 0, 1);
    for (double *block = batch->doubles; block < batch->doubles + count; block += TH_NORMAL_BLOCK)
        for (int j = 0; j < PAIRS; j++) {
            double radius = sqrt(-2 * log(1 - block[j])), angle = 2 * M_PI * block[PAIRS + j];
            block[j] = fma(radius * cos(angle), source->b, source->a);
            block[PAIRS + j] = fma(radius * sin(angle), source->b, source->a);
        }
}
