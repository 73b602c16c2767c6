#include "ops/reduce/reduce.h"

#include <float.h>
#include <math.h>

#include "ops/backend.h"
#include "ops/reduce/accumulate.h"
#include "ops/reduce/fast_paths.h"
#include "ops/reduce/rescaling.h"
#include "ops/reduce/staging.h"

typedef struct {
    th_reduction kind;
    double parameter;
    th_pass pass; /* the final pass */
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

static void write_out(const th_reduction_tile *tile, int operand, th_dtype to, th_dtype from,
                      void *src)
{
    th_copy_1d(to, tile->data[operand], tile->tiling->kept.axis[0].step[operand], from, src,
               th_item_size(from), tile->width);
}

static bool has_contiguous_output(const th_reduction_tile *tile)
{
    const th_loop *kept = &tile->tiling->kept;
    return tile->width == 1 ||
           kept->axis[0].step[TH_TILE_VALUES] == th_item_size(kept->dtype[TH_TILE_VALUES]);
}

/* Returns what th_finalize does. `scratch` holds as many doubles as `values`. */
static bool write_floats(const th_reduction_tile *tile, const double *values, double *scratch,
                         double divisor, bool root, double threshold)
{
    th_dtype dtype = tile->tiling->kept.dtype[TH_TILE_VALUES];
    if (has_contiguous_output(tile) && (dtype == TH_Float || dtype == TH_Double))
        return TH_WIDEST(th_finalize)(dtype, tile->data[TH_TILE_VALUES], values, tile->width,
                                      divisor, root, threshold);
    bool in_range = TH_WIDEST(th_finalize)(TH_Double, (char *)scratch, values, tile->width, divisor,
                                           root, threshold);
    write_out(tile, TH_TILE_VALUES, dtype, TH_Double, scratch);
    return in_range;
}

/* Below this sum, the terms that underflowed might have mattered. */
static double underflow_threshold(const reduction *job, const th_reduction_tile *tile)
{
    th_acc_kind kind = job->pass.op.kind;
    if (kind == TH_ACC_PRODUCT)
        return DBL_MIN;
    if (!th_acc_is_squared(kind) && job->pass.map != TH_MAP_POWER)
        return 0;
    bool narrow = kind == TH_ACC_SQUARES && job->pass.op.dtype == TH_Float;
    return (narrow ? 2.0 * FLT_MIN : 2 * DBL_MIN) * tile->tiling->reduced.count;
}

static void reduce_by_keys(const void *context, const th_reduction_tile *tile)
{
    const reduction *job = context;
    const th_acc_op *op = &job->pass.op;
    TH_ACC_BUFFER(TH_MAX_ACCS) buffer;
    th_accumulate_tile(tile, &job->pass, &(th_accumulators){buffer.values, buffer.extras, NULL});
    if (op->kind == TH_ACC_ARGMAX)
        write_out(tile, TH_TILE_INDICES, TH_Long, TH_Long, buffer.extras);
    if (job->has_values) {
        th_dtype to =
            op->key_map.short_circuits ? TH_Bool : tile->tiling->kept.dtype[TH_TILE_VALUES];
        bool direct = th_same_bits(to, op->dtype) && has_contiguous_output(tile);
        TH_WIDEST(th_keys_to_elements)(op,
                                       direct ? tile->data[TH_TILE_VALUES] : (char *)buffer.values,
                                       buffer.values, tile->width);
        if (!direct)
            write_out(tile, TH_TILE_VALUES, to, op->dtype, buffer.values);
    }
}

static void reduce_by_sums(const void *context, const th_reduction_tile *tile)
{
    const reduction *job = context;
    TH_ACC_BUFFER(TH_MAX_ACCS) buffer;
    th_accumulate_tile(tile, &job->pass, &(th_accumulators){buffer.values, buffer.extras, NULL});
    if (job->pass.op.dtype == TH_Long) {
        write_out(tile, TH_TILE_VALUES, tile->tiling->kept.dtype[TH_TILE_VALUES], TH_Long,
                  buffer.values);
        return;
    }
    bool powers = job->pass.map == TH_MAP_POWER, root = th_acc_is_squared(job->pass.op.kind);
    for (long i = 0; powers && i < tile->width; i++)
        buffer.extras[i] = pow(buffer.values[i], 1 / job->parameter);
    double threshold = underflow_threshold(job, tile);
    bool in_range = write_floats(tile, powers ? buffer.extras : buffer.values, buffer.extras,
                                 job->kind == TH_REDUCE_MEAN ? tile->tiling->reduced.count : 1,
                                 root, threshold);
    if (job->rescales && (!in_range || powers))
        th_rescale_tile(tile, job->kind, job->parameter, buffer.values, buffer.extras, threshold);
}

static void reduce_complex(const void *context, const th_reduction_tile *tile)
{
    const reduction *job = context;
    TH_ACC_BUFFER(TH_MAX_ACCS) buffer;
    th_accumulate_tile(tile, &job->pass, &(th_accumulators){buffer.values, buffer.extras, NULL});
    bool is_product = job->kind == TH_REDUCE_PRODUCT;
    bool in_range =
        TH_WIDEST(th_finalize)(TH_Double, (char *)buffer.extras, buffer.values, 2 * tile->width,
                               job->kind == TH_REDUCE_MEAN ? tile->tiling->reduced.count : 1, false,
                               is_product ? DBL_MIN : 0);
    write_out(tile, TH_TILE_VALUES, tile->tiling->kept.dtype[TH_TILE_VALUES], TH_ComplexDouble,
              buffer.extras);
    if (!in_range && is_product)
        th_rescale_complex_products(tile, buffer.values);
    else if (!in_range)
        th_rescale_complex_sums(tile, job->kind, buffer.values, buffer.extras);
}

static void reduce_nan_mean(const void *context, const th_reduction_tile *tile)
{
    const reduction *job = context;
    TH_ACC_BUFFER(TH_MAX_ACCS) buffer;
    _Alignas(TH_CACHE_LINE) double counts[TH_MAX_ACCS + TH_ACC_PADDING];
    th_pass counting = {.op = {.kind = TH_ACC_SUM, .dtype = job->pass.op.dtype},
                        .map = TH_MAP_NOT_NAN};
    th_accumulate_tile(tile, &counting, &(th_accumulators){counts, buffer.extras, NULL});
    th_accumulate_tile(tile, &job->pass, &(th_accumulators){buffer.values, buffer.extras, NULL});
    for (long i = 0; i < tile->width; i++)
        counts[i] = buffer.values[i] / counts[i];
    if (!write_floats(tile, counts, buffer.extras, 1, false, 0))
        th_rescale_tile(tile, job->kind, 0, buffer.values, buffer.extras, 0);
}

/* Two passes, so that nothing cancels. The mean is measured from the first element, which makes it
 * exact for elements that are all equal. */
static void reduce_variance(const void *context, const th_reduction_tile *tile)
{
    const reduction *job = context;
    const th_loop *kept = &tile->tiling->kept;
    TH_ACC_BUFFER(TH_MAX_ACCS) buffer;
    _Alignas(TH_CACHE_LINE) double centers[TH_MAX_ACCS + TH_ACC_PADDING];
    th_accumulators acc = {buffer.values, buffer.extras, centers};
    long count = tile->tiling->reduced.count;
    if (count > 0) {
        th_pass first = {.op = {.kind = TH_ACC_DEVIATIONS, .dtype = job->pass.op.dtype}};
        th_copy_1d(TH_Double, centers, sizeof *centers, kept->dtype[TH_TILE_INPUT],
                   tile->data[TH_TILE_INPUT], kept->axis[0].step[TH_TILE_INPUT], tile->width);
        memset(centers + tile->width, 0, TH_ACC_PADDING * sizeof *centers);
        th_accumulate_tile(tile, &first, &acc);
        TH_WIDEST(th_finalize)(TH_Double, (char *)buffer.values, buffer.values, tile->width, -count,
                               false, 0);
        th_block row = {.data = (char *)centers, .rows = 1, .columns = tile->width, .across = true};
        TH_WIDEST(th_apply_broadcast)(TH_BROADCAST_SUB, TH_Double, (char *)centers, 0, &row,
                                      buffer.values);
    }
    th_accumulate_tile(tile, &job->pass, &acc);
    double degrees_of_freedom = count - job->parameter;
    bool root = job->kind == TH_REDUCE_DEVIATION;
    double threshold = root ? underflow_threshold(job, tile) : 0;
    bool in_range = write_floats(tile, buffer.values, buffer.extras,
                                 count == 0 || degrees_of_freedom < 0 ? 0 : degrees_of_freedom,
                                 root, threshold);
    /* The squares of narrower elements are safe in a double. */
    if (job->rescales && !in_range && kept->dtype[TH_TILE_INPUT] == TH_Double)
        th_rescale_tile(tile, job->kind, job->parameter, buffer.values, buffer.extras, threshold);
}

static void reduce_log_sum_exp(const void *context, const th_reduction_tile *tile)
{
    const reduction *job = context;
    TH_ACC_BUFFER(TH_MAX_ACCS) buffer;
    _Alignas(TH_CACHE_LINE) double maxima[TH_MAX_ACCS + TH_ACC_PADDING];
    th_accumulators acc = {buffer.values, buffer.extras, maxima};
    th_dtype dtype = tile->tiling->kept.dtype[TH_TILE_INPUT];
    th_pass first = th_minmax_pass(th_is_floating(dtype) ? dtype : job->pass.op.dtype, false);
    th_minmax_as_doubles(buffer.extras, tile, first, &acc);
    /* An infinite maximum counts as 0, since subtracting it from itself gives NaN. */
    TH_WIDEST(th_fill_accumulators)(8, maxima, tile->width, 0);
    memset(buffer.extras + tile->width, 0, TH_ACC_PADDING * sizeof(double));
    TH_WIDEST(th_add_finite)(maxima, buffer.extras, tile->width);

    th_accumulate_tile(tile, &job->pass, &acc);
    TH_WIDEST(th_map_in_place)(TH_MAP_LOG, TH_Double, buffer.values, tile->width, 0);
    TH_WIDEST(th_add_finite)(buffer.values, maxima, tile->width);
    write_floats(tile, buffer.values, buffer.extras, 1, false, 0);
}

/* Without a float's sign, and taken as unsigned, the bits are smallest for a zero. `all` looks for
 * one, and `any` for anything larger. */
static th_pass any_all_pass(th_dtype dtype, bool all)
{
    dtype = th_is_complex(dtype) ? TH_Bool : dtype;
    int64_t sign = th_min_key(th_item_size(dtype));
    th_key_map key_map = {.mask = th_is_floating(dtype) ? ~sign : -1,
                          .flip = all ? ~sign : sign,
                          .short_circuits = true,
                          .stop_key = all ? ~sign : sign + 1};
    return (th_pass){.op = {TH_ACC_MAX, dtype, key_map}};
}

static th_pass make_pass(th_acc_kind kind, th_dtype dtype, th_map_kind map)
{
    return (th_pass){.op = {.kind = kind, .dtype = dtype}, .map = map};
}

static th_pass sum_pass(th_dtype from, th_dtype compute)
{
    if (from == TH_Float && compute == TH_Double)
        return make_pass(TH_ACC_WIDE_SUM, from, TH_MAP_NONE);
    bool as_stored = compute == TH_Float && th_is_floating(from) && from != TH_Double;
    return make_pass(TH_ACC_SUM, as_stored ? from : compute, TH_MAP_NONE);
}

static th_pass norm_pass(th_dtype from, th_dtype compute, double power)
{
    if (isinf(power))
        return th_abs_minmax_pass(th_is_floating(from) ? from : compute, power < 0);
    if (power == 2 && from == TH_Float && compute == TH_Double)
        return make_pass(TH_ACC_WIDE_SQUARES, from, TH_MAP_NONE);
    if (power == 1 || power == 2)
        return make_pass(power == 1 ? TH_ACC_ABS_SUM : TH_ACC_SQUARES, compute, TH_MAP_NONE);
    if (power == 0)
        return make_pass(TH_ACC_SUM, compute, TH_MAP_NONZERO);
    return (th_pass){{.kind = TH_ACC_SUM, .dtype = TH_Double}, TH_MAP_POWER, .power = power};
}

static th_pass last_pass(th_reduction kind, double parameter, th_dtype from, th_dtype to,
                         bool has_indices)
{
    th_dtype compute = th_compute_dtype(to);
    /* The kernels for products and deviations widen Float to Double themselves. */
    th_dtype input_dtype = from == TH_Float && compute == TH_Double ? from : compute;
    switch (kind) {
    case TH_REDUCE_SUM: return to == TH_Bool ? any_all_pass(from, false) : sum_pass(from, compute);
    case TH_REDUCE_PRODUCT:
        return to == TH_Bool ? any_all_pass(from, true)
                             : make_pass(TH_ACC_PRODUCT, input_dtype, TH_MAP_NONE);
    case TH_REDUCE_MEAN: return sum_pass(from, compute);
    case TH_REDUCE_NAN_SUM:
    case TH_REDUCE_NAN_MEAN: return make_pass(TH_ACC_NAN_SUM, compute, TH_MAP_NONE);
    case TH_REDUCE_VARIANCE:
    case TH_REDUCE_DEVIATION: return make_pass(TH_ACC_SQUARED_DEVIATIONS, input_dtype, TH_MAP_NONE);
    case TH_REDUCE_NORM: return norm_pass(th_to_real(from), compute, parameter);
    case TH_REDUCE_LOG_SUM_EXP: return make_pass(TH_ACC_SUM, compute, TH_MAP_EXP);
    case TH_REDUCE_ANY:
    case TH_REDUCE_ALL: return any_all_pass(from, kind == TH_REDUCE_ALL);
    case TH_REDUCE_MAX:
    case TH_REDUCE_MIN: break;
    }
    /* Any byte but 0 is true, so Bool must be converted for its elements to tie. */
    th_pass pass =
        th_minmax_pass(has_indices && from == TH_Bool ? TH_Byte : from, kind == TH_REDUCE_MIN);
    pass.op.kind = has_indices ? TH_ACC_ARGMAX : TH_ACC_MAX;
    return pass;
}

static th_status check_has_identity(const reduction *job, const th_view *src, const bool *reduced)
{
    bool is_norm = job->kind == TH_REDUCE_NORM;
    if (is_norm ? !(job->parameter < 0 || isinf(job->parameter))
                : job->kind != TH_REDUCE_MAX && job->kind != TH_REDUCE_MIN)
        return TH_OK;
    bool is_about_dim = !is_norm && (reduced || job->pass.op.kind == TH_ACC_ARGMAX);
    for (int d = 0; d < src->rank; d++)
        if (src->dim[d].size == 0 && (!reduced || reduced[d]))
            return th_fail(is_about_dim ? TH_EINDEX : TH_EVALUE,
                           "the reduction has no identity, and dimension %d of %s is empty", d,
                           th_view_text(src).str);
    return TH_OK;
}

static reduction job_for(const th_reduction_call *call)
{
    th_pass pass =
        last_pass(call->kind, call->parameter, call->src->dtype, call->to, call->indices);
    return (reduction){call->kind, call->parameter, pass, call->values,
                       call->rescales && th_is_inexact(call->src->dtype)};
}

static void run_tiles(th_tiling *tiling, const reduction *job, const th_reduction_call *call)
{
    if (job->kind == TH_REDUCE_NORM && th_is_complex(call->src->dtype))
        th_tiling_reduce_parts(tiling);
    th_tiling_split(tiling, call->indices,
                    !th_pass_reads(&job->pass, tiling->kept.dtype[TH_TILE_INPUT]));
    th_tiling_run(tiling,
                  th_acc_uses_keys(&job->pass.op)                  ? reduce_by_keys
                  : job->pass.op.kind == TH_ACC_SQUARED_DEVIATIONS ? reduce_variance
                  : th_is_complex(job->pass.op.dtype)              ? reduce_complex
                  : job->kind == TH_REDUCE_NAN_MEAN                ? reduce_nan_mean
                  : job->kind == TH_REDUCE_LOG_SUM_EXP             ? reduce_log_sum_exp
                                                                   : reduce_by_sums,
                  job);
}

void th_reduce_tiled(const th_reduction_call *call)
{
    reduction job = job_for(call);
    th_tiling tiling;
    th_tiling_start(&tiling, call->values, call->indices, call->src, call->reduced);
    run_tiles(&tiling, &job, call);
}

static th_status reduce_on_device(th_device *device, const th_reduction_call *call,
                                  const th_tiling *tiling)
{
    th_reduction kind = call->kind;
    if (call->to == TH_Bool && (kind == TH_REDUCE_SUM || kind == TH_REDUCE_PRODUCT))
        kind = kind == TH_REDUCE_SUM ? TH_REDUCE_ANY : TH_REDUCE_ALL;
    return device->backend->reduce(device, kind, call->parameter, th_compute_dtype(call->to),
                                   &tiling->kept, &tiling->reduced, call->values, call->indices);
}

static th_status reduce(th_reduction_call *call)
{
    const th_view *values = call->values, *indices = call->indices, *src = call->src;
    /* The norm of one element is its magnitude, which a power could overflow, lose or round. */
    if (call->kind == TH_REDUCE_NORM && call->parameter != 0 && th_view_count(src) > 0 &&
        th_view_count(src) == th_view_count(values) && !th_is_complex(src->dtype))
        call->parameter = 1;
    if (th_is_complex(src->dtype) && (call->kind == TH_REDUCE_MAX || call->kind == TH_REDUCE_MIN))
        return th_fail(TH_ETYPE, "the elements of pyth.%s have no order",
                       th_dtypes[src->dtype].name);
    if (indices && th_argminmax_fast_path(call))
        return TH_OK;
    reduction job = job_for(call);
    TH_TRY(check_has_identity(&job, src, call->reduced));
    if (th_view_count(values ? values : indices) == 0)
        return TH_OK;

    th_tiling tiling;
    th_tiling_start(&tiling, values, indices, src, call->reduced);
    if (th_view_device(src))
        return reduce_on_device(th_view_device(src), call, &tiling);
    if (!th_reduce_reordered(call, &tiling))
        run_tiles(&tiling, &job, call);
    return TH_OK;
}

th_status th_reduce_as(th_dtype to, th_reduction kind, double parameter, const th_view *values,
                       const th_view *indices, const th_view *src, const bool *reduced)
{
    return reduce(&(th_reduction_call){to, kind, parameter, values, indices, src, reduced, false});
}

th_status th_reduce(th_reduction kind, double parameter, const th_view *values,
                    const th_view *indices, const th_view *src, const bool *reduced)
{
    th_dtype to = (values ? values : src)->dtype;
    return reduce(&(th_reduction_call){to, kind, parameter, values, indices, src, reduced, true});
}
