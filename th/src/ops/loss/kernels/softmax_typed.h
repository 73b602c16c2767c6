/* A long row is vectorized along its classes, and anything else across the positions. */
#include "ops/loss/kernels/sum_typed.h"

/* For x <= 0. What would be subnormal is 0, and a NaN stays. */
TH_INLINE real F(probability)(real x)
{
    return x > BY_WIDTH(-86, -707) ? F(th_fast_exp)(x) : F(th_clamp_min)(x, 0);
}

/* A NaN may be missed, since it reaches the sum of the exponentials anyway. */
TH_INLINE void F(raise_maxima)(real *restrict maxima, const real *x, long count)
{
#pragma GCC unroll 4
    for (long i = 0; i < count; i++)
        maxima[i] = F(th_clamp_min)(maxima[i], x[i]);
}

/* Rows are read a block of LANES at a time, and the last block overlaps the one before. The lanes
 * of all the rows are then folded together, so that no row waits for its own. */
static void F(row_maxima)(real *restrict maxima, const th_logit_tile *tile, const double *weights)
{
    const real *x = (const real *)tile->data;
    long last = tile->classes - LANES;
    for (long row = 0; row < tile->count; row++, x += tile->classes) {
        real *lanes = maxima + row * LANES;
#pragma GCC unroll 4
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = F(th_clamp_min)(x[lane], x[last + lane]);
        for (long c = weights[row] == 0 ? last : LANES; c < last; c += LANES)
            F(raise_maxima)(lanes, x + c, LANES);
    }
    for (long count = tile->count * LANES / 2; count >= tile->count; count /= 2) {
        TH_IVDEP
        for (long i = 0; i < count; i++)
            maxima[i] = F(th_clamp_min)(maxima[2 * i], maxima[2 * i + 1]);
    }
}

TH_INLINE void F(add_exponentials)(real *restrict sums, real *restrict terms, const real *x,
                                   real maximum, int first_lane)
{
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane++) {
        terms[lane] = F(probability)(x[lane] - maximum);
        sums[lane] += lane >= first_lane ? terms[lane] : 0;
    }
}

TH_INLINE void F(carry)(double *restrict totals, real *restrict sums, long count)
{
#pragma GCC unroll 4
    for (long i = 0; i < count; i++) {
        totals[i] += sums[i];
        sums[i] = 0;
    }
}

/* Finds each row's maximum and its sum of exp(x - maximum), and writes those terms unless `dst` is
 * NULL. Both arrays need LANES elements for each row. Rows whose weight is 0 are skipped. */
static void F(row_exponentials)(real *dst, const th_logit_tile *tile, const double *weights,
                                real *restrict maxima, double *restrict totals)
{
    _Alignas(TH_CACHE_LINE) real unused[LANES], sums[LANES] = {0};
    long classes = tile->classes, last = classes - LANES,
         ahead = tile->count * classes * sizeof(real);
    F(row_maxima)(maxima, tile, weights);
    memset(totals, 0, tile->count * LANES * sizeof(double));
    for (long row = 0; row < tile->count; row++) {
        const real *x = (const real *)tile->data + row * classes;
        real *terms = dst ? dst + row * classes : unused, maximum = maxima[row];
        double *lanes = totals + row * LANES;
        if (weights[row] != 0) {
            long c = 0;
            for (; c < last; c += LANES) {
                th_prefetch((const char *)(x + c), ahead);
                F(add_exponentials)(sums, dst ? terms + c : terms, x + c, maximum, 0);
                if (TH_UNLIKELY((c + LANES) % (LANES * SHORT_SUM) == 0))
                    F(carry)(lanes, sums, LANES);
            }
            F(add_exponentials)(sums, dst ? terms + last : terms, x + last, maximum, c - last);
            F(carry)(lanes, sums, LANES);
        }
    }
    for (long count = tile->count * LANES / 2; count >= tile->count; count /= 2) {
        TH_IVDEP
        for (long i = 0; i < count; i++)
            totals[i] = totals[2 * i] + totals[2 * i + 1];
    }
}

/* The same for each column, with its maximum. `dst` may be `x`. */
static void F(column_exponentials)(real *dst, const real *x, long classes, long stride, long count,
                                   real *restrict maxima, double *restrict totals)
{
    _Alignas(TH_CACHE_LINE) real buffer[TH_MAX_POSITIONS], sums[TH_MAX_POSITIONS] = {0};
    memcpy(maxima, x, count * sizeof(real));
    memset(totals, 0, count * sizeof(double));
    for (long c = 1; c < classes; c++)
        F(raise_maxima)(maxima, x + c * stride, count);
    for (long c = 0; c < classes; c++, x += stride) {
        real *terms = dst ? dst + c * stride : buffer;
        th_prefetch_span((const char *)x, count * sizeof(real), count * sizeof(real));
        TH_IVDEP
        for (long i = 0; i < count; i++) {
            terms[i] = F(probability)(x[i] - maxima[i]);
            sums[i] += terms[i];
        }
        if ((classes - 1 - c) % SHORT_SUM == 0)
            F(carry)(totals, sums, count);
    }
}

static TH_NOINLINE void F(transpose)(real *restrict dst, const real *src, long rows, long columns)
{
    for (long row = 0; row < rows; row++)
        for (long column = 0; column < columns; column++)
            dst[column * rows + row] = src[row * columns + column];
}

static void F(measure_columns)(th_logit_statistics *found, const th_logit_tile *tile,
                               bool with_sums)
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
    _Alignas(TH_CACHE_LINE) real maxima[TH_MAX_POSITIONS * LANES];
    _Alignas(TH_CACHE_LINE) double totals[TH_MAX_POSITIONS * LANES];
    const real *x = (const real *)tile->data;
    F(row_exponentials)(NULL, tile, weights, maxima, totals);
    for (long i = 0, count = tile->count; i < count; i++)
        found->maxima[i] = maxima[i], found->logs[i] = totals[i];
    for (long i = 0; with_sums && i < tile->count; i++)
        found->sums[i] = F(scaled_sum)(x + i * tile->classes, tile->classes, 1);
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

TH_INLINE void F(scale_block)(real *dst, const real *terms, real factor, real offset)
{
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane++)
        dst[lane] = terms[lane] * factor - offset;
}

static void F(scale_rows)(real *dst, const th_logit_tile *tile, const double *scales, double shift)
{
    _Alignas(TH_CACHE_LINE) real maxima[TH_MAX_POSITIONS * LANES];
    _Alignas(TH_CACHE_LINE) double totals[TH_MAX_POSITIONS * LANES];
    long classes = tile->classes, last = classes - LANES;
    F(row_exponentials)(dst, tile, scales, maxima, totals);
    for (long i = 0; i < tile->count; i++, dst += classes) {
        if (scales[i] == 0) {
            memset(dst, 0, classes * sizeof(real));
            continue;
        }
        real factor = scales[i] / totals[i], offset = shift ? scales[i] * shift : 0, end[LANES];
        F(scale_block)(end, dst + last, factor, offset);
        for (long c = 0; c < last; c += LANES)
            F(scale_block)(dst + c, dst + c, factor, offset);
        memcpy(dst + last, end, sizeof end);
    }
}
