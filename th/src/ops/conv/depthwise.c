#include "ops/conv/kernels/depthwise.h"

#include <stdlib.h>

enum { BAND_ROWS = 64 };

bool th_suits_depthwise(const th_correlation *problem)
{
    const th_planes *input = &problem->input, *output = &problem->output;
    const long *taps = problem->weight.size, stride = problem->stride[TH_HEIGHT];
#define IS_BUILT(height, step) || (taps[TH_HEIGHT] == height && stride == step)
    return problem->dtype == TH_Float && problem->inputs == 1 && problem->outputs == 1 &&
           (false TH_DEPTHWISE_KERNELS(IS_BUILT)) && problem->stride[TH_WIDTH] == stride &&
           labs(problem->dilation[TH_HEIGHT]) == 1 && labs(problem->dilation[TH_WIDTH]) == 1 &&
           taps[TH_DEPTH] == 1 && output->size[TH_DEPTH] == 1 && problem->origin[TH_DEPTH] == 0 &&
           input->step[TH_WIDTH] == 1 && output->step[TH_WIDTH] == 1;
}

static void correlate_bands(void *context, long begin, long end)
{
    const th_correlation *problem = context;
    const long height = problem->output.size[TH_HEIGHT], bands = th_ceil_div(height, BAND_ROWS);
    long top = begin % bands * BAND_ROWS, channel = begin / bands % problem->groups;
    long image = begin / bands / problem->groups;
    for (long task = begin; task < end; task++) {
        TH_WIDEST(th_depthwise_rows)(problem, image, channel, top, th_min(top + BAND_ROWS, height));
        if ((top += BAND_ROWS) >= height)
            top = 0, channel++;
        if (channel == problem->groups)
            channel = 0, image++;
    }
}

void th_correlate_depthwise(const th_correlation *problem)
{
    th_correlation forwards = th_unflipped(problem);
    long bands = th_ceil_div(problem->output.size[TH_HEIGHT], BAND_ROWS);
    th_parallel_for(problem->batch * problem->groups * bands, th_correlation_work(problem),
                    correlate_bands, &forwards);
}
