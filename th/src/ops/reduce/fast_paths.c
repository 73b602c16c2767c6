#include "ops/reduce/fast_paths.h"

#include "core/element.h"
#include "ops/copy/copy.h"

enum { MAX_SMALL_COUNT = 64, SHORT_SPAN_BYTES = 512, MIN_REORDERED_COUNT = 256 };

TH_INLINE long argminmax(th_dtype dtype, const char *row, long length, bool is_max)
{
    long best = 0, size = th_item_size(dtype);
    for (long i = 1; i < length; i++) {
        if (th_is_floating(dtype)) {
            double next = th_load_double(dtype, row + i * size);
            double current = th_load_double(dtype, row + best * size);
            if (current != current)
                break;
            best = (is_max ? next <= current : next >= current) ? best : i;
        } else {
            int64_t next = th_load_integer(dtype, row + i * size);
            int64_t current = th_load_integer(dtype, row + best * size);
            if (th_dtypes[dtype].kind == TH_UNSIGNED && size == sizeof next)
                next ^= INT64_MIN, current ^= INT64_MIN;
            best = (is_max ? next <= current : next >= current) ? best : i;
        }
    }
    return best;
}

#define ARGMINMAX_CASE(Name, ...) TH_REAL_CASE(Name, argminmax(TH_##Name, row, length, is_max))

static long argminmax_of_row(th_dtype dtype, const char *row, long length, bool is_max)
{
    TH_SWITCH_DTYPE(dtype, ARGMINMAX_CASE);
}

bool th_argminmax_fast_path(const th_reduction_call *call)
{
    const th_view *src = call->src, *values = call->values;
    long count = th_view_count(src), length = count;
    if (count == 0 || count > MAX_SMALL_COUNT || !th_view_is_host_span(src, count))
        return false;
    for (int d = 0; call->reduced && d < src->rank; d++) {
        if (call->reduced[d] != (d == src->rank - 1))
            return false;
        length = src->dim[d].size;
    }
    long rows = count / length, size = th_item_size(src->dtype);
    if (!th_view_is_host_span(call->indices, rows) ||
        (values && !th_view_is_host_span(values, rows)))
        return false;
    for (long r = 0; r < rows; r++) {
        const char *row = th_view_data(src) + r * length * size;
        long best = argminmax_of_row(src->dtype, row, length, call->kind == TH_REDUCE_MAX);
        th_store_bits(sizeof(long), th_view_data(call->indices) + r * sizeof(long), best);
        if (values)
            th_convert_element(values->dtype,
                               th_view_data(values) + r * th_item_size(values->dtype), src->dtype,
                               row + best * size);
    }
    return true;
}

static bool is_short(const th_loop *loop, th_dtype dtype)
{
    return loop->rank > 1 && loop->count >= MIN_REORDERED_COUNT &&
           loop->axis[0].size * th_item_size(dtype) < SHORT_SPAN_BYTES;
}

static TH_NOINLINE bool reduce_contiguous_copy(const th_reduction_call *call)
{
    th_view packed;
    if (th_contiguous_clone(&packed, call->src) != TH_OK)
        return false;
    th_reduction_call direct = *call;
    direct.src = &packed;
    th_reduce_tiled(&direct);
    th_storage_release(packed.storage);
    return true;
}

/* Allocates a temporary for an output, with its dimensions in the source's memory order. */
static bool lay_out_as_source(th_view *temporary, const th_view *output,
                              const th_reduction_call *call)
{
    th_view_copy(temporary, output);
    for (int d = 0, output_dim = 0; d < call->src->rank; d++)
        if (output->rank == call->src->rank || !call->reduced[d])
            temporary->dim[output_dim++].stride = call->src->dim[d].stride;
    temporary->offset = 0;
    return th_view_pack_in_order(temporary) == TH_OK &&
           th_storage_new(&temporary->storage, temporary->dtype, th_view_count(temporary)) == TH_OK;
}

static TH_NOINLINE bool reduce_in_source_order(const th_reduction_call *call)
{
    const th_view *outputs[] = {call->values, call->indices};
    th_view temporaries[2];
    int made = 0;
    while (made < 2 &&
           (!outputs[made] || lay_out_as_source(&temporaries[made], outputs[made], call)))
        made++;
    th_reduction_call direct = *call;
    direct.values = outputs[0] ? &temporaries[0] : NULL;
    direct.indices = outputs[1] ? &temporaries[1] : NULL;
    bool done = made == 2;
    if (done)
        th_reduce_tiled(&direct);
    for (int i = 0; i < made; i++)
        if (outputs[i]) {
            /* A copy to interleaved strides needs memory of its own. */
            done = done && th_copy(outputs[i], &temporaries[i], false) == TH_OK;
            th_storage_release(temporaries[i].storage);
        }
    return done;
}

/* Whether an output's steps grow along the source's axes, as a temporary's would. */
static bool follows_source(const th_loop *kept, int output)
{
    for (int a = 1; a < kept->rank; a++)
        if (kept->axis[a].step[output] < kept->axis[a - 1].step[output])
            return false;
    return true;
}

static bool is_broadcast(const th_loop *loop)
{
    for (int a = 0; a < loop->rank; a++)
        if (loop->axis[a].step[TH_TILE_INPUT] == 0)
            return true;
    return false;
}

bool th_reduce_reordered(const th_reduction_call *call, const th_tiling *tiling)
{
    const th_loop *kept = &tiling->kept, *reduced = &tiling->reduced;
    const th_view *src = call->src;
    if (th_view_count(src) == 0)
        return false;
    if (call->indices && kept->count == 1 && is_short(reduced, src->dtype))
        return reduced->count <= src->storage->size && reduce_contiguous_copy(call);
    int output = call->values ? TH_TILE_VALUES : TH_TILE_INDICES;
    return is_short(kept, src->dtype) && !is_broadcast(kept) && !follows_source(kept, output) &&
           reduce_in_source_order(call);
}
