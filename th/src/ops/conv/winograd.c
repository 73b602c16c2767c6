/* Winograd's algorithm for 3 x 3 taps. The weights are transformed a block at a time, just before
 * they are used, so they are read once for each box and never held whole. Taps along the depth
 * count as more input channels. Rounding errors are relative to the largest values of a tile, so
 * the results that are much smaller are computed again. */
#include "ops/conv/kernels/winograd.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "ops/conv/weight_gradient.h"
#include "simd/microkernel.h"

enum {
    BOX_TILES = 64,
    BLOCK_CHANNELS = 64,      /* inputs, and outputs */
    BOXES_PER_FLOAT_SUM = 16, /* after which a weight's gradient is added to doubles */
    MIN_LANES = 4,
    MAX_LANES = 16,
    MAX_RECOMPUTED = 16, /* dense results of a tile; more mean an outlier, not chance */
};

/* Where a th_points lies in the scratch memory. */
typedef struct {
    long offset, point_step, row_step;
} buffer;

typedef struct job {
    th_correlation problem;
    th_tiling tiling;
    long inputs, outputs; /* the channels of a block of weights */
    long task_outputs;
    bool has_one_block; /* of weights, which then serves the next box too */
    buffer input, weight, output;
    long scratch_bytes, stage;
    atomic_bool *accurate;
    const float *transformed; /* the weights in the scratch memory; each task has its own job */
} job;

static long whole_vectors(long channels)
{
    long lanes = th_widest_lanes(TH_Float);
    return th_ceil_div(channels, lanes) * lanes;
}

bool th_suits_winograd(const th_correlation *problem)
{
    for (int d = TH_HEIGHT; d <= TH_WIDTH; d++)
        if (problem->weight.size[d] != 3 || problem->stride[d] != 1 ||
            labs(problem->dilation[d]) != 1)
            return false;
    const th_planes *output = &problem->output;
    if (problem->dtype != TH_Float || (output->step[TH_WIDTH] != 1 && output->channel != 1))
        return false;

    /* The time of each algorithm, in multiply-adds of one lane. */
    const double tile_cost = 18, weight_cost = 8;
    th_tiling tiling = th_tile_output(problem, TH_TILE_SIDE, BOX_TILES);
    double tiles = (double)tiling.size[0] * tiling.size[1] * tiling.size[2];
    double depth = problem->weight.size[TH_DEPTH], inputs = depth * problem->inputs;
    double outputs = whole_vectors(problem->outputs);
    double products = inputs * outputs * (tiles + weight_cost * tiling.boxes);
    double transforms = tile_cost * tiles * (depth * whole_vectors(problem->inputs) + outputs);
    double positions = whole_vectors(problem->batch * th_volume(output));
    return TH_POINTS * (products + transforms) < 9 * inputs * problem->outputs * positions;
}

/* Memory for `count` sets of points, one after the other. */
static buffer reserve_points(job *job, long count, long rows, long channels)
{
    long row_step = whole_vectors(channels), bytes = th_odd_pitch(rows * row_step * sizeof(float));
    return (buffer){th_reserve(&job->scratch_bytes, count, TH_POINTS * bytes),
                    bytes / sizeof(float), row_step};
}

static th_points points_of(char *scratch, buffer buffer, long index)
{
    float *data = (float *)(scratch + buffer.offset) + index * TH_POINTS * buffer.point_step;
    return (th_points){data, buffer.point_step, buffer.row_step};
}

static void lay_out_scratch(job *job, long input_blocks, long weight_blocks)
{
    const long *most = job->tiling.most;
    job->input = reserve_points(job, input_blocks, job->tiling.positions, job->inputs);
    job->weight = reserve_points(job, weight_blocks, job->inputs, job->outputs);
    job->output = reserve_points(job, 1, job->tiling.positions, job->outputs);
    long vectors = th_max(th_stage_vectors(most[TH_HEIGHT], most[TH_WIDTH]), 9 * job->inputs);
    job->stage = th_reserve(&job->scratch_bytes, vectors, whole_vectors(1) * sizeof(float));
}

/* Some channels of a group. For the input, `tap` is that along the depth; for the output, -1. */
typedef struct {
    long group, first, count, tap;
} channels;

static th_tile_grid grid_of(const th_correlation *problem, const th_box *box, long plane,
                            channels which)
{
    const th_planes *planes = which.tap < 0 ? &problem->output : &problem->input;
    const long index = box->first[TH_DEPTH] + plane, depth = problem->output.size[TH_DEPTH];
    th_tile_grid grid = {planes,
                         .channels = which.count,
                         .top = box->first[TH_HEIGHT] * TH_TILE_SIDE,
                         .left = box->first[TH_WIDTH] * TH_TILE_SIDE,
                         .rows = box->count[TH_HEIGHT],
                         .columns = box->count[TH_WIDTH]};
    long z = index % depth;
    if (which.tap >= 0) {
        z = problem->origin[TH_DEPTH] + z * problem->stride[TH_DEPTH] +
            which.tap * problem->dilation[TH_DEPTH];
        grid.top += problem->origin[TH_HEIGHT], grid.left += problem->origin[TH_WIDTH];
    }
    if (0 <= z && z < planes->size[TH_DEPTH])
        grid.data =
            (float *)th_channel_data(TH_Float, planes, which.group, index / depth, which.first) +
            z * planes->step[TH_DEPTH];
    return grid;
}

static const float *bias_of(const th_correlation *problem, channels outputs)
{
    const float *bias = (const float *)problem->bias;
    return bias ? bias + outputs.group * problem->outputs + outputs.first : NULL;
}

static void transform_box(const job *job, char *scratch, th_points dst, const th_box *box,
                          channels which)
{
    for (long plane = 0; plane < box->count[TH_DEPTH]; plane++) {
        th_tile_grid grid = grid_of(&job->problem, box, plane, which);
        TH_WIDEST(th_winograd_tiles)(dst, &grid, which.tap >= 0, scratch + job->stage);
        dst.data += grid.rows * grid.columns * dst.row_step;
    }
}

/* `gemm` has the sizes and the strides of A. */
static void multiply_points(th_gemm gemm, th_points c, th_points a, th_points b)
{
    gemm.b_row = b.row_step, gemm.c_row = c.row_step;
    for (long p = 0; p < TH_POINTS; p++) {
        gemm.a = a.data + p * a.point_step;
        gemm.b = b.data + p * b.point_step;
        gemm.c = c.data + p * c.point_step;
        TH_WIDEST(th_gemm_block)(TH_Float, &gemm);
    }
}

/* Computes one position of up to a vector of channels from the definition. Returns how many
 * products that took, which is few where the input is sparse. */
static long recompute(const th_correlation *problem, channels outputs, long plane, long y, long x)
{
    const th_planes *input = &problem->input, *weight = &problem->weight,
                    *output = &problem->output;
    const long image = plane / output->size[TH_DEPTH];
    const long position[] = {plane % output->size[TH_DEPTH], y, x};
    const float *elements = (float *)th_channel_data(TH_Float, input, outputs.group, image, 0);
    const float *taps = (float *)th_channel_data(TH_Float, weight, outputs.group, outputs.first, 0);
    double sums[MAX_LANES] = {0};
    long products = 0;
    for (long t = 0; t < th_volume(weight); t++) {
        const long tap[] = {t / 9, t / 3 % 3, t % 3};
        long from = 0, by = 0, d = 0;
        for (; d < 3; d++) {
            long index = problem->origin[d] + position[d] * problem->stride[d] +
                         tap[d] * problem->dilation[d];
            if (index < 0 || index >= input->size[d])
                break;
            from += index * input->step[d], by += tap[d] * weight->step[d];
        }
        for (long c = 0; d == 3 && c < problem->inputs; c++) {
            const double element = elements[from + c * input->channel];
            for (long o = 0; element != 0 && o < outputs.count; o++, products++)
                sums[o] += element * taps[by + c * weight->channel + o * weight->outer];
        }
    }
    float *result = (float *)th_channel_data(TH_Float, output, outputs.group, image, outputs.first);
    for (int d = 0; d < 3; d++)
        result += position[d] * output->step[d];
    const float *bias = bias_of(problem, outputs);
    for (long o = 0; o < outputs.count; o++)
        result[o * output->channel] = sums[o] + (bias ? bias[o] : 0);
    return products;
}

/* Recomputes the positions that are marked as small. Returns false if there are too many. */
static bool recompute_small(const th_correlation *problem, const th_tile_grid *grid, long plane,
                            channels outputs, const uint16_t *small)
{
    const long lanes = whole_vectors(1), tiles = grid->rows * grid->columns;
    const long *size = problem->output.size, terms = problem->inputs * th_volume(&problem->weight);
    for (long o = 0; o < outputs.count; o += lanes) {
        channels vector = {outputs.group, outputs.first + o, th_min(lanes, outputs.count - o), -1};
        for (long tile = 0; tile < tiles; tile++) {
            long allowed = MAX_RECOMPUTED * terms;
            for (unsigned bits = *small++; bits; bits &= bits - 1) {
                const long i = __builtin_ctz(bits);
                const long y = grid->top + tile / grid->columns * TH_TILE_SIDE + i / TH_TILE_SIDE;
                const long x = grid->left + tile % grid->columns * TH_TILE_SIDE + i % TH_TILE_SIDE;
                if (y < size[TH_HEIGHT] && x < size[TH_WIDTH])
                    allowed -= recompute(problem, vector, plane, y, x);
                if (allowed < 0)
                    return false;
            }
        }
    }
    return true;
}

/* Computes a block of output channels. The task's first block transforms the input for all. */
static void correlate_block(job *job, char *scratch, const th_box *box, channels outputs,
                            bool is_first)
{
    const th_correlation *problem = &job->problem;
    const th_planes *weight = &problem->weight;
    th_points weights = points_of(scratch, job->weight, 0),
              sums = points_of(scratch, job->output, 0);
    th_gemm gemm = {.m = th_box_positions(box),
                    .n = whole_vectors(outputs.count),
                    .a_row = job->input.row_step,
                    .a_column = 1};
    for (long tap = 0, block = 0; tap < weight->size[TH_DEPTH]; tap++) {
        for (long c = 0; c < problem->inputs; c += job->inputs, block++) {
            th_points patches = points_of(scratch, job->input, block);
            gemm.k = th_min(job->inputs, problem->inputs - c), gemm.accumulate = block > 0;
            if (is_first)
                transform_box(job, scratch, patches, box,
                              (channels){outputs.group, c, gemm.k, tap});
            const float *taps =
                (float *)th_channel_data(TH_Float, weight, outputs.group, outputs.first, c);
            taps += tap * weight->step[TH_DEPTH];
            if (taps != job->transformed || !job->has_one_block)
                TH_WIDEST(th_winograd_weights)(weights, taps, weight, gemm.k, outputs.count,
                                               scratch + job->stage);
            job->transformed = taps;
            multiply_points(gemm, sums, patches, weights);
        }
    }
    uint16_t small[BLOCK_CHANNELS / MIN_LANES * BOX_TILES];
    for (long plane = 0; plane < box->count[TH_DEPTH]; plane++) {
        th_tile_grid grid = grid_of(problem, box, plane, outputs);
        if (!TH_WIDEST(th_winograd_outputs)(&grid, sums, bias_of(problem, outputs),
                                            scratch + job->stage, small) ||
            !recompute_small(problem, &grid, box->first[TH_DEPTH] + plane, outputs, small))
            *job->accurate = false;
        sums.data += grid.rows * grid.columns * sums.row_step;
    }
}

static void correlate_boxes(void *context, char *scratch, long begin, long end)
{
    job own = *(const struct job *)context, *job = &own;
    const long groups = job->problem.groups, outputs = job->problem.outputs;
    const long parts = th_ceil_div(outputs, job->task_outputs);
    for (long task = begin; task < end && *job->accurate; task++) {
        th_box box = th_box_at(&job->tiling, task / parts / groups);
        long first = task % parts * job->task_outputs;
        long last = th_min(first + job->task_outputs, outputs);
        for (long o = first; o < last; o += job->outputs) {
            channels block = {task / parts % groups, o, th_min(job->outputs, last - o), -1};
            correlate_block(job, scratch, &box, block, o == first);
        }
    }
}

th_status th_correlate_winograd(const th_correlation *problem, bool *accurate)
{
    const long lanes = whole_vectors(1);
    atomic_bool all_accurate = true;
    job job = {th_unflipped(problem), th_tile_output(problem, TH_TILE_SIDE, BOX_TILES),
               .inputs = th_even_part(problem->inputs, BLOCK_CHANNELS, lanes),
               .accurate = &all_accurate};
    job.task_outputs = th_outputs_per_task(problem, &job.tiling, problem->outputs, lanes);
    job.outputs = th_even_part(job.task_outputs, BLOCK_CHANNELS, lanes);
    job.has_one_block = job.inputs == problem->inputs && job.outputs == problem->outputs;
    lay_out_scratch(&job, problem->weight.size[TH_DEPTH] * th_ceil_div(problem->inputs, job.inputs),
                    1);
    long tasks =
        job.tiling.boxes * problem->groups * th_ceil_div(problem->outputs, job.task_outputs);
    th_status status = th_parallel_with_scratch(tasks, th_correlation_work(problem),
                                                job.scratch_bytes, correlate_boxes, &job);
    *accurate = all_accurate;
    return status;
}

/* The products of the input and the output's gradient are summed over the tiles at each point. */
static void add_weight_gradient(void *context, char *scratch, double *sums, const th_box *block,
                                long begin, long end)
{
    const job *job = context;
    const long depth = job->problem.weight.size[TH_DEPTH], group = block->first[TH_GROUPS];
    const channels outputs = {group, block->first[TH_OUTPUTS], block->count[TH_OUTPUTS], -1};
    channels inputs = {group, block->first[TH_INPUTS], block->count[TH_INPUTS], 0};
    th_points patches = points_of(scratch, job->input, 0),
              tiles = points_of(scratch, job->output, 0);
    th_gemm gemm = {.m = inputs.count,
                    .n = whole_vectors(outputs.count),
                    .a_row = 1,
                    .a_column = patches.row_step};
    for (long index = begin; index < end && *job->accurate; index++) {
        const th_box box = th_box_at(&job->tiling, index);
        const long summed = (index - begin) % BOXES_PER_FLOAT_SUM;
        gemm.k = th_box_positions(&box), gemm.accumulate = summed > 0;
        transform_box(job, scratch, tiles, &box, outputs);
        for (inputs.tap = 0; inputs.tap < depth; inputs.tap++) {
            th_points products = points_of(scratch, job->weight, inputs.tap);
            transform_box(job, scratch, patches, &box, inputs);
            multiply_points(gemm, products, patches, tiles);
            if (summed + 1 < BOXES_PER_FLOAT_SUM && index + 1 < end)
                continue;
            if (!TH_WIDEST(th_winograd_add_taps)(sums + inputs.tap * 9 * outputs.count,
                                                 depth * 9 * outputs.count, products, inputs.count,
                                                 outputs.count))
                *job->accurate = false;
        }
    }
}

th_status th_weight_gradient_winograd(const th_correlation *problem, bool *accurate)
{
    const long lanes = whole_vectors(1);
    atomic_bool all_accurate = true;
    job job = {*problem, th_tile_output(problem, TH_TILE_SIDE, BOX_TILES),
               .inputs = th_even_part(problem->inputs, BLOCK_CHANNELS, lanes),
               .outputs = th_even_part(problem->outputs, BLOCK_CHANNELS, lanes),
               .accurate = &all_accurate};
    lay_out_scratch(&job, 1, problem->weight.size[TH_DEPTH]);
    th_weight_plan plan = {problem,           job.tiling.boxes,    {1, job.inputs, job.outputs},
                           job.scratch_bytes, add_weight_gradient, &job};
    th_status status = th_sum_weight_gradient(&plan);
    *accurate = all_accurate;
    return status;
}
