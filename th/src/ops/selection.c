#include "ops/selection.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/threads.h"
#include "core/cursor.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "kernels/convert.h"
#include "kernels/positions.h"
#include "ops/copy.h"

void th_view_drop_repeats(th_view *view)
{
    for (int d = 0; d < view->rank; d++)
        if (view->dim[d].stride == 0)
            view->dim[d].size = th_min(view->dim[d].size, 1);
}

/* Works on a copy, so that each entry is read once, whoever else is writing it. */
static void load_entries(long *positions, const th_loop *entries, long first, long count)
{
    th_dtype from = entries->dtype[0];
    long size = th_item_size(from);
    th_cursor cursor;
    th_cursor_start(&cursor, entries, first);
    for (long done = 0; done < count;) {
        th_run run = th_cursor_next(&cursor, count - done);
        char *dst = (char *)(positions + done), *src = entries->data[0] + run.offset;
        if (run.step == size)
            TH_BEST(th_convert)(TH_Long, dst, from, src, run.count, NULL);
        else
            TH_BEST(th_convert_strided)(TH_Long, dst, sizeof(long), from, src, run.step, run.count);
        done += run.count;
    }
}

void th_selection_offsets(long *offsets, const th_selection *selection, long first, long count)
{
    _Alignas(TH_CACHE_LINE) long spare[TH_MOST_OFFSETS];
    const long *earlier = NULL;
    /* The sums pass between the two buffers, and end in `offsets`. */
    for (int i = selection->list_count - 1; i >= 0; i--) {
        const th_position_list *list = &selection->lists[i];
        long *sums = i % 2 ? spare : offsets;
        load_entries(sums, &list->entries, first, count);
        TH_BEST(th_positions_to_offsets)(sums, earlier, count, list->size, list->step);
        earlier = sums;
    }
}

typedef struct {
    th_loop entries;
    long size;
    atomic_bool suspect;
} inspection;

static void inspect_batches(void *context, long begin, long end)
{
    inspection *job = context;
    const th_loop *entries = &job->entries;
    bool in_place = entries->dtype[0] == TH_Long && entries->rank == 1 &&
                    entries->axis[0].step[0] == sizeof(long);
    _Alignas(TH_CACHE_LINE) long buffer[TH_MOST_OFFSETS];
    for (long batch = begin; batch < end; batch++) {
        long first = batch * TH_MOST_OFFSETS,
             count = th_min(TH_MOST_OFFSETS, entries->count - first);
        if (!in_place)
            load_entries(buffer, entries, first, count);
        const char *positions = in_place ? entries->data[0] + first * sizeof(long) : (char *)buffer;
        if (!TH_BEST(th_positions_fit)(positions, count, job->size))
            atomic_store(&job->suspect, true);
    }
}

static th_status check_positions(const th_view *index, long size, int shown_dim)
{
    inspection job;
    job.size = size;
    atomic_init(&job.suspect, false);
    th_loop_start(&job.entries, index);
    th_loop_merge(&job.entries);
    th_parallel_for(th_ceil_div(job.entries.count, TH_MOST_OFFSETS), th_loop_work(&job.entries),
                    inspect_batches, &job);
    if (!atomic_load(&job.suspect))
        return TH_OK;
    for (long i = 0, position; i < job.entries.count; i++) {
        load_entries(&position, &job.entries, i, 1);
        if (!th_position_fits(position, size))
            return th_fail(TH_EINDEX, "%ld is out of range for dimension %d of size %ld", position,
                           shown_dim, size);
    }
    return TH_OK; /* another thread has mended it meanwhile */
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
    list->size = LONG_MAX;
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

static th_status start_positions(th_selection *selection, int i, th_index index,
                                 const th_view *shared, bool writing)
{
    const th_view *whole = selection->whole;
    th_position_list *list = &selection->lists[i];
    th_view entries;
    th_storage copy;
    TH_TRY(th_tensor_read(&entries, index.tensor));
    th_view_drop_repeats(&entries);
    list->size = whole->dim[index.dim].size;
    list->step = list->size > 1 && selection->span > 0
                     ? whole->dim[index.dim].stride * th_item_size(whole->dtype)
                     : 0;
    TH_TRY(check_positions(&entries, list->size, index.shown_dim));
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
    TH_TRY(th_tensor_read(&entries, index.tensor));
    TH_TRY(th_view_check_reach(&entries));
    *width = index.is_mask ? entries.rank : 1;
    if (index.dim + *width > selection->whole->rank)
        return th_fail(TH_EINDEX, "too many indices for size %s",
                       th_view_text(selection->whole).str);
    if (index.is_mask) {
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
        TH_TRY(indices[i].is_mask ? start_offsets(&selection->lists[i], &shared)
                                  : start_positions(selection, i, indices[i], &shared, writing));
    return TH_OK;
}

static th_status allocate_lists(th_selection *selection, int count)
{
    TH_TRY(
        th_alloc_array(&selection->lists, count, sizeof(th_position_list) + sizeof(th_storage *)));
    selection->list_count = count;
    selection->storages = (th_storage **)(selection->lists + count);
    for (int i = 0; i < count; i++) {
        selection->lists[i].owned = NULL;
        selection->storages[i] = NULL;
    }
    return TH_OK;
}

th_status th_select(th_selection *selection, const th_view *whole, const th_index *indices,
                    int count, bool writing)
{
    TH_TRY(th_view_check_reach(whole));
    selection->whole = whole;
    th_view_init(&selection->shape, whole->dtype, whole->storage);
    selection->shape.offset = whole->offset;
    selection->first = indices[0].dim;
    selection->span = selection->list_count = 0;
    selection->finest_step = LONG_MAX;
    selection->may_repeat = count > 1 || !indices[0].is_mask;
    selection->mask.words = NULL;
    selection->lists = NULL;
    selection->storages = NULL;
    if (selection->may_repeat)
        TH_TRY(allocate_lists(selection, count));
    th_status status = build(selection, indices, count, writing);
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
    th_free(selection->lists);
    th_free(selection->mask.words);
}
