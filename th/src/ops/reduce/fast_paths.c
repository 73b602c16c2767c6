#include "ops/reduce/fast_paths.h"

#include "core/element.h"
#include "ops/copy/copy.h"

enum { FEW_ELEMENTS = 64, SHORT_RUN_BYTES = 512, FEWEST_REORDERED = 256 };

TH_INLINE long first_extreme(th_dtype dtype, const char *row, long length, bool largest)
{
    long best = 0, size = th_item_size(dtype);
    for (long i = 1; i < length; i++) {
        if (th_is_floating(dtype)) {
            double next = th_load_double(dtype, row + i * size);
            double held = th_load_double(dtype, row + best * size);
            if (held != held)
                break;
            best = (largest ? next <= held : next >= held) ? best : i;
        } else {
            int64_t next = th_load_whole(dtype, row + i * size);
            int64_t held = th_load_whole(dtype, row + best * size);
            best = (largest ? next <= held : next >= held) ? best : i;
        }
    }
    return best;
}

#define EXTREME_CASE(Name, ...)                                                                    \
    case TH_##Name: return first_extreme(TH_##Name, row, length, largest);

static long locate_in_row(th_dtype dtype, const char *row, long length, bool largest)
{
    switch (dtype) {
        TH_FOR_EACH_DTYPE(EXTREME_CASE)
    default: __builtin_unreachable();
    }
}

bool th_locate_few(const th_reduction_call *call)
{
    const th_view *src = call->src, *values = call->values;
    long count = th_view_count(src), length = count;
    if (count == 0 || count > FEW_ELEMENTS || !th_view_is_run(src, count))
        return false;
    for (int d = 0; call->reduced && d < src->rank; d++) {
        if (call->reduced[d] != (d == src->rank - 1))
            return false;
        length = src->dim[d].size;
    }
    long rows = count / length, size = th_item_size(src->dtype);
    if (!th_view_is_run(call->positions, rows) || (values && !th_view_is_run(values, rows)))
        return false;
    for (long r = 0; r < rows; r++) {
        const char *row = th_view_data(src) + r * length * size;
        long best = locate_in_row(src->dtype, row, length, call->kind == TH_REDUCE_MAX);
        th_store_bits(sizeof(long), th_view_data(call->positions) + r * sizeof(long), best);
        if (values)
            th_convert_element(values->dtype,
                               th_view_data(values) + r * th_item_size(values->dtype), src->dtype,
                               row + best * size);
    }
    return true;
}

static bool is_short(const th_loop *loop, th_dtype dtype)
{
    return loop->rank > 1 && loop->count >= FEWEST_REORDERED &&
           loop->axis[0].size * th_item_size(dtype) < SHORT_RUN_BYTES;
}

static TH_NOINLINE bool reduce_packed_source(const th_reduction_call *call)
{
    th_view packed;
    if (th_copy_aside(&packed, call->src) != TH_OK)
        return false;
    th_reduction_call direct = *call;
    direct.src = &packed;
    th_reduce_directly(&direct);
    th_storage_release(packed.storage);
    return true;
}

/* Describes new memory for an output, whose dimensions lie in the source's order. */
static bool lay_out_as_source(th_view *aside, const th_view *output, const th_reduction_call *call)
{
    th_view_copy(aside, output);
    for (int d = 0, own = 0; d < call->src->rank; d++)
        if (output->rank == call->src->rank || !call->reduced[d])
            aside->dim[own++].stride = call->src->dim[d].stride;
    aside->offset = 0;
    return th_view_pack_in_order(aside) == TH_OK &&
           th_storage_new(&aside->storage, aside->dtype, th_view_count(aside)) == TH_OK;
}

static TH_NOINLINE bool reduce_in_source_order(const th_reduction_call *call)
{
    const th_view *outputs[] = {call->values, call->positions};
    th_view asides[2];
    int made = 0;
    while (made < 2 && (!outputs[made] || lay_out_as_source(&asides[made], outputs[made], call)))
        made++;
    th_reduction_call direct = *call;
    direct.values = outputs[0] ? &asides[0] : NULL;
    direct.positions = outputs[1] ? &asides[1] : NULL;
    bool done = made == 2;
    if (done)
        th_reduce_directly(&direct);
    for (int i = 0; i < made; i++)
        if (outputs[i]) {
            /* A copy to interleaved strides needs memory of its own. */
            done = done && th_copy(outputs[i], &asides[i], false) == TH_OK;
            th_storage_release(asides[i].storage);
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

static bool repeats_elements(const th_loop *loop)
{
    for (int a = 0; a < loop->rank; a++)
        if (loop->axis[a].step[TH_PANEL_ELEMENTS] == 0)
            return true;
    return false;
}

bool th_reduce_reordered(const th_reduction_call *call, const th_panels *panels)
{
    const th_loop *kept = &panels->kept, *folded = &panels->reduced;
    const th_view *src = call->src;
    if (th_view_count(src) == 0)
        return false;
    if (call->positions && kept->count == 1 && is_short(folded, src->dtype))
        return folded->count <= src->storage->size && reduce_packed_source(call);
    int output = call->values ? TH_PANEL_VALUES : TH_PANEL_POSITIONS;
    return is_short(kept, src->dtype) && !repeats_elements(kept) && !follows_source(kept, output) &&
           reduce_in_source_order(call);
}
