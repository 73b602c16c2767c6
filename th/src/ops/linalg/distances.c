#include "ops/linalg/distances.h"

#include "base/threads.h"
#include "ops/linalg/kernels/distances.h"

/* Each row of `a` meets a block of `b` while that is in the cache. */
enum { BLOCK_BYTES = 128 << 10 };

typedef struct {
    const th_view *dst, *a, *b;
    const void *gain;
    long block;
} job;

static void compute_distances(void *context, long begin, long end)
{
    const job *job = context;
    long size = th_item_size(job->dst->dtype), length = job->a->dim[1].size;
    long rows = job->a->dim[0].size, columns = job->b->dim[0].size;
    for (long task = begin; task < end; task++) {
        long i = task % rows, j = task / rows * job->block;
        TH_BEST(th_row_distances)(
            job->dst->dtype, th_view_data(job->dst) + (i * columns + j) * size,
            th_view_data(job->a) + i * length * size, th_view_data(job->b) + j * length * size,
            th_min(job->block, columns - j), length, job->gain);
    }
}

void th_squared_distances(const th_view *dst, const th_view *a, const th_view *b, const void *gain)
{
    long row_bytes = a->dim[1].size * th_item_size(a->dtype);
    job job = {dst, a, b, gain, th_max(BLOCK_BYTES / row_bytes, 1)};
    long work = fmin((double)th_view_count(dst) * row_bytes, 0x1p60);
    th_parallel_for(a->dim[0].size * th_ceil_div(b->dim[0].size, job.block), work,
                    compute_distances, &job);
}
