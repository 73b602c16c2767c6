#include "ops/pool/filters.h"

#include <math.h>

static double rounded(double value, bool single)
{
    return single ? (float)value : value;
}

static long clamped(double position, long last)
{
    return position >= last ? last : position > 0 ? (long)position : 0;
}

/* The distance between neighbouring outputs, in inputs. */
static double spacing_of(const th_pool_axis *axis, bool single)
{
    if (axis->align_corners)
        return axis->output > 1 ? rounded((axis->input - 1.0) / (axis->output - 1), single) : 0;
    return rounded(axis->factor > 0 ? 1 / axis->factor : (double)axis->input / axis->output,
                   single);
}

static long radius_of(const th_pool_axis *axis)
{
    return axis->kind == TH_LANCZOS ? 3 : axis->kind == TH_CUBIC ? 2 : axis->kind == TH_LINEAR;
}

static double sinc(double x)
{
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

/* The cubic is Keys's, with Pillow's parameter when antialiasing, and otherwise OpenCV's. */
static inline double response(const th_pool_axis *axis, double distance)
{
    double x = fabs(distance), a = axis->antialias ? -0.5 : -0.75;
    if (x >= radius_of(axis))
        return 0;
    if (axis->kind == TH_CUBIC)
        return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (x - 1) * (x - 2) * (x - 2);
    return axis->kind == TH_LINEAR ? 1 - x : sinc(x) * sinc(x / 3);
}

long th_nearest_source(const th_pool_axis *axis, long j)
{
    float position = spacing_of(axis, true) * (axis->kind == TH_NEAREST ? j : j + 0.5);
    return clamped(position, axis->input - 1);
}

long th_filter_width(const th_pool_axis *axis)
{
    double reach = radius_of(axis) * (axis->antialias ? fmax(spacing_of(axis, false), 1) : 1);
    return th_max(1, clamped(axis->antialias ? 2 * ceil(reach) + 1 : 2 * reach, axis->input));
}

static th_window linear(double *weights, const th_pool_axis *axis, double position)
{
    long below = clamped(position, axis->input - 1);
    if (below == axis->input - 1) {
        weights[0] = 1;
        return (th_window){below, 1};
    }
    weights[1] = position > 0 ? position - below : 0;
    weights[0] = 1 - weights[1];
    return (th_window){below, 2};
}

/* A tap beyond an edge reads the edge. */
static th_window cubic(double *weights, const th_pool_axis *axis, double position)
{
    long radius = radius_of(axis), last = axis->input - 1;
    long below = position < 0 ? -1 : clamped(position, last);
    long start = th_max(below + 1 - radius, 0), count = th_min(below + radius, last) + 1 - start;
    double fraction = position - below < 1 ? position - below : 1;
    for (long t = 0; t < count; t++)
        weights[t] = 0;
    for (long t = 1 - radius; t <= radius; t++)
        weights[th_min(th_max(below + t, 0), last) - start] += response(axis, t - fraction);
    return (th_window){start, count};
}

/* The filter widens to cover what shrinks into one output, and stops at the edges. */
static th_window antialiased(double *weights, long width, const th_pool_axis *axis, double center,
                             double spacing, bool single)
{
    double stretch = fmax(spacing, 1), reach = rounded(radius_of(axis) * stretch, single);
    long start = clamped(rounded(center - reach, single) + 0.5, axis->input - 1);
    long end = clamped(rounded(center + reach, single) + 0.5, axis->input);
    long count = th_max(th_min(end - start, width), 1);
    double total = 0, inverse = 1 / stretch;
    for (long t = 0; t < count; t++)
        total += weights[t] = response(axis, (start + t - center + 0.5) * inverse);
    for (long t = 0; total != 0 && t < count; t++)
        weights[t] /= total;
    return (th_window){start, count};
}

void th_filter_taps(th_windows *table, const th_pool_axis *axis, bool single)
{
    double spacing = spacing_of(axis, single), *weights = (double *)table->weights;
    double half = axis->align_corners ? 0 : 0.5;
    for (long j = 0; j < axis->output; j++, weights += table->pitch) {
        if (th_axis_copies(axis)) {
            table->at[j] = (th_window){th_nearest_source(axis, j), 1};
            weights[0] = 1;
        } else if (axis->antialias) {
            double center = rounded(spacing * (j + 0.5), single);
            table->at[j] = antialiased(weights, table->pitch, axis, center, spacing, single);
        } else {
            double position = rounded(spacing * (j + half) - half, single);
            table->at[j] = (axis->kind == TH_LINEAR ? linear : cubic)(weights, axis, position);
        }
    }
}
