#include "ops/index/selection.h"

#include "base/memory.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "ops/copy/copy.h"

void th_view_drop_repeats(th_view *view)
{
    for (int d = 0; d < view->rank; d++)
        if (view->dim[d].stride == 0)
            view->dim[d].size = th_min(view->dim[d].size, 1);
}

static void unravel(long *positions, long count, const th_loop *flat)
{
    const th_axis *outermost = flat->axis + flat->rank - 1;
    for (long i = 0; i < count; i++) {
        unsigned long rest = positions[i], offset = 0;
        for (const th_axis *axis = flat->axis; axis < outermost; rest /= axis++->size)
            offset += rest % axis->size * axis->step[0];
        positions[i] = offset + rest * outermost->step[0];
    }
}

void th_selection_offsets(long *offsets, th_selection *selection, long first, long count)
{
    for (int i = 0; i < selection->list_count; i++) {
        const th_position_list *list = &selection->lists[i];
        _Alignas(TH_CACHE_LINE) long spare[TH_MOST_OFFSETS];
        const char *positions = th_load_positions(spare, &list->entries, first, count);
        if (!TH_WIDEST(th_positions_to_offsets)(offsets, positions, i ? offsets : NULL, count,
                                                &list->bounds, list->step))
            atomic_store(&selection->suspect, true);
    }
    if (selection->flat.rank > 0)
        unravel(offsets, count, &selection->flat);
}

void th_selection_judge(th_selection *selection)
{
    if (!selection->unchecked || !atomic_load(&selection->suspect))
        return;
    for (int i = 0; i < selection->list_count && selection->verdict == TH_OK; i++) {
        const th_position_list *list = &selection->lists[i];
        selection->verdict = th_check_positions(&list->entries, list->bounds, list->shown_dim);
    }
}

static th_status read_index(th_view *entries, th_index index)
{
    if (!index.view)
        return th_tensor_read(entries, index.tensor);
    th_view_copy(entries, index.view);
    return TH_OK;
}

static th_status read_mask(th_mask *mask, const th_view *flags, const th_view *whole,
                           th_index index)
{
    th_view cells;
    th_view_init(&cells, whole->dtype, whole->storage);
    cells.offset = whole->offset;
    cells.rank = flags->rank;
    memcpy(cells.dim, whole->dim + index.dim, cells.rank * sizeof(th_dim));
    if (!th_view_same_shape(flags, &cells))
        return th_fail(TH_EINDEX, "a mask of size %s does not match size %s at dimension %d",
                       th_view_text(flags).str, th_view_text(&cells).str, index.shown_dim);
    /* Only the count matters then, and the view need not have memory. */
    th_storage nothing = th_storage_over("", 0);
    if (th_view_count(whole) == 0) {
        cells.storage = &nothing;
        cells.offset = 0;
        for (int d = 0; d < cells.rank; d++)
            cells.dim[d].stride = 0;
    }
    return th_mask_read(mask, flags, &cells);
}

/* Moves the selection's mask into a list. Its count waits in the list until the shape is known. */
static th_status list_mask(th_selection *selection, th_position_list *list)
{
    TH_TRY(th_mask_list((long **)&list->owned, &selection->mask));
    th_free(selection->mask.words);
    selection->mask.words = NULL;
    list->bounds = th_bounds_of(LONG_MAX, TH_FROM_ZERO);
    list->step = 1;
    list->entries.count = selection->mask.count;
    return TH_OK;
}

static th_status start_entries(th_position_list *list, th_view *entries, const th_view *shared)
{
    TH_TRY(th_view_expand(entries, shared));
    th_loop_start(&list->entries, entries);
    th_loop_merge(&list->entries);
    return TH_OK;
}

static th_status start_offsets(th_position_list *list, const th_view *shared)
{
    th_storage storage = th_storage_over(list->owned, list->entries.count);
    th_view entries;
    th_view_of_storage(&entries, TH_Long, &storage);
    return start_entries(list, &entries, shared);
}

static void measure_list(th_selection *selection, th_position_list *list, th_index index)
{
    const th_view *whole = selection->whole;
    bool flat = index.kind == TH_FLAT_POSITIONS;
    long size = flat ? th_view_count(whole) : whole->dim[index.dim].size;
    list->bounds = th_bounds_of(size, index.counting);
    list->shown_dim = flat ? TH_NO_DIM : index.shown_dim;
    if (size <= 1 || selection->span == 0) {
        list->step = 0;
    } else if (!flat) {
        list->step = whole->dim[index.dim].stride * th_item_size(whole->dtype);
    } else {
        th_loop *cells = &selection->flat;
        th_loop_start(cells, whole);
        th_loop_merge(cells);
        list->step = cells->rank > 1 ? 1 : cells->axis[0].step[0];
        cells->rank = cells->rank > 1 ? cells->rank : 0;
    }
}

static th_status start_positions(th_selection *selection, int i, th_index index,
                                 const th_view *shared, bool writing)
{
    const th_view *whole = selection->whole;
    th_position_list *list = &selection->lists[i];
    th_view entries;
    th_storage copy;
    TH_TRY(read_index(&entries, index));
    th_view_drop_repeats(&entries);
    measure_list(selection, list, index);
    if (!selection->unchecked) {
        th_loop_start(&list->entries, &entries);
        th_loop_merge(&list->entries);
        TH_TRY(th_check_positions(&list->entries, list->bounds, list->shown_dim));
    }
    if (writing && th_views_may_overlap(&entries, whole)) {
        TH_TRY(th_copy_out(&list->owned, entries.dtype, &entries));
        copy = th_storage_over(list->owned, th_view_count(&entries));
        entries.storage = &copy;
        entries.offset = 0;
        TH_TRY(th_view_pack(&entries));
    } else {
        selection->storages[i] = entries.storage;
    }
    return start_entries(list, &entries, shared);
}

/* Checks an index, reads it if it is a mask, and grows `shared` to hold its shape. */
static th_status admit(th_selection *selection, int i, th_index index, th_view *shared, int *width)
{
    th_view entries;
    TH_TRY(read_index(&entries, index));
    TH_TRY(th_view_check_reach(&entries));
    *width = index.kind == TH_POSITIONS ? 1
             : index.kind == TH_MASK    ? entries.rank
                                        : selection->whole->rank;
    if (index.dim + *width > selection->whole->rank)
        return th_fail(TH_EINDEX, "too many indices for size %s",
                       th_view_text(selection->whole).str);
    if (index.kind == TH_MASK) {
        TH_TRY(read_mask(&selection->mask, &entries, selection->whole, index));
        if (selection->list_count > 0)
            TH_TRY(list_mask(selection, &selection->lists[i]));
        entries.rank = 1;
        entries.dim[0] = (th_dim){selection->mask.count, 1};
    }
    if (i == 0) {
        th_view_copy(shared, &entries);
        return TH_OK;
    }
    if (th_shape_broadcast(shared, &entries) != TH_OK)
        return th_fail(TH_EINDEX, "indices of sizes %s and %s do not broadcast together",
                       th_view_text(shared).str, th_view_text(&entries).str);
    return TH_OK;
}

static void keep_dims(th_selection *selection, int begin, int end)
{
    for (int d = begin; d < end; d++)
        selection->shape.dim[selection->shape.rank++] = selection->whole->dim[d];
}

static void cover_dims(th_selection *selection, int begin, int end)
{
    const th_view *whole = selection->whole;
    for (int d = begin; d < end && th_view_count(whole) > 0; d++)
        if (whole->dim[d].size > 1) {
            long step = whole->dim[d].stride * th_item_size(whole->dtype);
            selection->span += (whole->dim[d].size - 1) * step;
            selection->finest_step = th_min(selection->finest_step, step);
        }
}

static th_status insert_shared(th_selection *selection, const th_view *shared)
{
    th_view *shape = &selection->shape;
    th_dim *place = shape->dim + selection->first;
    TH_TRY(th_check_rank(shape->rank + shared->rank));
    memmove(place + shared->rank, place, (shape->rank - selection->first) * sizeof *place);
    for (int d = 0; d < shared->rank; d++)
        place[d] = (th_dim){shared->dim[d].size, 0};
    shape->rank += shared->rank;
    selection->rank = shared->rank;
    selection->count = th_view_count(shared);
    ptrdiff_t extent;
    return th_view_measure(shape, &extent);
}

static th_status build(th_selection *selection, const th_index *indices, int count, bool writing)
{
    th_view shared;
    int next = 0;
    for (int i = 0, width; i < count; i++) {
        TH_TRY(admit(selection, i, indices[i], &shared, &width));
        if (i > 0 && indices[i].dim != next)
            selection->first = 0;
        keep_dims(selection, next, indices[i].dim);
        next = indices[i].dim + width;
        cover_dims(selection, indices[i].dim, next);
    }
    keep_dims(selection, next, selection->whole->rank);
    TH_TRY(insert_shared(selection, &shared));
    for (int i = 0; i < selection->list_count && selection->count > 0; i++)
        TH_TRY(indices[i].kind == TH_MASK
                   ? start_offsets(&selection->lists[i], &shared)
                   : start_positions(selection, i, indices[i], &shared, writing));
    return TH_OK;
}

static th_status allocate_lists(th_selection *selection, int count)
{
    if (count > TH_FEW_LISTS) {
        TH_TRY(th_alloc_array(&selection->lists, count,
                              sizeof(th_position_list) + sizeof(th_storage *)));
        selection->storages = (th_storage **)(selection->lists + count);
    }
    selection->list_count = count;
    for (int i = 0; i < count; i++) {
        selection->lists[i].owned = NULL;
        selection->storages[i] = NULL;
    }
    return TH_OK;
}

th_status th_select(th_selection *selection, const th_view *whole, const th_index *indices,
                    int count, th_purpose purpose)
{
    TH_TRY(th_view_check_reach(whole));
    selection->whole = whole;
    th_view_init(&selection->shape, whole->dtype, whole->storage);
    selection->shape.offset = whole->offset;
    selection->first = indices[0].dim;
    selection->span = selection->list_count = 0;
    selection->finest_step = LONG_MAX;
    selection->may_repeat = count > 1 || indices[0].kind != TH_MASK;
    selection->unchecked = purpose == TH_FOR_NEW_RESULT && th_view_count(whole) > 0;
    atomic_init(&selection->suspect, false);
    selection->verdict = TH_OK;
    selection->flat.rank = 0;
    selection->mask.words = NULL;
    selection->lists = selection->few_lists;
    selection->storages = selection->few_storages;
    if (selection->may_repeat)
        TH_TRY(allocate_lists(selection, count));
    th_status status = build(selection, indices, count, purpose == TH_FOR_WRITING);
    if (status != TH_OK)
        th_selection_free(selection);
    return status;
}

th_status th_selection_list(th_selection *selection)
{
    if (selection->list_count > 0)
        return TH_OK;
    th_view shared;
    th_view_of_storage(&shared, TH_Long, NULL);
    shared.dim[0].size = selection->count;
    TH_TRY(allocate_lists(selection, 1));
    TH_TRY(list_mask(selection, selection->lists));
    return start_offsets(selection->lists, &shared);
}

void th_selection_free(th_selection *selection)
{
    for (int i = 0; i < selection->list_count; i++)
        th_free(selection->lists[i].owned);
    if (selection->lists != selection->few_lists)
        th_free(selection->lists);
    th_free(selection->mask.words);
}
