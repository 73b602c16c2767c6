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

static double element(const elements *all, long index)
{
    const char *src = all->first;
    for (int a = 0; a < all->loop->rank && index > 0; a++) {
        const th_axis *axis = &all->loop->axis[a];
        src += (index < axis->size ? index : index % axis->size) * axis->step[TH_PANEL_ELEMENTS];
        index = index < axis->size ? 0 : index / axis->size;
    }
    return th_load_double(all->dtype, src);
}

/* Of each element over `unit`, less `centre`; or of a power of its magnitude, unless that is 0. */
static double scaled_sum(const elements *all, double unit, double centre, double power)
{
    double total = 0, error = 0;
    for (long i = 0; i < all->loop->count; i++) {
        double term = element(all, i) / unit - centre;
        term = power == 0 ? term : power == 2 ? term * term : pow(fabs(term), power);
        double sum = total + term, added = sum - total;
        error += (total - (sum - added)) + (term - added);
        total = sum;
    }
    return isfinite(total) ? total + error : total;
}

static double scaled_product(const elements *all)
{
    double product = 1;
    long exponent = 0;
    for (long i = 0; i < all->loop->count; i++) {
        int ours = 0, theirs = 0;
        product = frexp(product * frexp(element(all, i), &theirs), &ours);
        exponent += ours + theirs;
    }
    return scalbln(product, exponent);
}

static double rescaled(const elements *all, th_reduction kind, double parameter, double peak)
{
    /* Dividing by a power of two rounds nothing. */
    double unit = ldexp(1, ilogb(fmin(fmax(peak, DBL_MIN), DBL_MAX))), count = all->loop->count;
    if (kind == TH_REDUCE_PRODUCT)
        return scaled_product(all);
    if (kind == TH_REDUCE_SUM || kind == TH_REDUCE_MEAN)
        return scaled_sum(all, unit, 0, 0) / (kind == TH_REDUCE_MEAN ? count : 1) * unit;
    if (kind == TH_REDUCE_NORM && parameter == 2)
        return sqrt(scaled_sum(all, unit, 0, 2)) * unit;
    if (kind == TH_REDUCE_NORM) /* a high power overflows for any base but the peak's own 1 */
        return pow(scaled_sum(all, peak, 0, parameter), 1 / parameter) * peak;

    double mean = element(all, 0) / unit;
    mean += scaled_sum(all, unit, mean, 0) / count;
    double variance = scaled_sum(all, unit, mean, 2) / fmax(count - parameter, 0);
    return kind == TH_REDUCE_DEVIATION ? sqrt(variance) * unit : variance * unit * unit;
}

/* Zeros, infinities and NaN are common, and their totals need no slow path. */
static bool is_explained(th_reduction kind, double total, double peak)
{
    if (kind == TH_REDUCE_PRODUCT)
        return isnan(peak) || (peak == 0 && total == 0);
    if (kind == TH_REDUCE_SUM || kind == TH_REDUCE_MEAN)
        return isnan(peak) || (isinf(peak) && isinf(total));
    /* Numbers this large cannot differ by so little that the square is lost. */
    bool all_equal = kind != TH_REDUCE_NORM && isfinite(total) && peak > 0x1p-400;
    return all_equal || peak == 0 || !isfinite(peak);
}

static bool is_in_range(double total, double least)
{
    return fabs(total) >= least && fabs(total) <= DBL_MAX;
}

static TH_NOINLINE void find_peaks(double *peaks, const th_panel *panel, bool smallest)
{
    TH_TOTALS_ROOM(TH_MOST_TOTALS) room;
    th_pass pass = th_magnitude_pass(panel->all->kept.dtype[TH_PANEL_ELEMENTS], smallest);
    th_fold_panel(panel, &pass, &(th_totals){room.values, room.extras, NULL});
    th_keys_to_doubles(peaks, &pass, room.values, panel->width);
}

void th_rescale_panel(const th_panel *panel, th_reduction kind, double parameter,
                      const double *totals, double least)
{
    const th_loop *kept = &panel->all->kept;
    long first = 0;
    while (first < panel->width && is_in_range(totals[first], least))
        first++;
    if (first == panel->width || panel->all->reduced.count == 0)
        return;

    /* The magnitude that dominates each result; for a product, the one that may be a zero. */
    double peaks[TH_MOST_TOTALS + TH_SPARE_TOTALS];
    find_peaks(peaks, panel,
               kind == TH_REDUCE_PRODUCT || (kind == TH_REDUCE_NORM && parameter < 0));
    const long *step = kept->axis[0].step;
    for (long i = first; i < panel->width; i++) {
        if (is_in_range(totals[i], least) || is_explained(kind, totals[i], peaks[i]))
            continue;
        elements all = {&panel->all->reduced, kept->dtype[TH_PANEL_ELEMENTS],
                        panel->data[TH_PANEL_ELEMENTS] + i * step[TH_PANEL_ELEMENTS]};
        double result = rescaled(&all, kind, parameter, peaks[i]);
        result = isnan(result) ? NAN : result;
        th_convert_element(kept->dtype[TH_PANEL_VALUES],
                           panel->data[TH_PANEL_VALUES] + i * step[TH_PANEL_VALUES], TH_Double,
                           &result);
    }
}
