#include "ops/conv/kernels/winograd.h"

#include <float.h>
#include <stdlib.h>

#include "ops/conv/kernels/transposed.h"

/* The points are 0, A, -A, B, -B and infinity. These lose several times less to rounding than 1 and
 * 2 do, and their powers are exact. */
#define A 0.625f
#define B 1.5f

enum { SIDE = TH_PATCH_SIDE, TILE = TH_TILE_SIDE * TH_TILE_SIDE };

/* A result is small if it lies this many bits under the largest product beside it. */
enum { OUTPUT_BITS = 8, GRADIENT_BITS = 13 };

TH_INLINE floats scale_add(float factor, floats a, floats b)
{
    return multiply_add(4, all_lanes(factor), a, b);
}

/* The transforms of one dimension read `in` and write `out`, each with a step. */

/* The values at the points of the polynomial with `count` coefficients, 3 or 4. */
TH_INLINE void evaluate(int count, floats *out, long out_step, const floats *in, long step)
{
    const floats c0 = in[0], c1 = in[step], c2 = in[2 * step], last = in[(count - 1) * step];
    out[0] = c0;
#pragma GCC unroll 16
    for (int i = 1; i < 5; i += 2) {
        const float point = i == 1 ? A : B;
        floats even = scale_add(point * point, c2, c0);
        floats odd = count == 4 ? scale_add(point * point, last, c1) : c1;
        out[i * out_step] = scale_add(point, odd, even);
        out[(i + 1) * out_step] = scale_add(-point, odd, even);
    }
    out[5 * out_step] = last;
}

/* The transpose of Lagrange's interpolation, but for its denominators. */
TH_INLINE void transform_input(floats *out, long out_step, const floats *in, long step)
{
    const floats d0 = in[0], d1 = in[step], d2 = in[2 * step];
    const floats d3 = in[3 * step], d4 = in[4 * step], d5 = in[5 * step];
    out[0] = scale_add(A * A * B * B, d0, scale_add(-A * A - B * B, d2, d4));
#pragma GCC unroll 16
    for (int i = 1; i < 5; i += 2) {
        const float point = i == 1 ? A : B, other = i == 1 ? B : A;
        floats even = scale_add(-other * other, d2, d4), odd = scale_add(-other * other, d1, d3);
        out[i * out_step] = scale_add(point, odd, even);
        out[(i + 1) * out_step] = scale_add(-point, odd, even);
    }
    out[5 * out_step] = scale_add(A * A * B * B, d1, scale_add(-A * A - B * B, d3, d5));
}

/* The transpose of `evaluate`, with those denominators. */
TH_INLINE void transform_back(int count, floats *out, long out_step, const floats *in, long step)
{
    const float at_0 = 1 / (A * A * B * B), at_a = 1 / (2 * A * A * (A * A - B * B));
    const float at_b = 1 / (2 * B * B * (B * B - A * A));
    const floats sum_a = (in[step] + in[2 * step]) * at_a,
                 gap_a = (in[step] - in[2 * step]) * (A * at_a);
    const floats sum_b = in[3 * step] + in[4 * step], gap_b = in[3 * step] - in[4 * step];
    const floats first = in[0], last = in[5 * step];
    out[0] = scale_add(at_0, first, scale_add(at_b, sum_b, sum_a));
    out[out_step] = scale_add(B * at_b, gap_b, gap_a);
    out[2 * out_step] = scale_add(B * B * at_b, sum_b,
                                  count == 3 ? scale_add(A * A, sum_a, last) : sum_a * (A * A));
    if (count == 4)
        out[3 * out_step] = scale_add(B * B * B * at_b, gap_b, scale_add(A * A, gap_a, last));
}

/* A square with `count` on a side, to the points. Only an input's patch has SIDE. */
TH_INLINE void to_points(int count, float *dst, long point_step, const floats *src, long row_step,
                         long column_step)
{
    floats half[SIDE][SIDE], row[SIDE];
    TH_REPEAT (x, count) {
        if (count == SIDE)
            transform_input(&half[0][x], SIDE, src + x * column_step, row_step);
        else
            evaluate(count, &half[0][x], SIDE, src + x * column_step, row_step);
    }
    TH_REPEAT (y, SIDE) {
        if (count == SIDE)
            transform_input(row, 1, half[y], 1);
        else
            evaluate(count, row, 1, half[y], 1);
#pragma GCC unroll 16
        for (int x = 0; x < SIDE; x++, dst += point_step)
            *(floats *)dst = row[x];
    }
}

/* The reverse. */
TH_INLINE void from_points(int count, floats *dst, const float *src, long point_step)
{
    floats half[SIDE][TH_TILE_SIDE], line[SIDE];
    TH_REPEAT (y, SIDE) {
#pragma GCC unroll 16
        for (int x = 0; x < SIDE; x++, src += point_step)
            line[x] = *(const floats *)src;
        transform_back(count, half[y], 1, line, 1);
    }
    TH_REPEAT (x, count)
        transform_back(count, dst + x, count, &half[0][x], TH_TILE_SIDE);
}

/* Absolute values as integers, which have the same order, with NaN above infinity. */
TH_INLINE vector magnitudes(floats lanes)
{
    return (vector)((int32s)lanes & INT32_MAX);
}

/* The rounding error of every result of a tile is proportional to its largest product. Each element
 * and each tap is part of a product at 0, A or infinity, so the other points need not be read. */
TH_INLINE vector largest_products(const float *src, long point_step)
{
    const int points[] = {0, 1, SIDE - 1};
    vector top = {0};
    TH_REPEAT (i, 9) {
        const float *at = src + (points[i / 3] * SIDE + points[i % 3]) * point_step;
        top = max_lanes(4, top, magnitudes(*(const floats *)at));
    }
    return top;
}

/* In every lane, the largest of the magnitudes divided by 2^bits. It is negative for 0. */
TH_INLINE vector fraction_of_largest(vector lanes, int bits)
{
    return splat(4, reduce_max(4, lanes) - (bits << (FLT_MANT_DIG - 1)));
}

TH_INLINE bool any_above(floats lanes, vector bound)
{
#ifdef __AVX2__
    return greater_bits(4, magnitudes(lanes), bound) != 0;
#else
    vector above = greater(4, magnitudes(lanes), bound);
    return (above[0] | above[1]) != 0;
#endif
}

static strip row_of(const th_tile_grid *grid, long channel, long count)
{
    const th_planes *planes = grid->planes;
    return (strip){th_min(LANES, grid->channels - channel), planes->channel, count,
                   planes->step[TH_WIDTH]};
}

static float *element_of(const th_tile_grid *grid, long channel, long y, long x)
{
    const th_planes *planes = grid->planes;
    return grid->data + channel * planes->channel + (grid->top + y) * planes->step[TH_HEIGHT] +
           (grid->left + x) * planes->step[TH_WIDTH];
}

void TH_OWN(th_winograd_tiles)(th_points dst, const th_tile_grid *src, bool is_input, void *stage)
{
    const long halo = is_input ? 2 : 0, width = src->columns * TH_TILE_SIDE + halo;
    const long height = src->rows * TH_TILE_SIDE + halo, *size = src->planes->size;
    const long begin = th_max(-src->left, 0), end = th_min(width, size[TH_WIDTH] - src->left);
    floats *rows = stage;
    /* The padding is the same for every vector of channels, so it is written once. */
    for (long y = 0; y < height; y++) {
        bool inside = src->data && src->top + y >= 0 && src->top + y < size[TH_HEIGHT];
        for (long x = 0; x < width; x++) {
            if (inside && x == begin && begin < end)
                x = end - 1;
            else
                rows[y * width + x] = (floats){0};
        }
    }
    for (long c = 0; c < src->channels; c += LANES) {
        float *points = dst.data + c;
        for (long top = 0, y = 0; top + halo < height; top += TH_TILE_SIDE) {
            for (; y < top + TH_TILE_SIDE + halo; y++)
                if (src->data && begin < end && src->top + y >= 0 && src->top + y < size[TH_HEIGHT])
                    load_strip(rows + y * width + begin, element_of(src, c, y, begin),
                               row_of(src, c, end - begin));
            for (long x = 0; x + halo < width; x += TH_TILE_SIDE, points += dst.row_step) {
                if (is_input)
                    to_points(SIDE, points, dst.point_step, rows + top * width + x, width, 1);
                else
                    to_points(4, points, dst.point_step, rows + top * width + x, width, 1);
            }
        }
    }
}

void TH_OWN(th_winograd_weights)(th_points dst, const float *src, const th_planes *weight,
                                 long inputs, long outputs, void *stage)
{
    const long row = weight->step[TH_HEIGHT], column = weight->step[TH_WIDTH];
    const bool dense_taps = labs(column) == 1 && row == 3 * column;
    for (long o = 0; o < outputs; o += LANES) {
        const float *first = src + o * weight->outer;
        strip run = {th_min(LANES, outputs - o), weight->outer, inputs, weight->channel};
        floats *taps = stage;
        long input_step = 1, tap_step = inputs;
        if (dense_taps) {
            /* They are staged in the order of memory, as one run if the inputs are adjacent. */
            long together = weight->channel == 9 ? inputs : 1, last = column < 0 ? 8 : 0;
            run.count = 9 * together, run.step = 1;
            for (long c = 0; c < inputs; c += together)
                load_strip(taps + 9 * c, first + c * weight->channel - last, run);
            taps += last, input_step = 9, tap_step = column;
        } else {
            for (long t = 0; t < 9; t++)
                load_strip(taps + t * inputs, first + t / 3 * row + t % 3 * column, run);
        }
        for (long c = 0; c < inputs; c++)
            to_points(3, dst.data + c * dst.row_step + o, dst.point_step, taps + c * input_step,
                      3 * tap_step, tap_step);
    }
}

/* A bit for each position where no channel is above `least`. */
TH_INLINE unsigned small_positions(const floats *tile, vector least)
{
    vector smallest = magnitudes(tile[0]);
    TH_REPEAT (i, TILE - 1)
        smallest = min_lanes(4, smallest, magnitudes(tile[i + 1]));
    if (any_above((floats)smallest, least))
        return 0;
    unsigned positions = 0;
    TH_REPEAT (i, TILE)
        positions |= !any_above(tile[i], least) << i;
    return positions;
}

/* Adds NaN in the lanes where a result is not finite, and 0 in the others. */
TH_INLINE floats add_non_finite(floats sum, const floats *results, int count)
{
    floats total = results[0];
    TH_REPEAT (i, count - 1)
        total += results[i + 1];
    return scale_add(0, total, sum);
}

bool TH_OWN(th_winograd_outputs)(const th_tile_grid *dst, th_points src, const float *bias,
                                 void *stage, uint16_t *small)
{
    const long width = dst->columns * TH_TILE_SIDE, *size = dst->planes->size;
    const long height = th_min(dst->rows * TH_TILE_SIDE, size[TH_HEIGHT] - dst->top);
    floats *rows = stage, tile[TILE], non_finite = {0};
    for (long c = 0; c < dst->channels; c += LANES) {
        const strip row = row_of(dst, c, th_min(width, size[TH_WIDTH] - dst->left));
        const floats added = bias ? load_span(bias + c, span_of(0, row.channels)) : (floats){0};
        const float *points = src.data + c;
        /* Very few channels are often all small by chance. */
        const int bits = OUTPUT_BITS + th_max(0, 4 - row.channels);
        for (long top = 0; top < height; top += TH_TILE_SIDE) {
            for (long x = 0; x < width; x += TH_TILE_SIDE, points += src.row_step) {
                from_points(4, tile, points, src.point_step);
                non_finite = add_non_finite(non_finite, tile, TILE);
                TH_REPEAT (i, TILE)
                    rows[i / TH_TILE_SIDE * width + x + i % TH_TILE_SIDE] = tile[i] + added;
                *small++ = small_positions(
                    tile, fraction_of_largest(largest_products(points, src.point_step), bits));
            }
            for (long y = top; y < th_min(top + TH_TILE_SIDE, height); y++)
                store_strip(element_of(dst, c, y, 0), rows + (y - top) * width, row);
        }
    }
    return !any_above(non_finite, (vector){0});
}

bool TH_OWN(th_winograd_add_taps)(double *sums, long input_step, th_points src, long inputs,
                                  long outputs)
{
    vector top = {0};
    for (long c = 0; c < inputs; c++)
        for (long o = 0; o < outputs; o += LANES)
            top = max_lanes(4, top,
                            largest_products(src.data + c * src.row_step + o, src.point_step));
    const int32s least = (int32s)fraction_of_largest(top, GRADIENT_BITS);

    floats taps[9], non_finite = {0};
    int32s large = {0}, nonzero = {0};
    for (long c = 0; c < inputs; c++) {
        for (long o = 0; o < outputs; o += LANES) {
            from_points(3, taps, src.data + c * src.row_step + o, src.point_step);
            non_finite = add_non_finite(non_finite, taps, 9);
            for (long t = 0; t < 9; t++) {
                large -= (int32s)magnitudes(taps[t]) > least;
                nonzero -= taps[t] != 0;
                for (long i = 0; i < th_min(LANES, outputs - o); i++)
                    sums[c * input_step + t * outputs + o + i] += ((float *)&taps[t])[i];
            }
        }
    }
    long surplus = 0;
    for (int i = 0; i < LANES; i++)
        surplus += 2 * large[i] - nonzero[i];
    return surplus >= 0 && !any_above(non_finite, (vector){0});
}
