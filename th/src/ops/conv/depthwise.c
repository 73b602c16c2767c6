#include "ops/conv/kernels/depthwise.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "ops/conv/weight_gradient.h"
#include "ops/copy/strided_copy.h"

enum {
    MIN_ROWS = 4, /* for a kernel of one row, which otherwise is quicker as a product */
    MIN_ADJACENT_CHANNELS = 8,
    MAX_NARROW_ROW = 8,
    GRADIENT_CHANNELS = 8,
    POSITIONS_PER_FLOAT_SUM = 8192,
};

static bool is_depthwise_in_2d(const th_correlation *problem)
{
    return problem->dtype == TH_Float && problem->inputs == 1 && problem->outputs == 1 &&
           problem->weight.size[TH_DEPTH] == 1 && problem->output.size[TH_DEPTH] == 1 &&
           problem->origin[TH_DEPTH] == 0;
}

bool th_suits_depthwise(const th_correlation *problem)
{
    const long *taps = problem->weight.size, stride = problem->stride[TH_HEIGHT];
#define IS_BUILT(height, step) || (taps[TH_HEIGHT] == height && stride == step)
    return is_depthwise_in_2d(problem) && (false TH_DEPTHWISE_KERNELS(IS_BUILT)) &&
           (taps[TH_HEIGHT] > 1 || problem->output.size[TH_HEIGHT] >= MIN_ROWS) &&
           taps[TH_WIDTH] <= TH_DEPTHWISE_MAX_TAPS && problem->stride[TH_WIDTH] == stride &&
           labs(problem->dilation[TH_HEIGHT]) == 1 && labs(problem->dilation[TH_WIDTH]) == 1 &&
           problem->input.step[TH_WIDTH] == 1 && problem->output.step[TH_WIDTH] == 1;
}

/* For rows that fit in half of an AVX-512 vector, AVX2 is twice as quick. */
#define FITTING(kernel, problem)                                                                   \
    ((problem)->output.size[TH_WIDTH] <= MAX_NARROW_ROW ? TH_BEST(kernel) : TH_WIDEST(kernel))

static long bands_per_plane(const th_correlation *problem)
{
    return th_ceil_div(problem->output.size[TH_HEIGHT], TH_BAND_ROWS);
}

static void correlate_bands(void *context, long begin, long end)
{
    const th_correlation *problem = context;
    const long bands = bands_per_plane(problem), plane = begin / bands;
    th_bands range = {plane / problem->groups, plane % problem->groups,
                      begin % bands * TH_BAND_ROWS, end - begin};
    FITTING(th_depthwise_bands, problem)(problem, range);
}

void th_correlate_depthwise(const th_correlation *problem)
{
    th_correlation forwards = th_unflipped(problem);
    th_parallel_for(problem->batch * problem->groups * bands_per_plane(problem),
                    th_correlation_work(problem), correlate_bands, &forwards);
}

static void upsample_planes(void *context, char *scratch, long begin, long end)
{
    const th_correlation *problem = context;
    const th_planes *input = &problem->input;
    const long height = 2 * input->size[TH_HEIGHT], width = 2 * input->size[TH_WIDTH];
    th_correlation upsampled = *problem;
    upsampled.input = (th_planes){scratch, .size = {1, height, width}, .step = {0, width, 1}};
    memset(scratch, 0, height * width * sizeof(float));
    for (long plane = begin; plane < end; plane++) {
        th_bands bands = {plane / problem->groups, plane % problem->groups, 0,
                          bands_per_plane(problem)};
        const float *src = (float *)th_channel_data(TH_Float, input, bands.channel, bands.image, 0);
        for (long y = 0; y < height; y += 2, src += input->step[TH_HEIGHT])
            for (long x = 0; x < width / 2; x++)
                ((float *)scratch)[y * width + 2 * x] = src[x];
        FITTING(th_depthwise_bands, problem)(&upsampled, bands);
    }
}

th_status th_correlate_depthwise_upsampled(const th_correlation *problem)
{
    th_correlation forwards = th_unflipped(problem);
    long bytes = 0;
    th_reserve(&bytes, th_volume(&problem->input), 4 * sizeof(float));
    return th_parallel_with_scratch(problem->batch * problem->groups, th_correlation_work(problem),
                                    bytes, upsample_planes, &forwards);
}

typedef struct {
    const th_correlation *problem;
    atomic_bool accurate;
} gradient_job;

static void add_weight_gradient(void *context, char *scratch, double *sums, const th_box *block,
                                long begin, long end)
{
    (void)scratch;
    gradient_job *job = context;
    const th_correlation *problem = job->problem;
    const long bands = bands_per_plane(problem), taps = th_volume(&problem->weight);
    const long together = th_ceil_div(POSITIONS_PER_FLOAT_SUM * bands, th_volume(&problem->output));
    for (long first = begin; first < end; first += together) {
        for (long g = 0; g < block->count[TH_GROUPS]; g++) {
            th_bands range = {first / bands, block->first[TH_GROUPS] + g,
                              first % bands * TH_BAND_ROWS, th_min(together, end - first)};
            FITTING(th_depthwise_add_taps, problem)(sums + g * taps, problem, range);
        }
    }
    for (long i = 0; i < block->count[TH_GROUPS] * taps; i++)
        if (!isfinite(sums[i]))
            job->accurate = false;
}

th_status th_weight_gradient_depthwise(const th_correlation *problem, bool *accurate)
{
    gradient_job job = {problem, true};
    th_weight_plan plan = {problem,
                           problem->batch * bands_per_plane(problem),
                           {th_min(problem->groups, GRADIENT_CHANNELS), 1, 1},
                           .task = add_weight_gradient,
                           .context = &job};
    th_status status = th_sum_weight_gradient(&plan);
    *accurate = job.accurate;
    return status;
}

bool th_suits_depthwise_pixels(const th_correlation *problem)
{
    return is_depthwise_in_2d(problem) && problem->groups >= MIN_ADJACENT_CHANNELS &&
           problem->input.group == 1 && problem->output.group == 1;
}

static void correlate_rows(void *context, long begin, long end)
{
    const th_correlation *problem = context;
    const long height = problem->output.size[TH_HEIGHT];
    for (long row = begin; row < end; row++)
        TH_WIDEST(th_depthwise_pixels)(problem, row / height, row % height);
}

th_status th_correlate_depthwise_pixels(const th_correlation *problem)
{
    const th_planes *from = &problem->weight;
    const long size = sizeof(float), channels = problem->groups, width = from->size[TH_WIDTH];
    char *taps;
    TH_TRY(th_alloc_array(&taps, channels * th_volume(from), size));
    th_axis axes[] = {
        {channels, {size, from->group * size}},
        {width, {channels * size, from->step[TH_WIDTH] * size}},
        {from->size[TH_HEIGHT], {width * channels * size, from->step[TH_HEIGHT] * size}},
    };
    th_copy_nd(TH_Float, taps, TH_Float, from->data, axes, 3);

    th_correlation adjacent = *problem;
    adjacent.weight.data = taps;
    adjacent.weight.step[TH_WIDTH] = channels, adjacent.weight.step[TH_HEIGHT] = width * channels;
    adjacent = th_unflipped(&adjacent);
    th_parallel_for(problem->batch * problem->output.size[TH_HEIGHT], th_correlation_work(problem),
                    correlate_rows, &adjacent);
    th_free(taps);
    return TH_OK;
}

static void add_pixel_gradient(void *context, char *scratch, double *sums, const th_box *block,
                               long begin, long end)
{
    const th_correlation *problem = context;
    const long height = problem->output.size[TH_HEIGHT], taps = th_volume(&problem->weight);
    const long channels = block->count[TH_GROUPS];
    float *recent = (float *)scratch;
    for (long first = begin; first < end; first += TH_BAND_ROWS) {
        memset(recent, 0, taps * TH_PIXEL_CHANNELS * sizeof(float));
        for (long row = first; row < th_min(first + TH_BAND_ROWS, end); row++)
            TH_WIDEST(th_depthwise_add_pixels)(recent, problem, row / height, row % height,
                                               block->first[TH_GROUPS], channels);
        for (long c = 0; c < channels; c++)
            for (long t = 0; t < taps; t++)
                sums[c * taps + t] += recent[t * TH_PIXEL_CHANNELS + c];
    }
}

th_status th_weight_gradient_depthwise_pixels(const th_correlation *problem)
{
    th_weight_plan plan = {problem,
                           problem->batch * problem->output.size[TH_HEIGHT],
                           {th_min(problem->groups, TH_PIXEL_CHANNELS), 1, 1},
                           .task = add_pixel_gradient,
                           .context = (void *)problem};
    th_reserve(&plan.scratch_bytes, th_volume(&problem->weight), TH_PIXEL_CHANNELS * sizeof(float));
    return th_sum_weight_gradient(&plan);
}
