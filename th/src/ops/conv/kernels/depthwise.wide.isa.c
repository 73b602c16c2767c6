#include "ops/conv/kernels/depthwise.h"

#include "ops/conv/kernels/spans.h"

enum { ROWS = 8 };

/* A block is a vector wide and ROWS high, so each vector that it loads serves several taps. */
TH_INLINE void correlate_rows(int height, int stride, const th_correlation *problem, long image,
                              long channel, long top, long bottom)
{
    const th_planes *input = &problem->input, *weight = &problem->weight, *output = &problem->output;
    const float *src = (float *)th_channel_data(TH_Float, input, channel, image, 0);
    const float *taps = (float *)th_channel_data(TH_Float, weight, channel, 0, 0);
    float *dst = (float *)th_channel_data(TH_Float, output, channel, image, 0);
    const long src_row = input->step[TH_HEIGHT], src_height = input->size[TH_HEIGHT];
    const long src_width = input->size[TH_WIDTH], dst_width = output->size[TH_WIDTH];
    const long dst_row = output->step[TH_HEIGHT], width = weight->size[TH_WIDTH];
    const long tap_row = weight->step[TH_HEIGHT], tap_column = weight->step[TH_WIDTH];
    const floats bias = all_lanes(problem->bias ? ((const float *)problem->bias)[channel] : 0);

    for (long y = top; y < bottom; y += ROWS) {
        const long first_row = problem->origin[TH_HEIGHT] + y * stride;
        for (long x = 0; x < dst_width; x += LANES) {
            floats sums[ROWS];
            TH_UNROLLED for (int r = 0; r < ROWS; r++)
                sums[r] = bias;
            for (long t = 0; t < width; t++) {
                const long left = problem->origin[TH_WIDTH] + x * stride + t;
                const span first = span_of(-left, src_width - left);
                const span second = span_of(-left - LANES, src_width - left - LANES);
                floats factors[TH_DEPTHWISE_MAX_TAPS];
                TH_UNROLLED for (int k = 0; k < height; k++)
                    factors[k] = all_lanes(taps[k * tap_row + t * tap_column]);
                const float *at = src + first_row * src_row + left;
#pragma GCC unroll 32
                for (int i = 0; i < (ROWS - 1) * stride + height; i++, at += src_row) {
                    if (TH_UNLIKELY((unsigned long)(first_row + i) >= (unsigned long)src_height))
                        continue;
                    floats row = stride == 1 ? load_span(at, first) : load_evens(at, first, second);
                    TH_UNROLLED for (int k = 0; k < height; k++) {
                        int r = (i - k) / stride;
                        if (i >= k && (i - k) % stride == 0 && r < ROWS)
                            sums[r] = multiply_add(4, factors[k], row, sums[r]);
                    }
                }
            }
            const long count = th_min(LANES, dst_width - x);
            TH_UNROLLED for (int r = 0; r < ROWS; r++)
                if (y + r < bottom)
                    store_reals(4, (char *)(dst + (y + r) * dst_row + x), sums[r], count);
        }
    }
}

void TH_OWN(th_depthwise_rows)(const th_correlation *problem, long image, long channel, long top,
                               long bottom)
{
#define CASE(height, step)                                                                         \
    if (problem->weight.size[TH_HEIGHT] == height && problem->stride[TH_HEIGHT] == step)           \
        correlate_rows(height, step, problem, image, channel, top, bottom);
    TH_DEPTHWISE_KERNELS(CASE)
}
