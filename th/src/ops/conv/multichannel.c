#include "ops/conv/multichannel.h"

#include "base/memory.h"
#include "ops/conv/packing.h"
#include "ops/conv/simplify.h"
#include "ops/copy/strided_copy.h"

/* Missing spatial dimensions come first, with size 1. */
static th_planes planes_of(const th_view *view, long group_step)
{
    th_planes planes = {th_view_data(view),  group_step, view->dim[0].stride,
                        view->dim[1].stride, {1, 1, 1},  {1, 1, 1}};
    for (int from = 2, d = 5 - view->rank; d < 3; from++, d++) {
        planes.size[d] = view->dim[from].size;
        planes.step[d] = planes.size[d] > 1 ? view->dim[from].stride : 1;
    }
    return planes;
}

static th_correlation describe(const th_conv *conv)
{
    const th_view *input = conv->input, *weight = conv->weight, *output = conv->output;
    const long inputs = weight->dim[1].size, outputs = weight->dim[0].size / conv->groups;
    th_correlation problem = {
        weight->dtype,
        input->dim[0].size,
        conv->groups,
        inputs,
        outputs,
        planes_of(input, inputs * input->dim[1].stride),
        planes_of(weight, outputs * weight->dim[0].stride),
        planes_of(output, outputs * output->dim[1].stride),
        conv->bias ? th_view_data(conv->bias) : NULL,
        .stride = {1, 1, 1},
        .dilation = {1, 1, 1},
    };
    for (int from = 0, d = 5 - weight->rank; d < 3; from++, d++) {
        problem.origin[d] = -conv->padding[from];
        problem.stride[d] = conv->stride[from];
        problem.dilation[d] = conv->dilation[from];
    }
    return problem;
}

static void copy_planes(const th_correlation *problem, const th_planes *dst, const th_planes *src,
                        long channels)
{
    const long size = th_item_size(problem->dtype);
    th_axis axes[5] = {
        [3] = {problem->groups * channels, {dst->channel * size, src->channel * size}},
        [4] = {problem->batch, {dst->outer * size, src->outer * size}},
    };
    for (int d = 0; d < 3; d++)
        axes[TH_WIDTH - d] = (th_axis){dst->size[d], {dst->step[d] * size, src->step[d] * size}};
    th_copy_nd(problem->dtype, dst->data, problem->dtype, src->data, axes, 5);
}

static th_status correlate(th_correlation problem)
{
    if (th_suits_depthwise_pixels(&problem))
        return th_correlate_depthwise_pixels(&problem);
    th_lengthen_rows(&problem);
    if (th_suits_depthwise(&problem)) {
        th_correlate_depthwise(&problem);
        return TH_OK;
    }
    th_trim_taps(&problem);
    return th_correlate_directly(&problem);
}

static th_status find_weight_gradient(th_correlation problem)
{
    th_lengthen_rows(&problem);
    bool done = false;
    if (th_suits_depthwise(&problem))
        TH_TRY(th_weight_gradient_depthwise(&problem, &done));
    return done ? TH_OK : th_weight_gradient_directly(&problem);
}

/* The input of a convolution as the output of a correlation. Its strides and dilations are still
 * those of the convolution. */
static th_correlation swap_sides(const th_correlation *problem)
{
    th_correlation swapped = *problem;
    swapped.input = problem->output, swapped.output = problem->input;
    swapped.inputs = problem->outputs, swapped.outputs = problem->inputs;
    swapped.weight.outer = problem->weight.channel, swapped.weight.channel = problem->weight.outer;
    return swapped;
}

/* Taps this far apart reach the same phase: the results that are a stride apart. */
static long tap_period(const th_correlation *swapped, int d)
{
    return swapped->stride[d] / th_common_divisor(swapped->stride[d], swapped->dilation[d]);
}

/* Narrows one dimension to the phase that `tap` reaches, which is a correlation with stride 1 and
 * a flipped kernel. Returns whether the phase has any elements. */
static bool select_phase(th_correlation *phase, int d, long tap)
{
    const long size = th_item_size(phase->dtype), stride = phase->stride[d];
    const long period = tap_period(phase, d), reached = phase->origin[d] + tap * phase->dilation[d];
    const long first = (reached % stride + stride) % stride;
    th_planes *weight = &phase->weight, *output = &phase->output;
    if (first >= output->size[d])
        return false;
    output->data += first * output->step[d] * size;
    output->size[d] = th_ceil_div(output->size[d] - first, stride);
    output->step[d] *= output->size[d] > 1 ? stride : 1;
    weight->data += tap * weight->step[d] * size;
    weight->size[d] = th_ceil_div(weight->size[d] - tap, period);
    weight->step[d] *= weight->size[d] > 1 ? period : 1;
    phase->origin[d] = (first - reached) / stride;
    phase->dilation[d] /= -(stride / period);
    phase->stride[d] = 1;
    return true;
}

static th_status correlate_phases(const th_correlation *swapped, int d)
{
    if (d == 3)
        return correlate(*swapped);
    for (long tap = 0; tap < th_min(tap_period(swapped, d), swapped->weight.size[d]); tap++) {
        th_correlation phase = *swapped;
        if (select_phase(&phase, d, tap))
            TH_TRY(correlate_phases(&phase, d + 1));
    }
    return TH_OK;
}

static void fill_with_bias(const th_correlation *problem)
{
    double zero = 0;
    th_planes bias = {problem->bias ? (char *)problem->bias : (char *)&zero,
                      .channel = problem->bias != NULL};
    copy_planes(problem, &problem->output, &bias, problem->outputs);
}

static th_status correlate_transposed(th_correlation swapped)
{
    th_correlation original = swap_sides(&swapped), upsampled = swapped;
    if (th_suits_spreading(&original)) {
        fill_with_bias(&swapped);
        return th_spread_output(&original);
    }
    bool has_gaps = false, has_stride_2 = swapped.stride[TH_DEPTH] == 1;
    for (int d = 0; d < 3; d++) {
        has_gaps |= th_min(tap_period(&swapped, d), swapped.weight.size[d]) < swapped.stride[d];
        has_stride_2 &= d == TH_DEPTH || swapped.stride[d] == 2;
        upsampled.stride[d] = 1, upsampled.origin[d] *= -1, upsampled.dilation[d] *= -1;
    }
    if (has_stride_2 && th_suits_depthwise(&upsampled))
        return th_correlate_depthwise_upsampled(&upsampled);
    if (has_gaps)
        fill_with_bias(&swapped);
    return correlate_phases(&swapped, 0);
}

static bool has_adjacent_channels(const th_planes *planes)
{
    return planes->channel == 1 && planes->step[TH_WIDTH] > 1;
}

static th_status allocate_planar(th_planes *planes, const th_correlation *problem, long channels)
{
    long count = 1;
    for (int d = TH_WIDTH; d >= 0; count *= planes->size[d--])
        planes->step[d] = count;
    planes->channel = count, planes->group = channels * count;
    planes->outer = problem->groups * planes->group;
    return th_alloc_array(&planes->data, problem->batch * planes->outer,
                          th_item_size(problem->dtype));
}

enum { PLANAR_BYTES = 1 << 20 };

/* Runs `compute` on planar copies of the operands whose channels are last. If it writes the output,
 * that is for a few images at a time. */
static th_status on_planes(th_status compute(th_correlation), th_correlation problem,
                           bool writes_output)
{
    const bool copies_input = has_adjacent_channels(&problem.input);
    const bool copies_output = has_adjacent_channels(&problem.output);
    if (!(copies_input || copies_output) || (writes_output && th_suits_depthwise_pixels(&problem)))
        return compute(problem);

    th_correlation planar = problem;
    const long size = th_item_size(problem.dtype);
    long largest = problem.groups * th_max(problem.inputs * th_volume(&problem.input),
                                           problem.outputs * th_volume(&problem.output));
    if (writes_output)
        planar.batch = th_even_part(problem.batch, PLANAR_BYTES / size / largest, 1);
    th_status status = TH_OK;
    if (copies_input)
        TH_TRY(allocate_planar(&planar.input, &planar, problem.inputs));
    if (copies_output)
        status = allocate_planar(&planar.output, &planar, problem.outputs);
    const bool has_output_copy = copies_output && status == TH_OK;

    for (long left = problem.batch; status == TH_OK && left > 0; left -= planar.batch) {
        planar.batch = th_min(planar.batch, left);
        if (copies_input)
            copy_planes(&planar, &planar.input, &problem.input, problem.inputs);
        else
            planar.input = problem.input;
        if (!copies_output)
            planar.output = problem.output;
        else if (!writes_output)
            copy_planes(&planar, &planar.output, &problem.output, problem.outputs);
        status = compute(planar);
        if (copies_output && writes_output)
            copy_planes(&planar, &problem.output, &planar.output, problem.outputs);
        problem.input.data += planar.batch * problem.input.outer * size;
        problem.output.data += planar.batch * problem.output.outer * size;
    }
    th_free(copies_input ? planar.input.data : NULL);
    th_free(has_output_copy ? planar.output.data : NULL);
    return status;
}

/* Sets `done` if Winograd's algorithm suits the problem and gave accurate results. */
static th_status try_winograd(th_correlation problem, th_conv_operand written, bool *done)
{
    *done = false;
    for (int d = 0; d < 3 && written == TH_CONV_INPUT; d++)
        if (problem.stride[d] > 1 || !select_phase(&problem, d, 0))
            return TH_OK;
    if (!th_suits_winograd(&problem))
        return TH_OK;
    return written == TH_CONV_WEIGHT ? th_weight_gradient_winograd(&problem, done)
                                     : th_correlate_winograd(&problem, done);
}

th_status th_conv_compute(const th_conv *conv, th_conv_operand written)
{
    th_correlation problem = describe(conv);
    if (written != TH_CONV_INPUT || !conv->bias) /* that bias is one for all the taps */
        th_flatten_linear_layer(&problem);
    if (written == TH_CONV_INPUT)
        problem = swap_sides(&problem);
    bool done;
    TH_TRY(try_winograd(problem, written, &done));
    if (done)
        return TH_OK;
    if (written != TH_CONV_WEIGHT)
        return on_planes(written == TH_CONV_INPUT ? correlate_transposed : correlate, problem,
                         true);
    if (th_suits_depthwise_pixels(&problem) && problem.output.size[TH_WIDTH] <= TH_MAX_ROW_PIXELS)
        return th_weight_gradient_depthwise_pixels(&problem);
    return on_planes(find_weight_gradient, problem, false);
}
