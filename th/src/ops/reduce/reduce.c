#include "ops/reduce/reduce.h"

#include <float.h>

#include "core/element.h"
#include "ops/backend.h"
#include "ops/reduce/accumulate.h"
#include "ops/reduce/fast_paths.h"
#include "ops/reduce/rescaling.h"
#include "ops/reduce/staging.h"

typedef struct {
    th_reduction kind;
    double parameter;
    th_pass pass; /* the last one */
    bool has_values;
    bool rescales;
} reduction;

th_status th_reduced_shape(th_view *dst, const th_view *src, const bool *reduced, bool keepdim)
{
    dst->rank = 0;
    for (int d = 0; d < src->rank; d++) {
        bool kept = reduced && !reduced[d];
        if (kept || keepdim)
            dst->dim[dst->rank++].size = kept ? src->dim[d].size : 1;
    }
    return th_view_pack(dst);
}

static void write_out(const th_panel *panel, int operand, th_dtype to, th_dtype from, void *src)
{
    th_convert_run(to, panel->data[operand], panel->all->kept.axis[0].step[operand], from, src,
                   th_item_size(from), panel->width);
}

static bool is_adjacent(const th_panel *panel)
{
    const th_loop *kept = &panel->all->kept;
    return panel->width == 1 ||
           kept->axis[0].step[TH_PANEL_VALUES] == th_item_size(kept->dtype[TH_PANEL_VALUES]);
}

/* Gives what th_conclude does. `spare` is room for as many values. */
static bool write_reals(const th_panel *panel, const double *values, double *spare, double divisor,
                        bool root, double least)
{
    th_dtype dtype = panel->all->kept.dtype[TH_PANEL_VALUES];
    if (is_adjacent(panel) && (dtype == TH_Float || dtype == TH_Double))
        return TH_WIDEST(th_conclude)(dtype, panel->data[TH_PANEL_VALUES], values, panel->width,
                                      divisor, root, least);
    bool in_range = TH_WIDEST(th_conclude)(TH_Double, (char *)spare, values, panel->width, divisor,
                                           root, least);
    write_out(panel, TH_PANEL_VALUES, dtype, TH_Double, spare);
    return in_range;
}

/* Below this total, the terms that underflowed might have mattered. */
static double least_total(const reduction *job, const th_panel *panel)
{
    th_fold_kind kind = job->pass.fold.kind;
    if (kind == TH_FOLD_PRODUCT)
        return DBL_MIN;
    if (!th_fold_squares(kind) && job->pass.map != TH_MAP_POWER)
        return 0;
    bool narrow = kind == TH_FOLD_SQUARES && job->pass.fold.dtype == TH_Float;
    return (narrow ? 2.0 * FLT_MIN : 2 * DBL_MIN) * panel->all->reduced.count;
}

static void reduce_by_keys(const void *context, const th_panel *panel)
{
    const reduction *job = context;
    const th_fold *fold = &job->pass.fold;
    TH_TOTALS_ROOM(TH_MOST_TOTALS) room;
    th_fold_panel(panel, &job->pass, &(th_totals){room.values, room.extras, NULL});
    if (fold->kind == TH_FOLD_FIRST_BEST)
        write_out(panel, TH_PANEL_POSITIONS, TH_Long, TH_Long, room.extras);
    if (job->has_values) {
        th_dtype to = fold->ranking.stops_early ? TH_Bool : panel->all->kept.dtype[TH_PANEL_VALUES];
        bool direct = th_same_bits(to, fold->dtype) && is_adjacent(panel);
        TH_WIDEST(th_restore_elements)(fold,
                                       direct ? panel->data[TH_PANEL_VALUES] : (char *)room.values,
                                       room.values, panel->width);
        if (!direct)
            write_out(panel, TH_PANEL_VALUES, to, fold->dtype, room.values);
    }
}

static void reduce_by_sums(const void *context, const th_panel *panel)
{
    const reduction *job = context;
    TH_TOTALS_ROOM(TH_MOST_TOTALS) room;
    th_fold_panel(panel, &job->pass, &(th_totals){room.values, room.extras, NULL});
    if (job->pass.fold.dtype == TH_Long) {
        write_out(panel, TH_PANEL_VALUES, panel->all->kept.dtype[TH_PANEL_VALUES], TH_Long,
                  room.values);
        return;
    }
    bool powers = job->pass.map == TH_MAP_POWER, root = th_fold_squares(job->pass.fold.kind);
    for (long i = 0; powers && i < panel->width; i++)
        room.extras[i] = pow(room.values[i], 1 / job->parameter);
    double least = least_total(job, panel);
    bool in_range =
        write_reals(panel, powers ? room.extras : room.values, room.extras,
                    job->kind == TH_REDUCE_MEAN ? panel->all->reduced.count : 1, root, least);
    if (job->rescales && (!in_range || powers))
        th_rescale_panel(panel, job->kind, job->parameter, room.values, least);
}

/* Two passes, so that nothing cancels. The mean is measured from the first element, which makes it
 * exact for elements that are all equal. */
static void reduce_spread(const void *context, const th_panel *panel)
{
    const reduction *job = context;
    const th_loop *kept = &panel->all->kept;
    TH_TOTALS_ROOM(TH_MOST_TOTALS) room;
    _Alignas(TH_CACHE_LINE) double centres[TH_MOST_TOTALS + TH_SPARE_TOTALS];
    th_totals totals = {room.values, room.extras, centres};
    long count = panel->all->reduced.count;
    if (count > 0) {
        th_pass first = {.fold = {.kind = TH_FOLD_DEVIATIONS, .dtype = job->pass.fold.dtype}};
        th_convert_run(TH_Double, centres, sizeof *centres, kept->dtype[TH_PANEL_ELEMENTS],
                       panel->data[TH_PANEL_ELEMENTS], kept->axis[0].step[TH_PANEL_ELEMENTS],
                       panel->width);
        memset(centres + panel->width, 0, TH_SPARE_TOTALS * sizeof *centres);
        th_fold_panel(panel, &first, &totals);
        TH_WIDEST(th_conclude)(TH_Double, (char *)room.values, room.values, panel->width, -count,
                               false, 0);
        th_block row = {
            .data = (char *)centres, .rows = 1, .columns = panel->width, .across = true};
        TH_WIDEST(th_spread)(TH_SPREAD_SUBTRACT, TH_Double, (char *)centres, 0, &row, room.values);
    }
    th_fold_panel(panel, &job->pass, &totals);
    double freedom = count - job->parameter;
    bool root = job->kind == TH_REDUCE_DEVIATION;
    double least = root ? least_total(job, panel) : 0;
    bool in_range = write_reals(panel, room.values, room.extras,
                                count == 0 || freedom < 0 ? 0 : freedom, root, least);
    /* The squares of narrower elements are safe in a double. */
    if (job->rescales && !in_range && kept->dtype[TH_PANEL_ELEMENTS] == TH_Double)
        th_rescale_panel(panel, job->kind, job->parameter, room.values, least);
}

static void reduce_log_sum_exp(const void *context, const th_panel *panel)
{
    const reduction *job = context;
    TH_TOTALS_ROOM(TH_MOST_TOTALS) room;
    _Alignas(TH_CACHE_LINE) double peaks[TH_MOST_TOTALS + TH_SPARE_TOTALS];
    th_totals totals = {room.values, room.extras, peaks};
    th_dtype dtype = panel->all->kept.dtype[TH_PANEL_ELEMENTS];
    th_pass first = th_extreme_pass(th_is_floating(dtype) ? dtype : job->pass.fold.dtype, false);
    th_fold_panel(panel, &first, &(th_totals){room.values, room.extras, NULL});
    th_keys_to_doubles(room.extras, &first, room.values, panel->width);
    /* An infinite peak counts as 0, or its own distance would be NaN. */
    TH_WIDEST(th_start_totals)(8, peaks, panel->width, 0);
    memset(room.extras + panel->width, 0, TH_SPARE_TOTALS * sizeof(double));
    TH_WIDEST(th_settle)(peaks, room.extras, panel->width);

    th_fold_panel(panel, &job->pass, &totals);
    TH_WIDEST(th_map_in_place)(TH_MAP_LOG, TH_Double, room.values, panel->width, 0);
    TH_WIDEST(th_settle)(room.values, peaks, panel->width);
    write_reals(panel, room.values, room.extras, 1, false, 0);
}

/* Without a float's sign, and taken as unsigned, the bits are least for a zero. `all` looks for
 * one, and `any` for anything larger. */
static th_pass truth_pass(th_dtype dtype, bool all)
{
    int64_t sign = th_lowest_key(th_item_size(dtype));
    th_ranking ranking = {.keep = th_is_floating(dtype) ? ~sign : -1,
                          .flip = all ? ~sign : sign,
                          .stops_early = true,
                          .enough = all ? ~sign : sign + 1};
    return (th_pass){.fold = {TH_FOLD_BEST, dtype, ranking}};
}

static th_pass sum_pass(th_fold_kind kind, th_dtype dtype, th_map_kind map, double power)
{
    return (th_pass){.fold = {.kind = kind, .dtype = dtype}, .map = map, .power = power};
}

static th_pass total_pass(th_dtype from, th_dtype working)
{
    if (from == TH_Float && working == TH_Double)
        return sum_pass(TH_FOLD_WIDE_SUM, from, TH_MAP_NONE, 0);
    bool as_stored = working == TH_Float && th_is_floating(from) && from != TH_Double;
    return sum_pass(TH_FOLD_SUM, as_stored ? from : working, TH_MAP_NONE, 0);
}

static th_pass norm_pass(th_dtype from, th_dtype working, double power)
{
    if (isinf(power))
        return th_magnitude_pass(th_is_floating(from) ? from : working, power < 0);
    if (power == 2 && from == TH_Float && working == TH_Double)
        return sum_pass(TH_FOLD_WIDE_SQUARES, from, TH_MAP_NONE, 0);
    if (power == 1 || power == 2)
        return sum_pass(power == 1 ? TH_FOLD_MAGNITUDES : TH_FOLD_SQUARES, working, TH_MAP_NONE, 0);
    if (power == 0)
        return sum_pass(TH_FOLD_SUM, working, TH_MAP_NONZERO, 0);
    return sum_pass(TH_FOLD_SUM, TH_Double, TH_MAP_POWER, power);
}

static th_pass last_pass(th_reduction kind, double parameter, th_dtype from, th_dtype to,
                         bool locates)
{
    th_dtype working = th_working_type(to);
    /* Products and deviations of Float are carried in Double as it is. */
    th_dtype carried = from == TH_Float && working == TH_Double ? from : working;
    switch (kind) {
    case TH_REDUCE_SUM: return to == TH_Bool ? truth_pass(from, false) : total_pass(from, working);
    case TH_REDUCE_PRODUCT:
        return to == TH_Bool ? truth_pass(from, true)
                             : sum_pass(TH_FOLD_PRODUCT, carried, TH_MAP_NONE, 0);
    case TH_REDUCE_MEAN: return total_pass(from, working);
    case TH_REDUCE_VARIANCE:
    case TH_REDUCE_DEVIATION: return sum_pass(TH_FOLD_SQUARED_DEVIATIONS, carried, TH_MAP_NONE, 0);
    case TH_REDUCE_NORM: return norm_pass(from, working, parameter);
    case TH_REDUCE_LOG_SUM_EXP: return sum_pass(TH_FOLD_SUM, working, TH_MAP_EXP, 0);
    case TH_REDUCE_ANY:
    case TH_REDUCE_ALL: return truth_pass(from, kind == TH_REDUCE_ALL);
    default: break;
    }
    /* Any byte but 0 is true, so Bool must be converted for its elements to tie. */
    th_pass pass =
        th_extreme_pass(locates && from == TH_Bool ? TH_Byte : from, kind == TH_REDUCE_MIN);
    pass.fold.kind = locates ? TH_FOLD_FIRST_BEST : TH_FOLD_BEST;
    return pass;
}

static th_status check_has_result(const reduction *job, const th_view *src, const bool *reduced)
{
    bool is_norm = job->kind == TH_REDUCE_NORM;
    if (is_norm ? !(job->parameter < 0 || isinf(job->parameter))
                : job->kind != TH_REDUCE_MAX && job->kind != TH_REDUCE_MIN)
        return TH_OK;
    bool is_about_dim = !is_norm && (reduced || job->pass.fold.kind == TH_FOLD_FIRST_BEST);
    for (int d = 0; d < src->rank; d++)
        if (src->dim[d].size == 0 && (!reduced || reduced[d]))
            return th_fail(is_about_dim ? TH_EINDEX : TH_EVALUE,
                           "there is no result, since dimension %d of %s is empty", d,
                           th_view_text(src).str);
    return TH_OK;
}

static reduction job_for(const th_reduction_call *call)
{
    th_pass pass =
        last_pass(call->kind, call->parameter, call->src->dtype, call->to, call->positions);
    return (reduction){call->kind, call->parameter, pass, call->values,
                       call->rescales && th_is_floating(call->src->dtype)};
}

static void run_panels(th_panels *panels, const reduction *job, const th_reduction_call *call)
{
    th_panels_cut(panels, call->positions,
                  job->pass.fold.dtype != call->src->dtype || job->pass.map);
    th_panels_run(panels,
                  th_fold_ranks(&job->pass.fold)                      ? reduce_by_keys
                  : job->pass.fold.kind == TH_FOLD_SQUARED_DEVIATIONS ? reduce_spread
                  : job->kind == TH_REDUCE_LOG_SUM_EXP                ? reduce_log_sum_exp
                                                                      : reduce_by_sums,
                  job);
}

void th_reduce_directly(const th_reduction_call *call)
{
    reduction job = job_for(call);
    th_panels panels;
    th_panels_sort(&panels, call->values, call->positions, call->src, call->reduced);
    run_panels(&panels, &job, call);
}

static th_status reduce_on(th_device *device, const th_reduction_call *call,
                           const th_panels *panels)
{
    th_reduction kind = call->kind;
    if (call->to == TH_Bool && (kind == TH_REDUCE_SUM || kind == TH_REDUCE_PRODUCT))
        kind = kind == TH_REDUCE_SUM ? TH_REDUCE_ANY : TH_REDUCE_ALL;
    return device->backend->reduce(device, kind, call->parameter, th_working_type(call->to),
                                   &panels->kept, &panels->reduced, call->values, call->positions);
}

static th_status reduce(th_reduction_call *call)
{
    const th_view *values = call->values, *positions = call->positions, *src = call->src;
    /* The norm of one element is its magnitude, which a power could overflow, lose or round. */
    if (call->kind == TH_REDUCE_NORM && call->parameter != 0 && th_view_count(src) > 0 &&
        th_view_count(src) == th_view_count(values))
        call->parameter = 1;
    if (positions && th_locate_few(call))
        return TH_OK;
    reduction job = job_for(call);
    TH_TRY(check_has_result(&job, src, call->reduced));
    if (th_view_count(values ? values : positions) == 0)
        return TH_OK;

    th_panels panels;
    th_panels_sort(&panels, values, positions, src, call->reduced);
    if (th_view_device(src))
        return reduce_on(th_view_device(src), call, &panels);
    if (!th_reduce_reordered(call, &panels))
        run_panels(&panels, &job, call);
    return TH_OK;
}

th_status th_reduce_as(th_dtype to, th_reduction kind, double parameter, const th_view *values,
                       const th_view *positions, const th_view *src, const bool *reduced)
{
    return reduce(
        &(th_reduction_call){to, kind, parameter, values, positions, src, reduced, false});
}

th_status th_reduce(th_reduction kind, double parameter, const th_view *values,
                    const th_view *positions, const th_view *src, const bool *reduced)
{
    th_dtype to = (values ? values : src)->dtype;
    return reduce(&(th_reduction_call){to, kind, parameter, values, positions, src, reduced, true});
}
