/* The engine does the work, unless the destination has internal overlap. Then the indexed memory
 * locations are listed in Torch7's order and written one by one. The same list says exactly which
 * tracked elements change. */
#include "legacy/index_update.h"

#include "core/geometry.h"
#include "core/overlap.h"
#include "core/write_tracking.h"
#include "ops/copy/copy.h"
#include "ops/index/index_ops.h"
#include "ops/index/masked.h"

static th_status fill(const legacy_update *call, const th_view *dst, const void *value)
{
    if (call->indexing == LEGACY_SLICES)
        return th_index_fill(dst, call->index, value);
    if (call->indexing == LEGACY_SCATTERED)
        return th_scatter_value(dst, call->index, value, TH_OVERWRITE);
    return th_masked_fill(dst, call->index.view, value, TH_BINARY_MASK);
}

static th_status run_in_engine(const legacy_update *call)
{
    if (!call->src)
        return fill(call, call->dst, call->value);
    th_update update = th_update_of(call->kind, call->dst->dtype);
    if (call->indexing == LEGACY_SLICES)
        return th_index_update(call->dst, call->index, call->src, update);
    if (call->indexing == LEGACY_SCATTERED)
        return th_scatter_elements(call->dst, call->index, call->src, update);
    return th_masked_scatter(call->dst, call->index.view, call->src, TH_BINARY_MASK);
}

/* Filling a dummy of one element makes the engine check every index. */
static th_status check_indices(const legacy_update *call)
{
    th_view dummy;
    th_element element, zero = {0};
    th_storage storage = th_storage_wrap(&element, 1);
    th_view_copy(&dummy, call->dst);
    dummy.storage = &storage;
    dummy.offset = 0;
    for (int d = 0; d < dummy.rank; d++)
        dummy.dim[d].stride = 0;
    return fill(call, &dummy, &zero);
}

/* Torch7 goes slice by slice for a list of slices, and along the dimension first to scatter. */
static void take_in_order(th_view *ordered, const th_view *view, const legacy_update *call)
{
    th_view_copy(ordered, view);
    for (int d = call->index.dim; call->indexing == LEGACY_SLICES && d > 0; d--)
        th_view_transpose(ordered, d, d - 1);
    for (int d = call->index.dim; call->indexing == LEGACY_SCATTERED && d < view->rank - 1; d++)
        th_view_transpose(ordered, d, d + 1);
}

/* Offsets in bytes, in the destination's storage. */
typedef struct {
    long *offsets, count;
    bool start_slices; /* each stands for a whole slice */
} locations;

static void free_locations(locations *indexed)
{
    th_free(indexed->offsets);
}

static th_status list_locations(locations *indexed, const legacy_update *call)
{
    TH_TRY(check_indices(call));
    /* An entry for each element of `shape`, which leaves the indexed dimension to the entries. */
    th_view entries, shape;
    bool is_mask = call->indexing == LEGACY_MASKED;
    int dim = call->index.dim;
    th_view_copy(&entries, call->index.view);
    if (call->indexing == LEGACY_SLICES) {
        entries.rank = call->dst->rank;
        for (int d = 0; d < entries.rank; d++)
            entries.dim[d] = (th_dim){indexed->start_slices ? 1 : call->dst->dim[d].size, 0};
        entries.dim[dim] = call->index.view->dim[0];
    }
    take_in_order(&shape, &entries, call);
    TH_TRY(th_copy_to_new_buffer(&indexed->offsets, TH_Long, &shape));
    for (int d = 0; d < entries.rank; d++)
        entries.dim[d].stride = d == dim && !is_mask ? 0 : call->dst->dim[d].stride;
    take_in_order(&shape, &entries, call);

    long count = th_view_count(&shape), stride = is_mask ? 0 : call->dst->dim[dim].stride;
    for (long i = 0; i < count; i++) {
        long entry = indexed->offsets[i], offset = call->dst->offset + (entry - 1) * stride;
        if (entry == 0)
            continue;
        for (long d = shape.rank - 1, rest = i; d >= 0; rest /= shape.dim[d--].size)
            offset += rest % shape.dim[d].size * shape.dim[d].stride;
        indexed->offsets[indexed->count++] = offset * th_item_size(call->dst->dtype);
    }
    return TH_OK;
}

static th_status run_in_order(const legacy_update *call, const locations *indexed)
{
    th_view src;
    LEGACY_BUFFER(char, values);
    th_dtype dtype = call->dst->dtype;
    take_in_order(&src, call->src, call);
    if (call->indexing == LEGACY_SCATTERED)
        src.dim[src.rank - 1].size =
            th_min(src.dim[src.rank - 1].size, call->index.view->dim[call->index.dim].size);
    if (th_view_count(&src) < indexed->count)
        return th_fail(TH_EVALUE, "%ld elements are selected, but the source has only %ld",
                       indexed->count, th_view_count(&src));
    TH_TRY(th_view_check_writable(call->dst));
    TH_TRY(th_copy_to_new_buffer(&values, dtype, &src));
    long size = th_item_size(dtype);
    th_block_array to = {call->dst->storage->data, size, indexed->offsets},
                   from = {values, size, NULL};
    th_update update = th_update_of(call->kind, dtype);
    if (call->kind == TH_UPDATE_ADD)
        TH_BEST(th_update_slices)(dtype, &update, &to, &from, indexed->count,
                                  &(th_slice_layout){1, size, size}, false);
    else
        for (long i = 0; i < indexed->count; i++)
            th_move_element(size, to.data + indexed->offsets[i], values + i * size);
    return TH_OK;
}

static void track_writes(const legacy_update *call, const locations *indexed)
{
    th_view part;
    th_view_copy(&part, call->dst);
    if (indexed->start_slices)
        part.dim[call->index.dim].size = 1;
    else
        part.rank = 0;
    for (long i = 0; i < indexed->count && th_is_tracking(); i++) {
        part.offset = indexed->offsets[i] / th_item_size(part.dtype);
        th_track_write(&part);
    }
}

th_status legacy_run_update(const legacy_update *call)
{
    __attribute__((cleanup(free_locations))) locations indexed = {0};
    bool in_order = call->src && th_may_overlap_internally(call->dst);
    bool tracked = th_may_be_tracked(call->dst);
    indexed.start_slices = call->indexing == LEGACY_SLICES && !in_order;
    if (in_order || tracked)
        TH_TRY(list_locations(&indexed, call));
    TH_TRY(in_order ? run_in_order(call, &indexed) : run_in_engine(call));
    if (tracked)
        track_writes(call, &indexed);
    return TH_OK;
}
