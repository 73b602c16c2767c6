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

static void store_block(const job *job, const th_box *block, const double *sums)
{
    const th_correlation *problem = job->plan->problem;
    const th_planes *weight = &problem->weight;
    const long outputs = block->count[TH_OUTPUTS], step = th_uniform_step(weight);
    for (long g = 0; g < block->count[TH_GROUPS]; g++) {
        for (long c = 0; c < block->count[TH_INPUTS]; c++, sums += job->taps * outputs) {
            char *dst = th_channel_data(problem->dtype, weight, block->first[TH_GROUPS] + g,
                                        block->first[TH_OUTPUTS], block->first[TH_INPUTS] + c);
            for (long o = 0; o < outputs; o++) {
                for (long t = 0, at = o * weight->outer; t < job->taps; t++, at += step) {
                    if (problem->dtype == TH_Float)
                        ((float *)dst)[at] = sums[t * outputs + o];
                    else
                        ((double *)dst)[at] = sums[t * outputs + o];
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
        th_parallel_for(job.blocks.boxes, tasks * job.block_size * sizeof(double), add_chunks, &job);
    th_free(job.partial_sums);
    return status;
}
