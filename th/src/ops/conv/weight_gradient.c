#include "ops/conv/weight_gradient.h"

#include <string.h>

#include "base/memory.h"

/* A weight with fewer blocks than this also has its boxes cut into chunks, with a sum for each. */
enum { MIN_TASKS = 16, MIN_BOXES_PER_CHUNK = 4 };

typedef struct {
    const th_weight_plan *plan;
    th_tiling blocks;
    long taps, chunks, chunk_boxes, block_size, sums_offset;
    double *partial_sums; /* by block and chunk, or NULL if there is one chunk */
} job;

/* Stores one tap of all the block's input and output channels. */
static void store_tap(const job *job, const th_box *block, char *dst, const double *sums)
{
    const th_correlation *problem = job->plan->problem;
    const long outputs = block->count[TH_OUTPUTS], inputs = block->count[TH_INPUTS];
    const long channel = problem->weight.channel, pitch = job->taps * outputs;
    for (long o = 0; o < outputs; o++) {
        long at = o * problem->weight.outer;
        if (problem->dtype == TH_Float)
            for (long c = 0; c < inputs; c++)
                ((float *)dst)[at + c * channel] = sums[c * pitch + o];
        else
            for (long c = 0; c < inputs; c++)
                ((double *)dst)[at + c * channel] = sums[c * pitch + o];
    }
}

static void store_block(const job *job, const th_box *block, const double *sums)
{
    const th_correlation *problem = job->plan->problem;
    const th_planes *weight = &problem->weight;
    const long *first = block->first, *count = block->count, *step = weight->step;
    for (long g = 0; g < count[TH_GROUPS]; g++) {
        char *dst = th_channel_data(problem->dtype, weight, first[TH_GROUPS] + g, first[TH_OUTPUTS],
                                    first[TH_INPUTS]);
        const double *next = sums + g * count[TH_INPUTS] * job->taps * count[TH_OUTPUTS];
        for (long z = 0; z < weight->size[0]; z++) {
            for (long y = 0; y < weight->size[1]; y++) {
                for (long x = 0; x < weight->size[2]; x++, next += count[TH_OUTPUTS]) {
                    long offset = z * step[0] + y * step[1] + x * step[2];
                    store_tap(job, block, dst + offset * th_item_size(problem->dtype), next);
                }
            }
        }
    }
}

static void sum_chunks(void *context, char *scratch, long begin, long end)
{
    const job *job = context;
    const th_weight_plan *plan = job->plan;
    for (long task = begin; task < end; task++) {
        th_box block = th_box_at(&job->blocks, task / job->chunks);
        long first = task % job->chunks * job->chunk_boxes;
        double *sums = job->partial_sums ? job->partial_sums + task * job->block_size
                                         : (double *)(scratch + job->sums_offset);
        memset(sums, 0, job->block_size * sizeof(double));
        plan->task(plan->context, scratch, sums, &block, first,
                   th_min(first + job->chunk_boxes, plan->boxes));
        if (!job->partial_sums)
            store_block(job, &block, sums);
    }
}

static void add_chunks(void *context, long begin, long end)
{
    const job *job = context;
    for (long index = begin; index < end; index++) {
        double *sums = job->partial_sums + index * job->chunks * job->block_size;
        for (long chunk = 1; chunk < job->chunks; chunk++)
            for (long i = 0; i < job->block_size; i++)
                sums[i] += sums[chunk * job->block_size + i];
        th_box block = th_box_at(&job->blocks, index);
        store_block(job, &block, sums);
    }
}

th_status th_sum_weight_gradient(const th_weight_plan *plan)
{
    const th_correlation *problem = plan->problem;
    job job = {plan,
               {{problem->groups, problem->inputs, problem->outputs}, .boxes = 1, .positions = 1},
               .taps = th_volume(&problem->weight)};
    for (int d = 0; d < 3; d++) {
        job.blocks.most[d] = plan->most[d];
        job.blocks.parts[d] = th_ceil_div(job.blocks.size[d], plan->most[d]);
        job.blocks.boxes *= job.blocks.parts[d];
        job.blocks.positions *= plan->most[d];
    }
    job.block_size = job.blocks.positions * job.taps;
    long wanted = th_ceil_div(MIN_TASKS, job.blocks.boxes), bytes = plan->scratch_bytes;
    job.chunk_boxes = th_max(th_ceil_div(plan->boxes, wanted), MIN_BOXES_PER_CHUNK);
    job.chunks = th_ceil_div(plan->boxes, job.chunk_boxes);

    const long tasks = job.blocks.boxes * job.chunks;
    if (job.chunks > 1)
        TH_TRY(th_alloc_array(&job.partial_sums, tasks * job.block_size, sizeof(double)));
    else
        job.sums_offset = th_reserve(&bytes, job.block_size, sizeof(double));
    th_status status =
        th_parallel_with_scratch(tasks, th_correlation_work(problem), bytes, sum_chunks, &job);
    if (status == TH_OK && job.partial_sums)
        th_parallel_for(job.blocks.boxes, tasks * job.block_size * sizeof(double), add_chunks,
                        &job);
    th_free(job.partial_sums);
    return status;
}
