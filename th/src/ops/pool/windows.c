#include "ops/pool/windows.h"

#include <math.h>

#include "base/memory.h"
#include "core/parallel.h"
#include "ops/pool/filters.h"

/* The limits of Pillow's fixed-point weights, which PyTorch's images of bytes follow. */
enum { MAX_FRACTION_BITS = 22, WEIGHT_BITS = 15 };

void th_windows_free(th_windows *table)
{
    th_free(table->at);
    th_free(table->weights);
    th_free(table->divisors);
}

static th_status begin_table(th_windows *table, long input, long output)
{
    *table = (th_windows){.input = input, .output = output, .dilation = 1};
    return th_alloc_array(&table->at, output, sizeof(th_window));
}

static th_status allocate_weights(th_windows *table, long width)
{
    table->pitch = width;
    table->step = 1;
    return th_alloc_array(&table->weights, th_work(table->output, width), sizeof(double));
}

static th_window sliding_window(const th_pool_axis *axis, long j)
{
    long start = j * axis->stride - axis->padding, count = axis->kernel;
    if (start < 0) {
        long skipped = th_ceil_div(-start, axis->dilation);
        start += skipped * axis->dilation;
        count -= skipped;
    }
    if (start >= axis->input || count <= 0)
        return (th_window){0, 0};
    if (start + (count - 1) * axis->dilation >= axis->input)
        count = th_ceil_div(axis->input - start, axis->dilation);
    return (th_window){start, count};
}

static th_window adaptive_window(const th_pool_axis *axis, long j)
{
    __int128 scaled = (__int128)j * axis->input;
    long start = scaled / axis->output, last = (scaled + axis->input - 1) / axis->output;
    return (th_window){start, last + 1 - start};
}

th_status th_windows_place(th_windows *table, const th_pool_axis *axis)
{
    TH_TRY(begin_table(table, axis->input, axis->output));
    if (axis->kind == TH_SLIDING)
        table->dilation = axis->dilation;
    for (long j = 0; j < axis->output; j++)
        table->at[j] = (axis->kind == TH_SLIDING ? sliding_window : adaptive_window)(axis, j);
    return TH_OK;
}

static long divisor_of(const th_pool_axis *axis, long j, th_window window)
{
    if (axis->divisor)
        return axis->divisor;
    if (axis->count_padding)
        return th_min(axis->kernel, axis->input + 2 * axis->padding - j * axis->stride);
    return window.count;
}

/* Every tap has one weight, a power of two, which rounds nothing and keeps the sums in range. */
static th_status weigh_average(th_windows *table, const th_pool_axis *axis)
{
    TH_TRY(th_windows_place(table, axis));
    TH_TRY(th_alloc(&table->weights, sizeof(double)));
    long first = divisor_of(axis, 0, table->at[0]), largest = 1;
    bool uniform = true;
    for (long j = 0; j < axis->output; j++) {
        long divisor = divisor_of(axis, j, table->at[j]);
        largest = th_max(largest, divisor);
        uniform &= divisor == first;
    }
    double weight = 1;
    while (weight * largest > 1)
        weight /= 2;
    *(double *)table->weights = weight;
    if (uniform && first * weight == 1)
        return TH_OK;
    TH_TRY(th_alloc_array(&table->divisors, axis->output, sizeof(double)));
    for (long j = 0; j < axis->output; j++)
        ((double *)table->divisors)[j] = divisor_of(axis, j, table->at[j]) * weight;
    return TH_OK;
}

static th_status weigh_in_doubles(th_windows *table, const th_pool_axis *axis, bool single)
{
    if (axis->kind == TH_SLIDING || axis->kind == TH_ADAPTIVE)
        return weigh_average(table, axis);
    TH_TRY(begin_table(table, axis->input, axis->output));
    TH_TRY(allocate_weights(table, th_filter_width(axis)));
    th_filter_taps(table, axis, single);
    return TH_OK;
}

/* Windows only move forwards, so those that hold an input are consecutive too. */
static th_status transpose(th_windows *table, const th_windows *of)
{
    TH_TRY(begin_table(table, of->output, of->input));
    long width = 1;
    for (long i = 0, first = 0, end = 0; i < of->input; i++) {
        while (end < of->output && of->at[end].start <= i)
            end++;
        while (first < end && of->at[first].start + of->at[first].count <= i)
            first++;
        table->at[i] = (th_window){th_min(first, of->output - 1), end - first};
        width = th_max(width, end - first);
    }
    TH_TRY(allocate_weights(table, width));
    const double *weights = (double *)of->weights, *divisors = (double *)of->divisors;
    for (long i = 0; i < of->input; i++)
        for (long t = 0; t < table->at[i].count; t++) {
            long j = table->at[i].start + t, tap = i - of->at[j].start;
            double weight = tap < of->at[j].count ? weights[j * of->pitch + tap * of->step] : 0;
            ((double *)table->weights)[i * width + t] = divisors ? weight / divisors[j] : weight;
        }
    return TH_OK;
}

static int fraction_bits(const th_windows *table)
{
    double largest = 0;
    for (long j = 0; j < table->output; j++)
        for (long t = 0; t < table->at[j].count; t++)
            largest = fmax(largest, ((double *)table->weights)[j * table->pitch + t]);
    int bits = 0;
    while (bits < MAX_FRACTION_BITS && largest * (2 << bits) + 0.5 < 1 << WEIGHT_BITS)
        bits++;
    return bits;
}

/* From doubles to floats, or else to fixed point, in place. */
static void narrow(th_windows *table, th_dtype dtype)
{
    if (dtype == TH_Byte)
        table->shift = fraction_bits(table);
    for (long j = 0; j < (table->step ? table->output : 1); j++)
        for (long t = 0; t < (table->step ? table->at[j].count : 1); t++) {
            long i = j * table->pitch + t;
            double weight = ((double *)table->weights)[i];
            if (dtype == TH_Byte)
                ((int32_t *)table->weights)[i] =
                    weight * (1 << table->shift) + copysign(0.5, weight);
            else
                ((float *)table->weights)[i] = weight;
        }
    for (long j = 0; table->divisors && j < table->output; j++)
        ((float *)table->divisors)[j] = ((double *)table->divisors)[j];
}

th_status th_windows_weigh(th_windows *table, const th_pool_axis *axis, th_dtype dtype,
                           bool transposed)
{
    *table = (th_windows){0};
    th_windows forward = {0};
    th_status status = weigh_in_doubles(transposed ? &forward : table, axis, dtype == TH_Float);
    if (status == TH_OK && transposed)
        status = transpose(table, &forward);
    th_windows_free(&forward);
    if (status == TH_OK && dtype != TH_Double)
        narrow(table, dtype);
    return status;
}
