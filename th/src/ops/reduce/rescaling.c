#include "ops/reduce/rescaling.h"

#include <float.h>

#include "core/element.h"
#include "ops/reduce/accumulate.h"

/* The elements of one result. */
typedef struct {
    const th_loop *loop;
    th_dtype dtype;
    const char *first;
} elements;

static double element_at(const elements *input, long index)
{
    const char *src = input->first;
    for (int a = 0; a < input->loop->rank && index > 0; a++) {
        const th_axis *axis = &input->loop->axis[a];
        src += (index < axis->size ? index : index % axis->size) * axis->step[TH_TILE_INPUT];
        index = index < axis->size ? 0 : index / axis->size;
    }
    return th_load_double(input->dtype, src);
}

/* The compensated sum of x = element / unit - center, or of |x| ** power unless `power` is 0. */
static double scaled_sum(const elements *input, double unit, double center, double power)
{
    double total = 0, error = 0;
    for (long i = 0; i < input->loop->count; i++) {
        double term = element_at(input, i) / unit - center;
        term = power == 0 ? term : power == 2 ? term * term : pow(fabs(term), power);
        TH_TWO_SUM(total, error, term);
    }
    return isfinite(total) ? total + error : total;
}

static double scaled_product(const elements *input)
{
    double product = 1;
    long exponent = 0;
    for (long i = 0; i < input->loop->count; i++) {
        int product_exponent = 0, element_exponent = 0;
        product =
            frexp(product * frexp(element_at(input, i), &element_exponent), &product_exponent);
        exponent += product_exponent + element_exponent;
    }
    return scalbln(product, exponent);
}

static double rescaled(const elements *input, th_reduction kind, double parameter, double scale)
{
    /* Dividing by a power of two rounds nothing. */
    double unit = ldexp(1, ilogb(fmin(fmax(scale, DBL_MIN), DBL_MAX))), count = input->loop->count;
    if (kind == TH_REDUCE_PRODUCT)
        return scaled_product(input);
    if (kind == TH_REDUCE_SUM || kind == TH_REDUCE_MEAN)
        return scaled_sum(input, unit, 0, 0) / (kind == TH_REDUCE_MEAN ? count : 1) * unit;
    if (kind == TH_REDUCE_NORM && parameter == 2)
        return sqrt(scaled_sum(input, unit, 0, 2)) * unit;
    if (kind == TH_REDUCE_NORM) /* a high power overflows any base above 1 */
        return pow(scaled_sum(input, scale, 0, parameter), 1 / parameter) * scale;

    double mean = element_at(input, 0) / unit;
    mean += scaled_sum(input, unit, mean, 0) / count;
    double variance = scaled_sum(input, unit, mean, 2) / fmax(count - parameter, 0);
    return kind == TH_REDUCE_DEVIATION ? sqrt(variance) * unit : variance * unit * unit;
}

/* Zeros, infinities and NaN in the input are common, and their results need no slow path. */
static bool is_already_right(th_reduction kind, double total, double scale)
{
    if (kind == TH_REDUCE_PRODUCT)
        return isnan(scale) || (scale == 0 && total == 0);
    if (kind == TH_REDUCE_SUM || kind == TH_REDUCE_MEAN)
        return isnan(scale) || (isinf(scale) && isinf(total));
    /* Numbers this large cannot differ by so little that the square is lost. */
    bool all_equal = kind != TH_REDUCE_NORM && isfinite(total) && scale > 0x1p-400;
    return all_equal || scale == 0 || !isfinite(scale);
}

static bool is_in_range(double total, double threshold)
{
    return fabs(total) >= threshold && fabs(total) <= DBL_MAX;
}

static TH_NOINLINE void find_scales(double *scales, const th_reduction_tile *tile, bool is_min)
{
    TH_ACC_BUFFER(TH_MAX_ACCS) buffer;
    th_pass pass = th_abs_minmax_pass(tile->tiling->kept.dtype[TH_TILE_INPUT], is_min);
    th_minmax_as_doubles(scales, tile, pass,
                         &(th_accumulators){buffer.values, buffer.extras, NULL});
}

void th_rescale_tile(const th_reduction_tile *tile, th_reduction kind, double parameter,
                     const double *sums, double threshold)
{
    const th_loop *kept = &tile->tiling->kept;
    long first = 0;
    while (first < tile->width && is_in_range(sums[first], threshold))
        first++;
    if (first == tile->width || tile->tiling->reduced.count == 0)
        return;

    /* The magnitude that dominates each result; for a product, the one that may be a zero. */
    double scales[TH_MAX_ACCS + TH_ACC_PADDING];
    find_scales(scales, tile,
                kind == TH_REDUCE_PRODUCT || (kind == TH_REDUCE_NORM && parameter < 0));
    const long *step = kept->axis[0].step;
    for (long i = first; i < tile->width; i++) {
        if (is_in_range(sums[i], threshold) || is_already_right(kind, sums[i], scales[i]))
            continue;
        elements input = {&tile->tiling->reduced, kept->dtype[TH_TILE_INPUT],
                          tile->data[TH_TILE_INPUT] + i * step[TH_TILE_INPUT]};
        double result = rescaled(&input, kind, parameter, scales[i]);
        result = isnan(result) ? NAN : result;
        th_convert_element(kept->dtype[TH_TILE_VALUES],
                           tile->data[TH_TILE_VALUES] + i * step[TH_TILE_VALUES], TH_Double,
                           &result);
    }
}
