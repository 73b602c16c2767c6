/* The one problem that th_conv_compute reduces to, and the algorithms for it. */
#pragma once

#include "base/error.h"
#include "core/parallel.h"
#include "simd/dispatch.h"

enum { TH_DEPTH, TH_HEIGHT, TH_WIDTH };

/* Steps are in elements. `outer` leads to the next image, or to a weight's next output channel. */
typedef struct {
    char *data;
    long group, outer, channel;
    long size[3], step[3];
} th_planes;

/* output[y] = bias + the sum of weight[t] * input[origin + y * stride + t * dilation], over the
 * taps t and a group's input channels. A negative dilation flips the kernel. */
typedef struct {
    th_dtype dtype;
    long batch, groups, inputs, outputs; /* the channels are those of one group */
    th_planes input, weight, output;
    const char *bias;
    long origin[3], stride[3], dilation[3];
} th_correlation;

/* Any problem, as matrix products. */
th_status th_correlate_directly(const th_correlation *problem);
th_status th_weight_gradient_directly(const th_correlation *problem);

/* The other algorithms take floats, and only the problems that suit them. One whose result is not
 * `accurate` may have spread NaN or an outlier's rounding error, and must be computed directly. */

/* One channel in a group: planes with the usual kernels, or pixels whose channels are adjacent. */
bool th_suits_depthwise(const th_correlation *problem);
void th_correlate_depthwise(const th_correlation *problem);
th_status th_weight_gradient_depthwise(const th_correlation *problem, bool *accurate);
/* Its input is first spread out with zeros, which makes it the transpose of a stride of 2. */
th_status th_correlate_depthwise_upsampled(const th_correlation *problem);
bool th_suits_depthwise_pixels(const th_correlation *problem);
th_status th_correlate_depthwise_pixels(const th_correlation *problem);
/* It sums each row in floats, so the output may be only this wide. */
enum { TH_MAX_ROW_PIXELS = 512 };
th_status th_weight_gradient_depthwise_pixels(const th_correlation *problem);

/* Adds the gradient to the input, as each output spreads over its taps. That reads no padding. */
bool th_suits_spreading(const th_correlation *problem);
th_status th_spread_output(const th_correlation *problem);

/* 3 x 3 taps in a plane, with enough channels to pay for the transforms. */
bool th_suits_winograd(const th_correlation *problem);
th_status th_correlate_winograd(const th_correlation *problem, bool *accurate);
th_status th_weight_gradient_winograd(const th_correlation *problem, bool *accurate);

static inline long th_volume(const th_planes *planes)
{
    return planes->size[TH_DEPTH] * planes->size[TH_HEIGHT] * planes->size[TH_WIDTH];
}

/* The step between all the elements of a channel in row-major order, or -1 if it varies. */
static inline long th_uniform_step(const th_planes *planes)
{
    long step = 1, count = 1;
    for (int d = TH_WIDTH; d >= 0; count *= planes->size[d--]) {
        if (count == 1 && planes->size[d] > 1)
            step = planes->step[d];
        else if (planes->size[d] > 1 && planes->step[d] != step * count)
            return -1;
    }
    return step;
}

static inline char *th_channel_data(th_dtype dtype, const th_planes *planes, long group, long outer,
                                    long channel)
{
    long offset = group * planes->group + outer * planes->outer + channel * planes->channel;
    return planes->data + offset * th_item_size(dtype);
}

/* The lowest input index that the first output reads. */
static inline long th_lowest_index(const th_correlation *problem, int d)
{
    return problem->origin[d] + th_min(problem->dilation[d], 0) * (problem->weight.size[d] - 1);
}

/* The same problem with positive dilations, whose weights may have negative steps instead. */
static inline th_correlation th_unflipped(const th_correlation *problem)
{
    th_correlation result = *problem;
    th_planes *weight = &result.weight;
    for (int d = 0; d < 3; d++) {
        if (problem->dilation[d] > 0)
            continue;
        result.origin[d] = th_lowest_index(problem, d);
        result.dilation[d] *= -1;
        weight->data += (weight->size[d] - 1) * weight->step[d] * th_item_size(problem->dtype);
        weight->step[d] *= -1;
    }
    return result;
}

/* For the thread pool, which counts bytes: a few products take as long as one. */
static inline long th_correlation_work(const th_correlation *problem)
{
    long results =
        problem->batch * problem->groups * problem->outputs * th_volume(&problem->output);
    return th_work(results, 8 + problem->inputs * th_volume(&problem->weight) / 4);
}

/* The elements in a vector of the kernels that TH_WIDEST picks. */
static inline long th_widest_lanes(th_dtype dtype)
{
    long bytes = th_cpu.isa == TH_ISA_AVX512 ? 64 : th_cpu.isa == TH_ISA_AVX2 ? 32 : 16;
    return bytes / th_item_size(dtype);
}
