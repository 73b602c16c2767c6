#include "ops/random/poisson.h"

#include "ops/random/mt19937.h"
#include "ops/random/sampling.h"

enum { MIN_REJECTION_RATE = 10 };

/* Draws come far faster in batches. A batch is no longer than the samples still to come will use,
 * so the generator ends where PyTorch's does. */
typedef struct {
    THGenerator *rng;
    long owed; /* uniforms that are sure to be needed */
    long next, count;
    uint32_t draws[2 * TH_BATCH];
} uniforms;

TH_INLINE double next_uniform(uniforms *from)
{
    if (from->next == from->count) {
        from->next = 0;
        from->count = from->owed;
        th_draw_many(from->rng, from->draws, 2 * from->count);
    }
    return (long)(th_draw64_of(from->draws + 2 * from->next++) & ((1UL << 53) - 1)) * 0x1p-53;
}

/* Counts the arrivals within a unit of time, as a product of uniforms. */
static double by_multiplication(uniforms *from, double rate)
{
    double limit = exp(-rate), product = 1;
    long count = 0;
    while ((product *= next_uniform(from)) > limit)
        count++;
    return count;
}

/* PTRS: W. Hoermann, "The transformed rejection method for generating Poisson random variables",
 * 1993. */
static double by_rejection(uniforms *from, double rate)
{
    double b = 0.931 + 2.53 * sqrt(rate), a = 0.02483 * b - 0.059;
    for (;;) {
        double u = next_uniform(from) - 0.5, v = next_uniform(from), margin = 0.5 - fabs(u);
        double k = floor((2 * a / margin + b) * u + rate + 0.43);
        if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
            return k;
        if (k < 0 || (margin < 0.013 && v > margin))
            continue;
        double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
        if (log(height) <= k * log(rate) - rate - lgamma_r(k + 1, &(int){0}))
            return k;
    }
}

static void run_poisson(th_plan *plan)
{
    th_random_source *source = plan->details;
    const th_loop *loop = &plan->loop;
    long size = th_item_size(loop->dtype[0]);
    double values[TH_BATCH];
    uniforms from;
    from.rng = source->rng;
    from.next = from.count = from.owed = 0;
    for (long done = 0; done < loop->count; done += TH_BATCH) {
        long count = th_min(TH_BATCH, loop->count - done);
        th_next_parameters(values, &source->array_a, count);
        for (long i = 0; i < count; i++)
            from.owed += values[i] > 0;
        for (long i = 0; i < count; i++) {
            if (values[i] == 0)
                continue;
            values[i] = values[i] < MIN_REJECTION_RATE ? by_multiplication(&from, values[i])
                                                       : by_rejection(&from, values[i]);
            from.owed--;
        }
        th_copy_1d(loop->dtype[0], loop->data[0] + done * size, size, TH_Double, values,
                   sizeof *values, count);
    }
}

th_status th_plan_poisson(th_plan *plan, const th_view *dst, th_random_source *source)
{
    TH_TRY(th_view_check_on_host(dst));
    th_plan_init(plan, dst->storage, NULL);
    if (th_view_count(dst) > 0) {
        th_loop_start(&plan->loop, dst);
        plan->run = run_poisson;
        plan->details = source;
    }
    return TH_OK;
}
