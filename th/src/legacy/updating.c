/* The engine does the work, unless elements of the destination share cells. Then the picked cells
 * are listed in Torch7's order and written one by one. The same list says exactly which watched
 * elements change. */
#include "legacy/updating.h"

#include "core/geometry.h"
#include "core/overlap.h"
#include "core/watch.h"
#include "ops/copy/copy.h"
#include "ops/index/index_ops.h"
#include "ops/index/masked.h"

static th_status fill(const legacy_update *call, const th_view *dst, const void *value)
{
    if (call->picks == LEGACY_SLICES)
        return th_index_fill(dst, call->index, value);
    if (call->picks == LEGACY_SCATTERED)
        return th_scatter_value(dst, call->index, value, TH_OVERWRITE);
    return th_masked_fill(dst, call->index.view, value, TH_ONLY_ONES);
}

static th_status run_in_engine(const legacy_update *call)
{
    if (!call->src)
        return fill(call, call->dst, call->value);
    th_update update = th_update_of(call->kind, call->dst->dtype);
    if (call->picks == LEGACY_SLICES)
        return th_index_update(call->dst, call->index, call->src, update);
    if (call->picks == LEGACY_SCATTERED)
        return th_scatter_along(call->dst, call->index, call->src, update);
    return th_masked_scatter(call->dst, call->index.view, call->src, TH_ONLY_ONES);
}

/* Filling a stand-in of one cell makes the engine check every entry. */
static TH_NOINLINE th_status check_entries(const legacy_update *call)
{
    th_view stand_in;
    th_element cell, zero = {0};
    th_storage storage = th_storage_over(&cell, 1);
    th_view_copy(&stand_in, call->dst);
    stand_in.storage = &storage;
    stand_in.offset = 0;
    for (int d = 0; d < stand_in.rank; d++)
        stand_in.dim[d].stride = 0;
    return fill(call, &stand_in, &zero);
}

/* Torch7 goes slice by slice for a list of slices, and along the dimension first to scatter. */
static void take_in_order(th_view *ordered, const th_view *view, const legacy_update *call)
{
    th_view_copy(ordered, view);
    for (int d = call->index.dim; call->picks == LEGACY_SLICES && d > 0; d--)
        th_view_transpose(ordered, d, d - 1);
    for (int d = call->index.dim; call->picks == LEGACY_SCATTERED && d < view->rank - 1; d++)
        th_view_transpose(ordered, d, d + 1);
}

/* Offsets in bytes, in the destination's storage. */
typedef struct {
    long *offsets, count;
    bool start_slices; /* each stands for a whole slice */
} cells;

static void free_cells(cells *picked)
{
    th_free(picked->offsets);
}

static TH_NOINLINE th_status list_cells(cells *picked, const legacy_update *call)
{
    TH_TRY(check_entries(call));
    /* An entry for each element of `shape`, which leaves the indexed dimension to the entries. */
    th_view entries, shape;
    bool marks = call->picks == LEGACY_MARKED;
    int dim = call->index.dim;
    th_view_copy(&entries, call->index.view);
    if (call->picks == LEGACY_SLICES) {
        entries.rank = call->dst->rank;
        for (int d = 0; d < entries.rank; d++)
            entries.dim[d] = (th_dim){picked->start_slices ? 1 : call->dst->dim[d].size, 0};
        entries.dim[dim] = call->index.view->dim[0];
    }
    take_in_order(&shape, &entries, call);
    TH_TRY(th_copy_out(&picked->offsets, TH_Long, &shape));
    for (int d = 0; d < entries.rank; d++)
        entries.dim[d].stride = d == dim && !marks ? 0 : call->dst->dim[d].stride;
    take_in_order(&shape, &entries, call);

    long count = th_view_count(&shape), stride = marks ? 0 : call->dst->dim[dim].stride;
    for (long i = 0; i < count; i++) {
        long entry = picked->offsets[i], offset = call->dst->offset + (entry - 1) * stride;
        if (entry == 0)
            continue;
        for (long d = shape.rank - 1, rest = i; d >= 0; rest /= shape.dim[d--].size)
            offset += rest % shape.dim[d].size * shape.dim[d].stride;
        picked->offsets[picked->count++] = offset * th_item_size(call->dst->dtype);
    }
    return TH_OK;
}

static TH_NOINLINE th_status run_in_order(const legacy_update *call, const cells *picked)
{
    th_view src;
    char *values;
    th_dtype dtype = call->dst->dtype;
    take_in_order(&src, call->src, call);
    if (call->picks == LEGACY_SCATTERED)
        src.dim[src.rank - 1].size =
            th_min(src.dim[src.rank - 1].size, call->index.view->dim[call->index.dim].size);
    if (th_view_count(&src) < picked->count)
        return th_fail(TH_EVALUE, "%ld elements are picked, but the source has only %ld",
                       picked->count, th_view_count(&src));
    TH_TRY(th_view_check_writable(call->dst));
    TH_TRY(th_copy_out(&values, dtype, &src));
    long size = th_item_size(dtype);
    th_places to = {call->dst->storage->data, size, picked->offsets}, from = {values, size, NULL};
    th_update update = th_update_of(call->kind, dtype);
    if (call->kind == TH_UPDATE_ADD)
        TH_BEST(th_update_lines)(dtype, &update, &to, &from, picked->count,
                                 &(th_line){1, size, size}, false);
    else
        for (long i = 0; i < picked->count; i++)
            th_move_element(size, to.data + picked->offsets[i], values + i * size);
    th_free(values);
    return TH_OK;
}

static TH_NOINLINE void note_writes(const legacy_update *call, const cells *picked)
{
    th_view part;
    th_view_copy(&part, call->dst);
    if (picked->start_slices)
        part.dim[call->index.dim].size = 1;
    else
        part.rank = 0;
    for (long i = 0; i < picked->count && th_is_watching(); i++) {
        part.offset = picked->offsets[i] / th_item_size(part.dtype);
        th_note_write(&part);
    }
}

th_status legacy_run_update(const legacy_update *call)
{
    __attribute__((cleanup(free_cells))) cells picked = {0};
    bool in_order = call->src && th_may_share_cells(call->dst);
    bool watched = th_may_be_watched(call->dst);
    picked.start_slices = call->picks == LEGACY_SLICES && !in_order;
    if (in_order || watched)
        TH_TRY(list_cells(&picked, call));
    TH_TRY(in_order ? run_in_order(call, &picked) : run_in_engine(call));
    if (watched)
        note_writes(call, &picked);
    return TH_OK;
}
