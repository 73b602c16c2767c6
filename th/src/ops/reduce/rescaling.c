#include "ops/reduce/rescaling.h"

#include <float.h>

#include "core/element.h"
#include "ops/reduce/accumulate.h"

/* The elements of one result. */
typedef struct {
    const th_loop *loop;
    th_dtype dtype;
    const char *first;
    bool skips_nan;
} elements;

static elements elements_of(const th_reduction_tile *tile, long result, bool skips_nan)
{
    const th_loop *kept = &tile->tiling->kept;
    return (elements){&tile->tiling->reduced, kept->dtype[TH_TILE_INPUT],
                      tile->data[TH_TILE_INPUT] + result * kept->axis[0].step[TH_TILE_INPUT],
                      skips_nan};
}

static void write_result(const th_reduction_tile *tile, long result, th_dtype from,
                         const double *value)
{
    const th_loop *kept = &tile->tiling->kept;
    th_convert_element(kept->dtype[TH_TILE_VALUES],
                       tile->data[TH_TILE_VALUES] + result * kept->axis[0].step[TH_TILE_VALUES],
                       from, value);
}

static const char *address_of(const elements *input, long index)
{
    const char *src = input->first;
    for (int a = 0; a < input->loop->rank && index > 0; a++) {
        const th_axis *axis = &input->loop->axis[a];
        src += (index < axis->size ? index : index % axis->size) * axis->step[TH_TILE_INPUT];
        index = index < axis->size ? 0 : index / axis->size;
    }
    return src;
}

static double element_at(const elements *input, long index)
{
    double element = th_load_double(input->dtype, address_of(input, index));
    return input->skips_nan && isnan(element) ? 0 : element;
}

static long count_numbers(const elements *input)
{
    long count = 0;
    for (long i = 0; i < input->loop->count; i++)
        count += !isnan(th_load_double(input->dtype, address_of(input, i)));
    return count;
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

static bool skips_nan(th_reduction kind)
{
    return kind == TH_REDUCE_NAN_SUM || kind == TH_REDUCE_NAN_MEAN;
}

static bool is_sum(th_reduction kind)
{
    return kind == TH_REDUCE_SUM || kind == TH_REDUCE_MEAN || skips_nan(kind);
}

static double rescaled(const elements *input, th_reduction kind, double parameter, double scale)
{
    /* Dividing by a power of two rounds nothing. */
    double unit = ldexp(1, ilogb(fmin(fmax(scale, DBL_MIN), DBL_MAX))), count = input->loop->count;
    if (kind == TH_REDUCE_PRODUCT)
        return scaled_product(input);
    if (is_sum(kind))
        return scaled_sum(input, unit, 0, 0) /
               (kind == TH_REDUCE_MEAN       ? count
                : kind == TH_REDUCE_NAN_MEAN ? count_numbers(input)
                                             : 1) *
               unit;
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
    if (is_sum(kind))
        return isnan(scale) || (isinf(scale) && isinf(total));
    /* Numbers this large cannot differ by so little that the square is lost. */
    bool all_equal = kind != TH_REDUCE_NORM && isfinite(total) && scale > 0x1p-400;
    return all_equal || scale == 0 || !isfinite(scale);
}

static bool is_in_range(double total, double threshold)
{
    return fabs(total) >= threshold && fabs(total) <= DBL_MAX;
}

static TH_NOINLINE void find_scales(double *scales, const th_reduction_tile *tile, bool is_min,
                                    bool skips_nan)
{
    _Alignas(TH_CACHE_LINE) double keys[TH_MAX_ACCS + TH_ACC_PADDING];
    th_pass pass = th_abs_minmax_pass(tile->tiling->kept.dtype[TH_TILE_INPUT], is_min);
    if (skips_nan) /* its keys then wrap round to the bottom */
        pass.op.key_map.offset *= -1;
    th_minmax_as_doubles(scales, tile, pass, &(th_accumulators){keys, keys, NULL});
}

void th_rescale_tile(const th_reduction_tile *tile, th_reduction kind, double parameter,
                     const double *sums, double *scales, double threshold)
{
    long first = 0;
    while (first < tile->width && is_in_range(sums[first], threshold))
        first++;
    if (first == tile->width || tile->tiling->reduced.count == 0)
        return;

    /* The magnitude that dominates each result; for a product, the one that may be a zero. */
    find_scales(scales, tile,
                kind == TH_REDUCE_PRODUCT || (kind == TH_REDUCE_NORM && parameter < 0),
                skips_nan(kind));
    for (long i = first; i < tile->width; i++) {
        if (is_in_range(sums[i], threshold) || is_already_right(kind, sums[i], scales[i]))
            continue;
        elements input = elements_of(tile, i, skips_nan(kind));
        double result = rescaled(&input, kind, parameter, scales[i]);
        result = isnan(result) ? NAN : result;
        write_result(tile, i, TH_Double, &result);
    }
}

void th_rescale_complex_sums(const th_reduction_tile *tile, th_reduction kind, const double *pairs,
                             double *scratch)
{
    th_tiling tiling = *tile->tiling;
    char *data[] = {tile->data[TH_TILE_INPUT], tile->data[TH_TILE_VALUES]};
    double *sums = scratch + tile->width;
    for (int part = 0; part < 2; part++) {
        for (int i = TH_TILE_INPUT; i <= TH_TILE_VALUES; i++) {
            tiling.kept.dtype[i] = th_to_real(tiling.kept.dtype[i]);
            data[i] += part * th_item_size(tiling.kept.dtype[i]);
        }
        for (long i = 0; i < tile->width; i++)
            sums[i] = pairs[2 * i + part];
        th_rescale_tile(&(th_reduction_tile){&tiling, data, tile->width}, kind, 0, sums, scratch,
                        0);
    }
}

/* Takes out a power of two if a product with another such number could leave the range. */
static inline long normalize(double *z)
{
    double size = fabs(z[0]) + fabs(z[1]);
    if ((size > 0x1p-250 && size < 0x1p250) || size == 0)
        return 0;
    int exponent = ilogb(fmax(fabs(z[0]), fabs(z[1])));
    z[0] = scalbn(z[0], -exponent), z[1] = scalbn(z[1], -exponent);
    return exponent;
}

/* Returns false if an element is not finite. */
static bool scaled_complex_product(double *product, const elements *input)
{
    th_dtype part = th_to_real(input->dtype);
    double z[] = {1, 0};
    long exponent = 0;
    for (long i = 0; i < input->loop->count; i++) {
        const char *src = address_of(input, i);
        double x[] = {th_load_double(part, src), th_load_double(part, src + th_item_size(part))};
        if (!isfinite(x[0]) || !isfinite(x[1]))
            return false;
        exponent += normalize(x);
        double real = z[0] * x[0] - z[1] * x[1];
        z[1] = z[0] * x[1] + z[1] * x[0], z[0] = real;
        exponent += normalize(z);
    }
    product[0] = scalbln(z[0], exponent), product[1] = scalbln(z[1], exponent);
    return true;
}

void th_rescale_complex_products(const th_reduction_tile *tile, const double *pairs)
{
    for (long i = 0; i < tile->width; i++) {
        if (is_in_range(fabs(pairs[2 * i]) + fabs(pairs[2 * i + 1]), DBL_MIN))
            continue;
        elements input = elements_of(tile, i, false);
        double product[2];
        if (scaled_complex_product(product, &input))
            write_result(tile, i, TH_ComplexDouble, product);
    }
}
