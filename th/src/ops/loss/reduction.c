#include "ops/loss/reduction.h"

#include <math.h>

#include "base/threads.h"

enum { MAX_PARTS = 256 };

typedef struct {
    th_partial_sum *function;
    const void *context;
    long count, part_size;
    double *sums;
} job;

static void sum_parts(void *context, long begin, long end)
{
    const job *job = context;
    for (long part = begin; part < end; part++) {
        long first = part * job->part_size;
        job->sums[part] =
            job->function(job->context, first, th_min(first + job->part_size, job->count));
    }
}

double th_parallel_sum(long count, long work, th_partial_sum *function, const void *context)
{
    if (count == 0)
        return 0;
    double sums[MAX_PARTS], total = 0;
    long part_size = th_ceil_div(count, MAX_PARTS), parts = th_ceil_div(count, part_size);
    th_parallel_for(parts, work, sum_parts, &(job){function, context, count, part_size, sums});
    for (long part = 0; part < parts; part++)
        total += sums[part];
    return total;
}

double th_term_scale(th_loss_reduction reduction, long count)
{
    return reduction == TH_LOSS_MEAN && count > 1 ? ldexp(0.5, -ilogb(count)) : 1;
}
