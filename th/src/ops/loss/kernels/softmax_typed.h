/* A long row is vectorized along its classes, and anything else across the positions. */
#include "ops/loss/kernels/sum_typed.h"

TH_INLINE void F(raise_maxima)(real *restrict maxima, const real *x, long count)
{
#pragma GCC unroll 4
    for (long i = 0; i < count; i++)
        maxima[i] = F(th_clamp_min)(maxima[i], x[i]);
}

/* A NaN may be missed, since it reaches the sum of the exponentials anyway. */
static real F(row_maximum)(const real *x, long count)
{
    enum { LANES = TH_MAX_SHORT_ROW };
    real lanes[LANES];
    memcpy(lanes, x + count - LANES, sizeof lanes);
    for (long i = 0; i + LANES < count; i += LANES)
        F(raise_maxima)(lanes, x + i, LANES);
#pragma GCC unroll 5
    for (int half = LANES / 2; half > 0; half /= 2)
        F(raise_maxima)(lanes, lanes + half, half);
    return lanes[0];
}

/* Returns the sum of exp(x - maximum), and writes each unless `dst` is NULL. */
static double F(row_exponentials)(real *dst, const real *x, long count, real maximum)
{
    _Alignas(TH_CACHE_LINE) real buffer[CHUNK];
    double total = 0;
    for (long first = 0; first < count; first += CHUNK, x += CHUNK) {
        long length = th_min(CHUNK, count - first);
        real *restrict terms = dst ? dst + first : buffer;
        th_prefetch_span((const char *)x, length * sizeof(real), count * sizeof(real));
        for (long i = 0; i < length; i++)
            terms[i] = F(th_exp)(x[i] - maximum);
        total += F(scaled_sum)(terms, length, 1);
    }
    return total;
}

/* The same for each column, with its maximum. `dst` may be `x`. */
static void F(column_exponentials)(real *dst, const real *x, long classes, long stride, long count,
                                   real *restrict maxima, double *restrict totals)
{
    _Alignas(TH_CACHE_LINE) real buffer[TH_MAX_POSITIONS];
    memcpy(maxima, x, count * sizeof(real));
    memset(totals, 0, count * sizeof(double));
    for (long c = 1; c < classes; c++)
        F(raise_maxima)(maxima, x + c * stride, count);
    for (long c = 0; c < classes; c++, x += stride) {
        real *terms = dst ? dst + c * stride : buffer;
        th_prefetch_span((const char *)x, count * sizeof(real), count * sizeof(real));
        TH_IVDEP
        for (long i = 0; i < count; i++) {
            terms[i] = F(th_exp)(x[i] - maxima[i]);
            totals[i] += terms[i];
        }
    }
}

static TH_NOINLINE void F(transpose)(real *restrict dst, const real *src, long rows, long columns)
{
    for (long row = 0; row < rows; row++)
        for (long column = 0; column < columns; column++)
            dst[column * rows + row] = src[row * columns + column];
}

static void F(measure_columns)(th_logit_statistics *found, const th_logit_tile *tile, bool with_sums)
{
    _Alignas(TH_CACHE_LINE) real transposed[TH_MAX_SHORT_ROW * TH_MAX_POSITIONS];
    _Alignas(TH_CACHE_LINE) real maxima[TH_MAX_POSITIONS];
    const real *x = (const real *)tile->data;
    long count = tile->count, stride = tile->class_stride;
    if (stride == 1) {
        F(transpose)(transposed, x, count, tile->classes);
        x = transposed, stride = count;
    }
    F(column_exponentials)(NULL, x, tile->classes, stride, count, maxima, found->logs);
    for (long i = 0; i < count; i++)
        found->maxima[i] = maxima[i], found->sums[i] = 0;
    for (long c = 0; with_sums && c < tile->classes; c++)
        for (long i = 0; i < count; i++)
            found->sums[i] += x[c * stride + i];
}

static void F(measure_rows)(th_logit_statistics *found, const th_logit_tile *tile,
                            const double *weights, bool with_sums)
{
    const real *x = (const real *)tile->data;
    for (long i = 0; i < tile->count; i++, x += tile->classes) {
        found->logs[i] = 1;
        if (weights[i] == 0)
            continue;
        found->maxima[i] = F(row_maximum)(x, tile->classes);
        found->logs[i] = F(row_exponentials)(NULL, x, tile->classes, found->maxima[i]);
        found->sums[i] = with_sums ? F(scaled_sum)(x, tile->classes, 1) : 0;
    }
}

static void F(scale_columns)(real *dst, const th_logit_tile *tile, const double *scales,
                             double shift)
{
    _Alignas(TH_CACHE_LINE) real transposed[TH_MAX_SHORT_ROW * TH_MAX_POSITIONS];
    _Alignas(TH_CACHE_LINE) real maxima[TH_MAX_POSITIONS], factors[TH_MAX_POSITIONS],
        offsets[TH_MAX_POSITIONS];
    double totals[TH_MAX_POSITIONS];
    const real *x = (const real *)tile->data;
    real *terms = dst;
    long count = tile->count, stride = tile->class_stride;
    if (stride == 1) {
        F(transpose)(transposed, x, count, tile->classes);
        x = terms = transposed, stride = count;
    }
    F(column_exponentials)(terms, x, tile->classes, stride, count, maxima, totals);
    for (long i = 0; i < count; i++) {
        factors[i] = scales[i] == 0 ? 0 : scales[i] / totals[i];
        offsets[i] = shift ? scales[i] * shift : 0;
    }
    for (long c = 0; c < tile->classes; c++)
        for (long i = 0; i < count; i++) {
            real product = terms[c * stride + i] * factors[i];
            terms[c * stride + i] = (factors[i] == 0 ? 0 : product) - offsets[i];
        }
    if (terms != dst)
        F(transpose)(dst, terms, tile->classes, count);
}

static void F(scale_rows)(real *dst, const th_logit_tile *tile, const double *scales, double shift)
{
    const real *x = (const real *)tile->data;
    long classes = tile->classes;
    for (long i = 0; i < tile->count; i++, x += classes, dst += classes) {
        if (scales[i] == 0) {
            memset(dst, 0, classes * sizeof(real));
            continue;
        }
        real factor = scales[i] / F(row_exponentials)(dst, x, classes, F(row_maximum)(x, classes));
        real offset = shift ? scales[i] * shift : 0;
        for (long c = 0; c < classes; c++)
            dst[c] = dst[c] * factor - offset;
    }
}
