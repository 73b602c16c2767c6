/* Correlation as matrix products of the weights, where they lie, and a packed box of the input. */
#include <string.h>

#include "base/memory.h"
#include "ops/conv/kernels/dots.h"
#include "ops/conv/packing.h"
#include "ops/conv/weight_gradient.h"
#include "ops/copy/strided_copy.h"
#include "simd/dot_products.h"
#include "simd/microkernel.h"

enum {
    BOX_POSITIONS = 512,
    THIN_BOX_POSITIONS = 2048, /* where a position has so little work that a box's own shows */
    THIN_PRODUCTS = 512,
    PANEL_ROWS = 160,       /* of one product: a panel of the packed input stays in the L1 cache */
    SUMS_BYTES = 384 << 10, /* and a task's results in L2 */
    MIN_DOT_LENGTH = 64,
    GRADIENT_OUTPUTS = 64, /* a block of a weight's gradient */
    GRADIENT_ROWS = 288,
    MIN_SPREAD_OUTPUTS = 8,
    MAX_SPREAD_INPUTS = 32,
    MIN_SPREAD_TASKS = 4,
};

typedef struct job {
    const th_correlation *problem;
    th_tiling tiling;
    th_packer input, output;
    long taps, inputs, outputs; /* the channels are those that are packed at once */
    long weight_step;           /* between the taps of all the input channels */
    bool in_place;              /* a box is one run of each output channel */
    long scratch_bytes, offsets, packed_input, packed_output;
} job;

static th_tiling tile_output(const th_correlation *problem)
{
    long products = th_work(problem->inputs * th_volume(&problem->weight), problem->outputs);
    return th_tile_output(problem, 1,
                          products <= THIN_PRODUCTS ? THIN_BOX_POSITIONS : BOX_POSITIONS);
}

static void lay_out_scratch(job *job)
{
    long *bytes = &job->scratch_bytes, size = th_item_size(job->problem->dtype);
    job->input = th_input_packer(job->problem, &job->tiling, bytes);
    job->output = th_output_packer(job->problem, &job->tiling, bytes);
    job->offsets = th_reserve(bytes, job->inputs * job->taps, sizeof(long));
    job->packed_input = th_reserve(bytes, job->inputs, job->input.pitch * size);
    job->packed_output =
        th_reserve(bytes, job->in_place ? 0 : job->outputs, job->output.pitch * size);
}

static void visit_box(job *job, char *scratch, const th_box *box)
{
    if (th_packer_visit(&job->input, box, scratch))
        th_find_taps((long *)(scratch + job->offsets), &job->input, job->inputs);
    if (!job->in_place)
        th_packer_visit(&job->output, box, scratch);
}

static char *box_in_output(const th_correlation *problem, const th_box *box, long group,
                           long channel)
{
    const th_planes *output = &problem->output;
    long plane = box->first[TH_DEPTH], depth = output->size[TH_DEPTH];
    long offset = plane % depth * output->step[TH_DEPTH] +
                  box->first[TH_HEIGHT] * output->step[TH_HEIGHT] + box->first[TH_WIDTH];
    return th_channel_data(problem->dtype, output, group, plane / depth, channel) +
           offset * th_item_size(problem->dtype);
}

static bool boxes_are_runs(const th_correlation *problem, const th_tiling *tiling)
{
    return tiling->most[TH_DEPTH] == 1 && th_uniform_step(&problem->output) == 1;
}

/* Computes column `j` as dot products, whose lanes lie along the weights. */
static void multiply_column(const th_gemm *gemm, long j)
{
    enum { BATCH = 256 };
    float column[PANEL_ROWS], sums[BATCH], *c = (float *)gemm->c + j;
    for (long p = 0; p < gemm->k; p++)
        column[p] = ((const float *)gemm->b)[gemm->b_offsets[p] + j];
    for (long first = 0; first < gemm->m; first += BATCH) {
        th_dot_products_args dots = {
            TH_Float,
            1,
            th_min(BATCH, gemm->m - first),
            gemm->k,
            sums,
            column,
            (const float *)gemm->a + first * gemm->a_row,
            gemm->bias ? (const float *)gemm->bias + first : NULL,
            .weight_stride = gemm->a_row,
        };
        TH_WIDEST(th_dot_products)(&dots);
        for (long i = 0; i < dots.n; i++, c += gemm->c_row)
            *c = gemm->accumulate ? *c + sums[i] : sums[i];
    }
}

static void multiply(th_dtype dtype, th_gemm gemm)
{
    /* One position too many, as in 7 x 7, would take a whole vector. */
    if (dtype == TH_Float && gemm.n % th_widest_lanes(dtype) == 1 && gemm.n < TH_LONG_RUN &&
        gemm.a_column == 1 && (gemm.k >= MIN_DOT_LENGTH || gemm.n == 1))
        multiply_column(&gemm, --gemm.n);
    TH_WIDEST(th_gemm_block)(dtype, &gemm);
}

/* Computes a box of the output channels from `first` on. */
static void correlate_box(const job *job, char *scratch, const th_box *box, long group, long first)
{
    const th_correlation *problem = job->problem;
    const th_dtype dtype = problem->dtype;
    const long size = th_item_size(dtype), *offsets = (long *)(scratch + job->offsets);
    char *packed = scratch + job->packed_input;
    th_gemm gemm = {
        .m = th_min(job->outputs, problem->outputs - first),
        .n = th_box_positions(box),
        .a_row = problem->weight.outer,
        .a_column = job->weight_step,
        .b = packed,
        .c = job->in_place ? box_in_output(problem, box, group, first)
                           : scratch + job->packed_output,
        .c_row = job->in_place ? problem->output.channel : job->output.pitch,
        .bias = problem->bias ? problem->bias + (group * problem->outputs + first) * size : NULL,
    };
    for (long c = 0; c < problem->inputs; c += job->inputs) {
        const long channels = th_min(job->inputs, problem->inputs - c), rows = channels * job->taps;
        const char *weights = th_channel_data(dtype, &problem->weight, group, first, c);
        th_pack_channels(packed, &job->input, group, c, channels);
        for (long row = 0; row < rows; row += gemm.k) {
            gemm.k = th_even_part(rows - row, PANEL_ROWS, 1);
            gemm.a = weights + row * job->weight_step * size;
            gemm.b_offsets = offsets + row;
            multiply(dtype, gemm);
            gemm.bias = NULL, gemm.accumulate = true;
        }
    }
    if (!job->in_place)
        th_unpack_channels(gemm.c, &job->output, group, first, gemm.m);
}

static void correlate_boxes(void *context, char *scratch, long begin, long end)
{
    job job = *(const struct job *)context;
    const long groups = job.problem->groups, parts = th_ceil_div(job.problem->outputs, job.outputs);
    th_box box;
    for (long task = begin; task < end; task++) {
        long within = task % (groups * parts);
        if (task == begin || within == 0) {
            box = th_box_at(&job.tiling, task / (groups * parts));
            visit_box(&job, scratch, &box);
        }
        correlate_box(&job, scratch, &box, within / parts, within % parts * job.outputs);
    }
}

/* The step between the taps of all the input channels in order, or -1 if it varies. */
static long weight_step(const th_correlation *problem)
{
    long taps = th_volume(&problem->weight), step = th_uniform_step(&problem->weight);
    if (taps == 1)
        return problem->weight.channel;
    return problem->inputs == 1 || problem->weight.channel == taps * step ? step : -1;
}

/* The copy keeps the two kinds of channel in the order that they have, so it is quick. */
static th_status correlate_with_dense_weights(const th_correlation *problem)
{
    const long size = th_item_size(problem->dtype);
    th_correlation dense = *problem;
    const th_planes *from = &problem->weight;
    th_planes *to = &dense.weight;
    const bool outputs_inside = from->outer < from->channel && problem->outputs >= TH_GEMM_ROWS;
    long count = outputs_inside ? th_odd_pitch(problem->outputs * size) / size : 1;
    for (int d = TH_WIDTH; d >= 0; count = th_work(count, to->size[d--]))
        to->step[d] = count;
    to->channel = count;
    count = th_work(count, problem->inputs);
    to->outer = outputs_inside ? 1 : count;
    to->group = outputs_inside ? count : th_work(count, problem->outputs);
    TH_TRY(th_alloc_array(&to->data, th_work(to->group, problem->groups), size));

    th_axis axes[6] = {
        [3] = {problem->inputs, {to->channel * size, from->channel * size}},
        [4] = {problem->outputs, {to->outer * size, from->outer * size}},
        [5] = {problem->groups, {to->group * size, from->group * size}},
    };
    for (int d = 0; d < 3; d++)
        axes[TH_WIDTH - d] = (th_axis){to->size[d], {to->step[d] * size, from->step[d] * size}};
    th_copy_nd(problem->dtype, to->data, problem->dtype, from->data, axes, 6);
    th_status status = th_correlate_directly(&dense);
    th_free(to->data);
    return status;
}

th_status th_correlate_directly(const th_correlation *problem)
{
    job job = {problem, tile_output(problem), .taps = th_volume(&problem->weight),
               .weight_step = weight_step(problem)};
    if (job.weight_step < 0)
        return correlate_with_dense_weights(problem);
    long most = SUMS_BYTES / (job.tiling.positions * th_item_size(problem->dtype));
    job.inputs = th_even_part(problem->inputs, PANEL_ROWS / job.taps, 1);
    job.outputs = th_outputs_per_task(problem, &job.tiling, most, 4);
    job.in_place = boxes_are_runs(problem, &job.tiling);
    lay_out_scratch(&job);
    long tasks = job.tiling.boxes * problem->groups * th_ceil_div(problem->outputs, job.outputs);
    return th_parallel_with_scratch(tasks, th_correlation_work(problem), job.scratch_bytes,
                                    correlate_boxes, &job);
}

static void add_weight_gradient(void *context, char *scratch, double *sums, const th_box *block,
                                long begin, long end)
{
    job job = *(const struct job *)context;
    const long *first = block->first, *count = block->count;
    char *input = scratch + job.packed_input, *output = scratch + job.packed_output;
    th_dots dots = {
        .m = count[TH_OUTPUTS],
        .n = count[TH_INPUTS] * job.taps,
        .a = output,
        .a_row = job.in_place ? job.problem->output.channel : job.output.pitch,
        .b = input,
        .b_offsets = (long *)(scratch + job.offsets),
        .sums_row = count[TH_OUTPUTS],
    };
    for (long index = begin; index < end; index++) {
        th_box box = th_box_at(&job.tiling, index);
        visit_box(&job, scratch, &box);
        dots.length = th_box_positions(&box);
        for (long g = 0; g < count[TH_GROUPS]; g++) {
            long group = first[TH_GROUPS] + g;
            th_pack_channels(input, &job.input, group, first[TH_INPUTS], count[TH_INPUTS]);
            if (job.in_place)
                dots.a = box_in_output(job.problem, &box, group, first[TH_OUTPUTS]);
            else
                th_pack_channels(output, &job.output, group, first[TH_OUTPUTS], dots.m);
            dots.sums = sums + g * dots.m * dots.n;
            TH_WIDEST(th_add_dots)(job.problem->dtype, &dots);
        }
    }
}

th_status th_weight_gradient_directly(const th_correlation *problem)
{
    job job = {problem, tile_output(problem), .taps = th_volume(&problem->weight)};
    job.inputs = th_even_part(problem->inputs, GRADIENT_ROWS / th_max(job.taps, 2), 2);
    job.outputs = th_even_part(problem->outputs, GRADIENT_OUTPUTS, 4);
    /* An aligned copy of the output pays only if it is read many times. */
    job.in_place = boxes_are_runs(problem, &job.tiling) && job.inputs * job.taps <= 32;
    lay_out_scratch(&job);
    long groups = th_even_part(problem->groups, GRADIENT_OUTPUTS / job.outputs / 2, 1);
    return th_sum_weight_gradient(&(th_weight_plan){problem,
                                                    job.tiling.boxes,
                                                    {groups, job.inputs, job.outputs},
                                                    job.scratch_bytes,
                                                    add_weight_gradient,
                                                    &job});
}

bool th_suits_spreading(const th_correlation *problem)
{
    const long *stride = problem->stride, taps = th_volume(&problem->weight);
    if (problem->dtype != TH_Float || problem->output.size[TH_DEPTH] > 1 || taps == 1 ||
        th_uniform_step(&problem->weight) < 0 || problem->outputs < MIN_SPREAD_OUTPUTS ||
        problem->outputs > 2 * PANEL_ROWS || problem->inputs > MAX_SPREAD_INPUTS ||
        tile_output(problem).parts[TH_DEPTH] * problem->groups < MIN_SPREAD_TASKS)
        return false;
    /* The alternative takes the products for each input, many of them with padding. */
    double inputs = (double)th_volume(&problem->input) / stride[TH_HEIGHT] / stride[TH_WIDTH];
    return inputs > 1.4 * th_volume(&problem->output);
}

/* The boxes of an image overlap in the input, so a task takes all of them. */
static void spread_boxes(void *context, char *scratch, long begin, long end)
{
    job job = *(const struct job *)context;
    const th_correlation *problem = job.problem;
    const long *offsets = (long *)(scratch + job.offsets), parts = job.tiling.parts[TH_DEPTH];
    char *input = scratch + job.packed_input, *output = scratch + job.packed_output;
    th_gemm gemm = {
        .m = problem->inputs,
        .k = problem->outputs,
        .a_row = problem->weight.channel,
        .a_column = problem->weight.outer,
        .b = output,
        .b_row = job.output.pitch,
        .c_row = job.input.pitch,
        .accumulate = true,
    };
    for (long task = begin; task < end; task++) {
        const long group = task / parts;
        const float *weights = (float *)th_channel_data(TH_Float, &problem->weight, group, 0, 0);
        for (long index = task % parts; index < job.tiling.boxes; index += parts) {
            th_box box = th_box_at(&job.tiling, index);
            visit_box(&job, scratch, &box);
            th_pack_channels(output, &job.output, group, 0, problem->outputs);
            memset(input, 0, gemm.m * gemm.c_row * sizeof(float));
            gemm.n = th_box_positions(&box);
            for (long t = 0; t < job.taps; t++) {
                gemm.a = weights + t * job.weight_step, gemm.c = (float *)input + offsets[t];
                TH_WIDEST(th_gemm_block)(TH_Float, &gemm);
            }
            th_add_channels(input, &job.input, group, 0, problem->inputs);
        }
    }
}

th_status th_spread_output(const th_correlation *problem)
{
    job job = {problem,
               tile_output(problem),
               .taps = th_volume(&problem->weight),
               .inputs = problem->inputs,
               .outputs = problem->outputs,
               .weight_step = th_uniform_step(&problem->weight)};
    lay_out_scratch(&job);
    return th_parallel_with_scratch(job.tiling.parts[TH_DEPTH] * problem->groups,
                                    th_correlation_work(problem), job.scratch_bytes, spread_boxes,
                                    &job);
}
