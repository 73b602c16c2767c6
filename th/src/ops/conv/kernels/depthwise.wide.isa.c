#include "ops/conv/kernels/depthwise.h"

#include "ops/conv/kernels/spans.h"

enum {
    ROWS = VECTOR_BYTES > 16 ? 8 : 4,
    MAX_TAPS = TH_DEPTHWISE_MAX_TAPS,
    PREFETCH_FLOATS = 1024,
    PIXELS = 4,
};

/* One column of taps meets a block of outputs, a vector wide and ROWS high, so each vector of the
 * input that is loaded serves several taps. It adds to `outputs`, or for a gradient to `taps`.
 * `inside` has a bit for each row from `at` on that is not padding. */
TH_INLINE void apply_column(int height, int stride, bool is_gradient, floats *outputs, floats *taps,
                            const th_planes *input, const float *at, unsigned inside, long left)
{
    const long step = input->step[TH_HEIGHT], end = input->size[TH_WIDTH] - left;
    const span first = span_of(-left, end), second = span_of(-left - LANES, end - LANES);
    at += left;
#pragma GCC unroll 32
    for (int i = 0; i < (ROWS - 1) * stride + height; i++, at += step) {
        __asm__("" : "+r"(at), "+r"(inside)); /* or each row's values are hoisted, and spilled */
        if (TH_UNLIKELY(!(inside >> i & 1)))
            continue;
        floats row = stride == 1 ? load_span(at, first) : load_evens(at, first, second);
        TH_REPEAT (k, height) {
            int r = (i - k) / stride;
            if (i < k || (i - k) % stride || r >= ROWS)
                continue;
            if (is_gradient)
                taps[k] = multiply_add(4, outputs[r], row, taps[k]);
            else
                outputs[r] = multiply_add(4, taps[k], row, outputs[r]);
        }
    }
}

TH_INLINE unsigned bits_below(long count)
{
    return (1u << th_min(th_max(count, 0), 31)) - 1;
}

/* A block goes down the rows, which the processor's own prefetcher does not follow. This fetches
 * the block's share of the memory that lies `ahead` of its rows. */
TH_INLINE void prefetch_block(int stride, const float *rows, long x, long ahead)
{
    th_prefetch_span((const char *)rows, ROWS * VECTOR_BYTES * stride * stride,
                     (x * ROWS * stride * stride + ahead) * sizeof(float));
}

/* `totals` is NULL, or else has a vector for each tap's gradient, by column. */
TH_INLINE void visit_band(int height, int stride, floats (*totals)[MAX_TAPS], bool is_gradient,
                          const th_correlation *problem, th_bands band)
{
    const th_planes input = problem->input, *weight = &problem->weight, *output = &problem->output;
    const float *src = (float *)th_channel_data(TH_Float, &input, band.channel, band.image, 0);
    const float *weights = (float *)th_channel_data(TH_Float, weight, band.channel, 0, 0);
    float *dst = (float *)th_channel_data(TH_Float, output, band.channel, band.image, 0);
    const long dst_row = output->step[TH_HEIGHT], width = output->size[TH_WIDTH];
    const long bottom = th_min(band.top + TH_BAND_ROWS, output->size[TH_HEIGHT]);
    const float bias = problem->bias ? ((const float *)problem->bias)[band.channel] : 0;

    for (long y = band.top; y < bottom; y += ROWS) {
        const long top = problem->origin[TH_HEIGHT] + y * stride;
        const unsigned inside = bits_below(input.size[TH_HEIGHT] - top) & ~bits_below(-top);
        const float *rows = src + top * input.step[TH_HEIGHT];
        for (long x = 0; x < width; x += LANES) {
            const long count = th_min(LANES, width - x);
            char *block = (char *)(dst + y * dst_row + x);
            floats outputs[ROWS], taps[MAX_TAPS];
            if (width > LANES / 2) {
                prefetch_block(stride, rows, x,
                               is_gradient
                                   ? input.outer
                                   : ROWS * stride * input.step[TH_HEIGHT] + PREFETCH_FLOATS);
                prefetch_block(1, dst + y * dst_row, x,
                               is_gradient ? output->outer : ROWS * dst_row + PREFETCH_FLOATS);
            }
            TH_REPEAT (r, ROWS) {
                outputs[r] = all_lanes(is_gradient ? 0 : bias);
                if (is_gradient && y + r < bottom)
                    outputs[r] = load_reals(4, block + r * dst_row * 4, count);
            }
            for (long t = 0; t < weight->size[TH_WIDTH]; t++) {
                const float *column = weights + t * weight->step[TH_WIDTH];
                TH_REPEAT (k, height)
                    taps[k] = all_lanes(is_gradient ? 0 : column[k * weight->step[TH_HEIGHT]]);
                apply_column(height, stride, is_gradient, outputs, taps, &input, rows, inside,
                             problem->origin[TH_WIDTH] + x * stride + t);
                TH_REPEAT (k, height)
                    if (is_gradient)
                        totals[t][k] += taps[k];
            }
            TH_REPEAT (r, ROWS)
                if (!is_gradient && y + r < bottom)
                    store_reals(4, block + r * dst_row * 4, outputs[r], count);
        }
    }
}

/* A gradient goes on to the next image, and an output to the next channel. */
TH_INLINE void visit_bands(int height, int stride, floats (*totals)[MAX_TAPS], bool is_gradient,
                           const th_correlation *problem, th_bands band)
{
    for (; band.count > 0; band.count--) {
        visit_band(height, stride, totals, is_gradient, problem, band);
        if ((band.top += TH_BAND_ROWS) < problem->output.size[TH_HEIGHT])
            continue;
        band.top = 0;
        if (is_gradient)
            band.image++;
        else if (++band.channel == problem->groups)
            band.channel = 0, band.image++;
    }
}

TH_INLINE void choose_kernel(floats (*totals)[MAX_TAPS], bool is_gradient,
                             const th_correlation *problem, th_bands bands)
{
#define CASE(height, step)                                                                         \
    if (problem->weight.size[TH_HEIGHT] == height && problem->stride[TH_HEIGHT] == step)           \
        visit_bands(height, step, totals, is_gradient, problem, bands);
    TH_DEPTHWISE_KERNELS(CASE)
}

void TH_OWN(th_depthwise_bands)(const th_correlation *problem, th_bands bands)
{
    choose_kernel(NULL, false, problem, bands);
}

void TH_OWN(th_depthwise_add_taps)(double *sums, const th_correlation *problem, th_bands bands)
{
    const long *size = problem->weight.size;
    floats totals[MAX_TAPS][MAX_TAPS];
    memset(totals, 0, size[TH_WIDTH] * sizeof *totals);
    choose_kernel(totals, true, problem, bands);
    for (long k = 0; k < size[TH_HEIGHT]; k++) {
        for (long t = 0; t < size[TH_WIDTH]; t++) {
            four_floats total = add_segments(totals[t][k]);
            *sums++ += (total[0] + total[2]) + (total[1] + total[3]);
        }
    }
}

/* The taps of one dimension that meet the input, and the first element that they meet. */
typedef struct {
    long begin, end, first;
} tap_range;

TH_INLINE tap_range taps_inside(const th_correlation *problem, int d, long position)
{
    const long dilation = problem->dilation[d];
    tap_range range = {0, problem->weight.size[d],
                       problem->origin[d] + position * problem->stride[d]};
    while (range.end > 0 && range.first + (range.end - 1) * dilation >= problem->input.size[d])
        range.end--;
    for (; range.begin < range.end && range.first < 0; range.begin++)
        range.first += dilation;
    return range;
}

/* All the channels of some pixels of a row, which meet the same taps. Several pixels or several
 * vectors of channels go together, so that no sum waits for its last term. */
TH_INLINE void correlate_pixels(int pixels, const th_correlation *problem, float *dst,
                                const float *src, tap_range rows, tap_range columns)
{
    const long *step = problem->input.step, *tap_step = problem->weight.step;
    const long src_pixel = problem->stride[TH_WIDTH] * step[TH_WIDTH];
    const long src_row = problem->dilation[TH_HEIGHT] * step[TH_HEIGHT];
    const long dst_pixel = problem->output.step[TH_WIDTH];
    const float *bias = (const float *)problem->bias,
                *weights = (const float *)problem->weight.data;
    const long src_ahead = (rows.end - rows.begin) * src_row;
    const int vectors = PIXELS / pixels;
    for (long c = 0; c < problem->groups; c += vectors * LANES) {
        span lanes[PIXELS];
        floats sums[PIXELS][PIXELS];
        TH_REPEAT (v, vectors) {
            const long first = c + v * LANES;
            lanes[v] = span_of(0, problem->groups - first);
            TH_REPEAT (p, pixels) {
                sums[v][p] = bias ? load_span(bias + first, lanes[v]) : (floats){0};
                const char *below = (const char *)(src + first + p * src_pixel + src_ahead);
                th_prefetch(below, 0);
                if (problem->stride[TH_WIDTH] > 1) { /* each output meets 2 x 2 new pixels */
                    th_prefetch(below, 4 * step[TH_WIDTH]);
                    th_prefetch(below, 4 * src_row);
                    th_prefetch(below, 4 * (src_row + step[TH_WIDTH]));
                }
                th_prefetch((const char *)(dst + first + p * dst_pixel), 4 * PREFETCH_FLOATS);
            }
        }
        for (long k = rows.begin; k < rows.end; k++) {
            const float *at = src + c + (k - rows.begin) * src_row;
            const float *taps = weights + c + k * tap_step[TH_HEIGHT];
            for (long t = columns.begin; t < columns.end; t++) {
                TH_REPEAT (v, vectors) {
                    floats tap = load_span(taps + t * tap_step[TH_WIDTH] + v * LANES, lanes[v]);
                    TH_REPEAT (p, pixels) {
                        floats pixel = load_span(at + p * src_pixel + v * LANES, lanes[v]);
                        sums[v][p] = multiply_add(4, tap, pixel, sums[v][p]);
                    }
                }
                at += problem->dilation[TH_WIDTH] * step[TH_WIDTH];
            }
        }
        TH_REPEAT (v, vectors) {
            const long first = c + v * LANES, count = th_min(LANES, problem->groups - first);
            TH_REPEAT (p, pixels)
                if (count > 0)
                    store_reals(4, (char *)(dst + first + p * dst_pixel), sums[v][p], count);
        }
    }
}

void TH_OWN(th_depthwise_pixels)(const th_correlation *shared, long image, long y)
{
    const th_correlation own = *shared, *problem = &own; /* which no store can change */
    const th_planes *input = &problem->input, *output = &problem->output;
    const tap_range rows = taps_inside(problem, TH_HEIGHT, y);
    const float *src =
        (float *)input->data + image * input->outer + rows.first * input->step[TH_HEIGHT];
    float *dst = (float *)output->data + image * output->outer + y * output->step[TH_HEIGHT];
    for (long x = 0; x < output->size[TH_WIDTH];) {
        const tap_range columns = taps_inside(problem, TH_WIDTH, x);
        const tap_range later = taps_inside(problem, TH_WIDTH, x + PIXELS - 1);
        const float *from = src + columns.first * input->step[TH_WIDTH];
        float *to = dst + x * output->step[TH_WIDTH];
        if (x + PIXELS <= output->size[TH_WIDTH] && later.begin == columns.begin &&
            later.end == columns.end) {
            correlate_pixels(PIXELS, problem, to, from, rows, columns);
            x += PIXELS;
        } else {
            correlate_pixels(1, problem, to, from, rows, columns);
            x++;
        }
    }
}

void TH_OWN(th_depthwise_add_pixels)(float *sums, const th_correlation *problem, long image, long y,
                                     long first, long count)
{
    const th_planes *input = &problem->input, *output = &problem->output;
    const long width = problem->weight.size[TH_WIDTH], stride = problem->stride[TH_WIDTH];
    const long src_pixel = stride * input->step[TH_WIDTH], grad_pixel = output->step[TH_WIDTH];
    const long src_row = problem->dilation[TH_HEIGHT] * input->step[TH_HEIGHT];
    const tap_range rows = taps_inside(problem, TH_HEIGHT, y);
    const float *src = (float *)th_channel_data(TH_Float, input, first, image, 0) +
                       rows.first * input->step[TH_HEIGHT];
    const float *grad =
        (float *)th_channel_data(TH_Float, output, first, image, 0) + y * output->step[TH_HEIGHT];
    for (long t = 0; t < width; t++) {
        const long left = problem->origin[TH_WIDTH] + t * problem->dilation[TH_WIDTH];
        const long begin = th_ceil_div(th_max(-left, 0), stride);
        const long end = th_min(output->size[TH_WIDTH],
                                th_ceil_div(th_max(input->size[TH_WIDTH] - left, 0), stride));
        for (long k = rows.begin; k < rows.end; k++) {
            const float *row = src + (k - rows.begin) * src_row + left * input->step[TH_WIDTH];
            for (long c = 0; c < count; c += PIXELS * LANES) {
                floats totals[PIXELS] = {0};
                span lanes[PIXELS];
                TH_REPEAT (v, PIXELS)
                    lanes[v] = span_of(0, count - c - v * LANES);
                for (long x = begin; x < end; x++)
                    TH_REPEAT (v, PIXELS)
                        totals[v] = multiply_add(
                            4, load_span(grad + x * grad_pixel + c + v * LANES, lanes[v]),
                            load_span(row + x * src_pixel + c + v * LANES, lanes[v]), totals[v]);
                char *at = (char *)(sums + (k * width + t) * TH_PIXEL_CHANNELS + c);
                TH_REPEAT (v, PIXELS)
                    store(at + v * VECTOR_BYTES,
                          (vector)((floats)load(at + v * VECTOR_BYTES) + totals[v]));
            }
        }
    }
}
