/* Indices within a batch are ints, which SIMD instructions can convert to double. */
#include "ops/factories/kernels/sequence.h"

#include "core/element.h"

/* Each half counts from its own end, which makes both ends exact. */
static void linspace(double *out, const th_sequence *s, long first, int count)
{
    const double a = s->a, b = s->b, step = th_spacing(s), from_start = first,
                 to_end = s->count - 1 - first;
    int split = th_max(0, th_min(count, s->count / 2 - first));
    for (int j = 0; j < split; j++)
        out[j] = a + (from_start + j) * step;
    for (int j = split; j < count; j++)
        out[j] = b - (to_end - j) * step;
    if (first + count == s->count)
        out[count - 1] = b;
    if (first == 0)
        out[0] = a;
}

static void logspace(double *restrict out, const th_sequence *s, const th_sequence_table *table,
                     long first, int count)
{
    linspace(out, s, first, table->in_use ? 1 : count);
    if (!table->in_use) {
        for (int j = 0; j < count; j++)
            out[j] = pow(s->c, out[j]);
        return;
    }
    double leading = pow(s->c, out[0]);
    for (int j = 0; j < count; j++)
        out[j] = leading * table->first[j];
    if (first + count == s->count)
        out[count - 1] = pow(s->c, s->b);
}

/* By the angle-sum rule, from the batch's first angle and the table's cosines and sines. */
static void cosine_window(double *restrict out, const th_sequence *s,
                          const th_sequence_table *table, long first, int count)
{
    const double angle = 2 * M_PI * first / s->period, cosine = cos(angle), sine = sin(angle);
    const double a = s->a, b = s->b, c = s->c;
    for (int j = 0; j < count; j++) {
        double x = cosine * table->first[j] - sine * table->second[j];
        x = x > 1 ? 1 : x < -1 ? -1 : x;
        out[j] = a + b * x + c * (2 * x * x - 1);
    }
}

/* Sums the series of I0, whose terms are q^k / k!^2 with q = x^2 / 4, from the last term in. */
static void bessel_i0(double *restrict sums, const double *restrict q, int count, double largest_x)
{
    for (int j = 0; j < count; j++)
        sums[j] = 1;
    /* The terms peak at k = x / 2, and this far past it are below 2^-53 of the sum. */
    double peak = fmin(largest_x, 750) / 2;
    for (int k = peak + 6.5 * sqrt(peak) + 8; k > 0; k--) {
        double scale = 1 / ((double)k * k);
        for (int j = 0; j < count; j++)
            sums[j] = 1 + sums[j] * (q[j] * scale);
    }
}

static void kaiser_window(double *restrict out, const th_sequence *s, long first, int count)
{
    const double beta = fabs(s->a), from_start = first, half = s->period / 2,
                 middle = beta * beta / 4;
    double q[TH_SEQUENCE_BATCH] = {0}, at_centre;
    for (int j = 0; j < count; j++) {
        double x = (from_start + j - half) / half;
        q[j] = middle * (1 - x * x);
    }
    bessel_i0(out, q, count, beta);
    bessel_i0(&at_centre, &middle, 1, beta);
    for (int j = 0; j < count; j++)
        out[j] /= at_centre;
}

void TH_OWN(th_sequence_batch)(void *out, const th_sequence *sequence,
                               const th_sequence_table *table, long first, int count)
{
    const th_sequence s = *sequence;
    const double from_start = first;
    double *values = out;
    switch (s.formula) {
    case TH_WHOLE_STEPS: {
        unsigned long value = s.whole_start + (unsigned long)first * s.whole_step;
        for (int j = 0; j < count; j++, value += s.whole_step)
            ((long *)out)[j] = value;
        break;
    }
    case TH_STEPS:
        for (int j = 0; j < count; j++)
            values[j] = s.a + (from_start + j) * s.b;
        break;
    case TH_FREQUENCIES:
        for (int j = 0; j < count; j++)
            values[j] = (from_start + j - (from_start + j < s.b ? 0 : (double)s.count)) * s.a;
        break;
    case TH_TRIANGLE:
        for (int j = 0; j < count; j++)
            values[j] = 1 - fabs(2 * (from_start + j) / s.period - 1);
        break;
    case TH_SPACED: linspace(values, &s, first, count); break;
    case TH_POWERS: logspace(values, &s, table, first, count); break;
    case TH_COSINES: cosine_window(values, &s, table, first, count); break;
    case TH_KAISER: kaiser_window(values, &s, first, count);
    }
}

TH_INLINE void write_triangle(long size, char *restrict out, th_triangle t, long dim)
{
    long first_row = t.upper ? 0 : th_max(0, -t.offset);
    long end_row = t.upper ? th_min(t.rows, t.columns - t.offset) : t.rows;
    for (long row = first_row; row < end_row; row++) {
        long begin = t.upper ? th_max(0, row + t.offset) : 0;
        long end = t.upper ? t.columns : th_min(t.columns, row + t.offset + 1);
        th_prefetch_run(out, (end - begin) * size, 4096);
        for (long column = begin; column < end; column++, out += size)
            th_store_bits(size, out, dim ? column : row);
    }
}

void TH_OWN(th_triangle_indices)(long size, char *out, const th_triangle *triangle, long dim)
{
    if (size == 4)
        write_triangle(4, out, *triangle, dim);
    else
        write_triangle(8, out, *triangle, dim);
}
