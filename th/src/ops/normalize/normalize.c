/* Sums are doubles, taken about a value near the mean so that little cancels. For floats the set's
 * first element is near enough. Doubles take the sums again about the mean that it gave. */
#include "ops/normalize/normalize.h"

#include <string.h>

#include "base/memory.h"
#include "ops/copy/strided_copy.h"
#include "ops/normalize/tiles.h"
#include "simd/reals.h"

/* Each part of a layer's backward pass has sums of its own for the parameters' gradients. */
enum { MAX_LAYER_PARTS = 32, MIN_LAYER_TILES = 2 };

/* A tile's share of the job's statistics. */
typedef struct {
    double *centers, *offsets, *variances;
} statistics;

static statistics statistics_of(const th_norm_tile *tile)
{
    double *first = tile->tiling->job->statistics + tile->first_set;
    long sets = th_set_count(tile->tiling->job);
    return (statistics){first + TH_CENTERS * sets, first + TH_OFFSETS * sets,
                        first + TH_VARIANCES * sets};
}

/* The weight or bias of one of the tile's channels. */
TH_INLINE double parameter_at(const th_norm_tile *tile, const char *data, long channel, double none)
{
    const th_normalization *job = tile->tiling->job;
    return data && !job->is_layer ? th_get_real(job->dtype, data, tile->first_channel + channel)
                                  : none;
}

/* Gives each cell its set's value. */
static void spread(const th_norm_tile *tile, int coefficient, const double *values)
{
    long cells = tile->block.cells / tile->sets;
    double *dst = tile->coefficients[coefficient];
    if (cells == 1) {
        memcpy(dst, values, tile->sets * sizeof *values);
        return;
    }
    for (long set = 0; set < tile->sets; set++)
        for (long i = 0; i < cells; i++)
            *dst++ = values[set];
}

/* Leaves the totals of each channel, or of each set, at the front of the tile's sums. */
static void add_neighbours(const th_norm_tile *tile, long totals, long each)
{
    for (long i = 0; each > 1 && i < totals; i++) {
        double sum = 0, product = 0;
        for (long cell = i * each; cell < (i + 1) * each; cell++)
            sum += tile->sums[cell], product += tile->products[cell];
        tile->sums[i] = sum, tile->products[i] = product;
    }
}

static void sum_sets(const th_norm_tile *tile, double *centers)
{
    long cells = tile->block.cells / tile->sets;
    if (tile->block.rows == 1 && cells > 1) { /* each set is one run */
        th_norm_tile merged = *tile;
        merged.block.cells = tile->sets, merged.block.length *= cells;
        merged.coefficients[TH_CENTER] = centers;
        th_sum_tile(&merged);
        return;
    }
    spread(tile, TH_CENTER, centers);
    th_sum_tile(tile);
    add_neighbours(tile, tile->sets, cells);
}

static void refine_statistics(const th_norm_tile *tile, statistics sets)
{
    const th_normalization *job = tile->tiling->job;
    sum_sets(tile, sets.centers);
    double share = 1.0 / th_set_size(job);
    for (long set = 0; set < tile->sets; set++) {
        double shift = job->is_centered ? tile->sums[set] * share : 0;
        double variance = tile->products[set] * share - shift * shift;
        double mean = sets.centers[set] + shift;
        double center = job->dtype == TH_Float ? (float)mean : mean;
        sets.offsets[set] = sets.centers[set] - center + shift;
        sets.centers[set] = center;
        sets.variances[set] = variance < 0 ? 0 : variance;
    }
}

static void measure(const th_norm_tile *tile, statistics sets)
{
    const th_normalization *job = tile->tiling->job;
    long step = job->group * job->plane;
    for (long set = 0; set < tile->sets; set++)
        sets.centers[set] =
            job->is_centered ? th_get_real(job->dtype, tile->block.src, set * step) : 0;
    refine_statistics(tile, sets);
    if (job->dtype == TH_Double && job->is_centered)
        refine_statistics(tile, sets);
}

static void load_statistics(const th_norm_tile *tile, statistics sets)
{
    TH_WIDEST(th_inverse_deviations)(tile->inverse_deviations, sets.variances, tile->sets,
                                     tile->tiling->job->eps);
    spread(tile, TH_CENTER, sets.centers);
}

static void set_forward_coefficients(const th_norm_tile *tile, statistics sets)
{
    const th_normalization *job = tile->tiling->job;
    load_statistics(tile, sets);
    spread(tile, TH_SCALE, tile->inverse_deviations);
    spread(tile, TH_SHIFT, sets.offsets);
    double *scales = tile->coefficients[TH_SCALE], *shifts = tile->coefficients[TH_SHIFT];
    for (long channel = 0, repeat = tile->tiling->repeat; channel < tile->channels; channel++) {
        long cell = channel * repeat;
        double scale = scales[cell] * parameter_at(tile, job->weight, channel, 1);
        double bias = parameter_at(tile, job->bias, channel, 0);
        double shift = job->is_fixed ? bias : bias - shifts[cell] * scale;
        do
            scales[cell] = scale, shifts[cell] = shift;
        while (++cell < (channel + 1) * repeat);
    }
}

static void normalize_tile(const th_norm_tile *tile)
{
    statistics sets = statistics_of(tile);
    if (!tile->tiling->job->is_fixed)
        measure(tile, sets);
    set_forward_coefficients(tile, sets);
    th_map_tile(tile, TH_STANDARDIZE);
}

th_status th_normalize(const th_normalization *job)
{
    th_norm_tiling tiling = th_split_normalization(job, LONG_MAX, 1);
    return th_visit_norm_tiles(&tiling, normalize_tile);
}

/* The parameters' gradients, as a row of each for every sample or every part of a layer. */
typedef struct {
    double *weights, *biases;
    long rows, pitch;
} partial_sums;

TH_INLINE double standardized_product(const th_norm_tile *tile, statistics sets, long set,
                                      long channel)
{
    double product = tile->products[channel] - sets.offsets[set] * tile->sums[channel];
    return product * tile->inverse_deviations[set];
}

/* Turns the sums of each cell into those of each set, of grad * weight and of that times the
 * standardized input. The parameters' gradients are steps on the way. */
static void sum_gradients(const th_norm_tile *tile, statistics sets)
{
    const th_normalization *job = tile->tiling->job;
    const partial_sums *partial = tile->tiling->context;
    long first = tile->sample * partial->pitch + tile->first_channel;
    th_sum_tile(tile);
    add_neighbours(tile, tile->channels, tile->tiling->repeat);
    if (job->is_layer) { /* whose weight is in the sums already */
        for (long set = 0; set < tile->sets; set++)
            tile->products[set] = standardized_product(tile, sets, set, set);
        return;
    }
    for (long set = 0, channel = 0; set < tile->sets; set++)
        for (; channel < (set + 1) * job->group; channel++) {
            double sum = tile->sums[channel], weight = parameter_at(tile, job->weight, channel, 1);
            double product = standardized_product(tile, sets, set, channel);
            if (partial->weights)
                partial->weights[first + channel] = product, partial->biases[first + channel] = sum;
            tile->sums[channel] = sum * weight, tile->products[channel] = product * weight;
        }
    add_neighbours(tile, tile->sets, job->group);
}

static void differentiate_tile(const th_norm_tile *tile)
{
    const th_normalization *job = tile->tiling->job;
    const partial_sums *partial = tile->tiling->context;
    statistics sets = statistics_of(tile);
    (job->is_layer || job->is_fixed ? set_forward_coefficients : load_statistics)(tile, sets);
    if (partial->weights || !job->is_fixed)
        sum_gradients(tile, sets);
    if (partial->weights && job->is_layer)
        TH_WIDEST(th_add_weight_gradients)(&tile->block, tile->coefficients,
                                           partial->weights + tile->part * partial->pitch,
                                           partial->biases + tile->part * partial->pitch);
    if (job->is_fixed) {
        th_norm_tile scaling = *tile;
        scaling.block.src = tile->block.grad;
        memset(tile->coefficients[TH_CENTER], 0, tile->block.cells * sizeof(double));
        memset(tile->coefficients[TH_SHIFT], 0, tile->block.cells * sizeof(double));
        th_map_tile(&scaling, TH_STANDARDIZE);
        return;
    }
    double share = 1.0 / th_set_size(job), *shifts = tile->sums, *slopes = tile->products;
    for (long set = 0; set < tile->sets; set++) {
        slopes[set] *= -share * tile->inverse_deviations[set];
        shifts[set] = job->is_centered ? -shifts[set] * share - sets.offsets[set] * slopes[set] : 0;
    }
    spread(tile, TH_SCALE, tile->inverse_deviations);
    spread(tile, TH_SHIFT, shifts);
    spread(tile, TH_SLOPE, slopes);
    for (long channel = 0, cell = 0; !tile->block.weight && channel < tile->channels; channel++)
        for (; cell < (channel + 1) * tile->tiling->repeat; cell++)
            tile->coefficients[TH_GAIN][cell] = parameter_at(tile, job->weight, channel, 1);
    th_map_tile(tile, TH_STANDARDIZE_BACKWARD);
}

static void write_total(const th_normalization *job, char *dst, double *rows,
                        const partial_sums *partial, long count)
{
    if (!dst)
        return;
    for (long row = 1; row < partial->rows; row++)
        for (long i = 0; i < count; i++)
            rows[i] += rows[row * partial->pitch + i];
    th_copy_1d(job->dtype, dst, th_item_size(job->dtype), TH_Double, rows, sizeof *rows, count);
}

th_status th_normalize_backward(const th_normalization *job)
{
    bool has_parameters = job->weight_grad || job->bias_grad;
    th_norm_tiling tiling = job->is_layer && has_parameters
                                ? th_split_normalization(job, MAX_LAYER_PARTS, MIN_LAYER_TILES)
                                : th_split_normalization(job, LONG_MAX, 1);
    long count = job->is_layer ? job->plane : job->channels;
    partial_sums partial = {.rows = job->is_layer ? th_ceil_div(tiling.tiles, tiling.part)
                                                  : job->samples,
                            .pitch = job->is_layer ? th_padded_cells(count) : count};
    if (has_parameters) {
        long length = partial.rows * partial.pitch;
        TH_TRY(th_alloc_array(&partial.weights, length, 2 * sizeof(double)));
        memset(partial.weights, 0, length * 2 * sizeof(double));
        partial.biases = partial.weights + length;
    }
    tiling.context = &partial;
    th_status status = th_visit_norm_tiles(&tiling, differentiate_tile);
    if (status == TH_OK) {
        write_total(job, job->weight_grad, partial.weights, &partial, count);
        write_total(job, job->bias_grad, partial.biases, &partial, count);
    }
    if (has_parameters)
        th_free_or_cache(partial.weights);
    return status;
}
