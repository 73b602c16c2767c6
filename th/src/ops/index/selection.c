#include "ops/index/selection.h"

#include "base/memory.h"
#include "core/element.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "ops/copy/copy.h"

enum { BUFFERED_INDICES = 512 };

void th_view_unbroadcast(th_view *view)
{
    for (int d = 0; d < view->rank; d++)
        if (view->dim[d].stride == 0)
            view->dim[d].size = th_min(view->dim[d].size, 1);
}

static void unravel(long *indices, long count, const th_loop *flat)
{
    const th_axis *outermost = flat->axis + flat->rank - 1;
    for (long i = 0; i < count; i++) {
        unsigned long rest = indices[i], offset = 0;
        for (const th_axis *axis = flat->axis; axis < outermost; rest /= axis++->size)
            offset += rest % axis->size * axis->step[0];
        indices[i] = offset + rest * outermost->step[0];
    }
}

void th_selection_offsets(long *offsets, th_selection *selection, long first, long count)
{
    _Alignas(TH_CACHE_LINE) long buffer[BUFFERED_INDICES];
    for (int i = 0; i < selection->list_count; i++) {
        const th_index_list *list = &selection->lists[i];
        /* The first list can be converted in place. */
        for (long done = 0, length; done < count; done += length) {
            long *out = offsets + done;
            length = i ? th_min(BUFFERED_INDICES, count - done) : count;
            const char *indices =
                th_load_indices(i ? buffer : out, &list->loop, first + done, length);
            if (!TH_WIDEST(th_indices_to_offsets)(out, indices, i ? out : NULL, length,
                                                  &list->bounds, list->step))
                atomic_store(&selection->out_of_bounds, true);
        }
    }
    if (selection->flat.rank > 0)
        unravel(offsets, count, &selection->flat);
}

void th_selection_finish(th_selection *selection)
{
    if (!selection->unchecked || !atomic_load(&selection->out_of_bounds))
        return;
    for (int i = 0; i < selection->list_count && selection->bounds_status == TH_OK; i++) {
        const th_index_list *list = &selection->lists[i];
        selection->bounds_status = th_check_indices(&list->loop, list->bounds, list->shown_dim);
    }
}

static th_status read_index(th_view *view, th_index index)
{
    if (!index.view)
        return th_tensor_read(view, index.tensor);
    th_view_copy(view, index.view);
    return TH_OK;
}

static th_status read_mask(th_mask *mask, const th_view *view, const th_view *indexed,
                           th_index index)
{
    th_view elements;
    th_view_init(&elements, indexed->dtype, indexed->storage);
    elements.offset = indexed->offset;
    elements.rank = view->rank;
    memcpy(elements.dim, indexed->dim + index.dim, elements.rank * sizeof(th_dim));
    /* In a Python key, a mask's size of 0 matches any size, as the array API standard asks. */
    for (int d = 0; d < view->rank; d++) {
        long size = view->dim[d].size;
        if (size != elements.dim[d].size && (size != 0 || index.counting != TH_WRAP_NEGATIVE))
            return th_fail(TH_EINDEX, "a mask of shape %s does not match shape %s at dimension %d",
                           th_view_text(view).str, th_view_text(&elements).str, index.shown_dim);
    }
    for (int d = 0; d < view->rank; d++)
        elements.dim[d].size = view->dim[d].size;
    /* Only the count matters then, and the view need not have memory. */
    th_storage nothing = th_storage_wrap("", 0);
    if (th_view_count(indexed) == 0) {
        elements.storage = &nothing;
        elements.offset = 0;
        for (int d = 0; d < elements.rank; d++)
            elements.dim[d].stride = 0;
    }
    return th_mask_read(mask, view, &elements);
}

/* Moves the selection's mask into a list. Its count waits in the list until the shape is known. */
static th_status list_mask(th_selection *selection, th_index_list *list)
{
    TH_TRY(th_mask_list((long **)&list->owned, &selection->mask));
    th_free(selection->mask.words);
    selection->mask.words = NULL;
    list->bounds = th_bounds_of(LONG_MAX, TH_ZERO_BASED);
    list->step = 1;
    list->loop.count = selection->mask.count;
    return TH_OK;
}

static th_status start_loop(th_index_list *list, th_view *view, const th_view *shared)
{
    TH_TRY(th_view_expand(view, shared));
    th_loop_start(&list->loop, view);
    th_loop_merge(&list->loop);
    return TH_OK;
}

static th_status start_offsets(th_index_list *list, const th_view *shared)
{
    th_storage storage = th_storage_wrap(list->owned, list->loop.count);
    th_view view;
    th_view_of_storage(&view, TH_Long, &storage);
    return start_loop(list, &view, shared);
}

static void measure_list(th_selection *selection, th_index_list *list, th_index index)
{
    const th_view *indexed = selection->indexed;
    bool flat = index.kind == TH_FLAT_INDICES;
    long size = flat ? th_view_count(indexed) : indexed->dim[index.dim].size;
    list->bounds = th_bounds_of(size, index.counting);
    list->shown_dim = flat ? TH_NO_DIM : index.shown_dim;
    if (size <= 1 || selection->span == 0) {
        list->step = 0;
    } else if (!flat) {
        list->step = indexed->dim[index.dim].stride * th_item_size(indexed->dtype);
    } else {
        th_loop *elements = &selection->flat;
        th_loop_start(elements, indexed);
        th_loop_merge(elements);
        list->step = elements->rank > 1 ? 1 : elements->axis[0].step[0];
        elements->rank = elements->rank > 1 ? elements->rank : 0;
    }
}

static th_status start_indices(th_selection *selection, int i, th_index index,
                               const th_view *shared, bool writing)
{
    const th_view *indexed = selection->indexed;
    th_index_list *list = &selection->lists[i];
    th_view view;
    th_storage copy;
    TH_TRY(read_index(&view, index));
    th_view_unbroadcast(&view);
    measure_list(selection, list, index);
    if (th_exceeds_int64(view.dtype))
        list->bounds.wrap = false; /* its largest values load as negative */
    if (!selection->unchecked) {
        th_loop_start(&list->loop, &view);
        th_loop_merge(&list->loop);
        TH_TRY(th_check_indices(&list->loop, list->bounds, list->shown_dim));
    }
    if (writing && th_views_may_overlap(&view, indexed)) {
        TH_TRY(th_copy_to_new_buffer(&list->owned, view.dtype, &view));
        copy = th_storage_wrap(list->owned, th_view_count(&view));
        view.storage = &copy;
        view.offset = 0;
        TH_TRY(th_view_pack(&view));
    } else {
        selection->storages[i] = view.storage;
    }
    return start_loop(list, &view, shared);
}

/* Checks an index, reads it if it is a mask, and broadcasts `shared` with its shape. */
static th_status add_index(th_selection *selection, int i, th_index index, th_view *shared,
                           int *width)
{
    th_view view;
    TH_TRY(read_index(&view, index));
    TH_TRY(th_view_check_on_host(&view));
    *width = index.kind == TH_DIM_INDICES ? 1
             : index.kind == TH_MASK      ? view.rank
                                          : selection->indexed->rank;
    if (index.dim + *width > selection->indexed->rank)
        return th_fail(TH_EINDEX, "too many indices for shape %s",
                       th_view_text(selection->indexed).str);
    if (index.kind == TH_MASK) {
        TH_TRY(read_mask(&selection->mask, &view, selection->indexed, index));
        if (selection->list_count > 0)
            TH_TRY(list_mask(selection, &selection->lists[i]));
        view.rank = 1;
        view.dim[0] = (th_dim){selection->mask.count, 1};
    }
    if (i == 0) {
        th_view_copy(shared, &view);
        return TH_OK;
    }
    if (th_shape_broadcast(shared, &view) != TH_OK)
        return th_fail(TH_EINDEX, "indices of shapes %s and %s could not be broadcast together",
                       th_view_text(shared).str, th_view_text(&view).str);
    return TH_OK;
}

static void keep_dims(th_selection *selection, int begin, int end)
{
    for (int d = begin; d < end; d++)
        selection->shape.dim[selection->shape.rank++] = selection->indexed->dim[d];
}

static void cover_dims(th_selection *selection, int begin, int end)
{
    const th_view *indexed = selection->indexed;
    for (int d = begin; d < end && th_view_count(indexed) > 0; d++)
        if (indexed->dim[d].size > 1) {
            long step = indexed->dim[d].stride * th_item_size(indexed->dtype);
            selection->span += (indexed->dim[d].size - 1) * step;
            selection->min_step = th_min(selection->min_step, step);
        }
}

static th_status insert_shared(th_selection *selection, const th_view *shared)
{
    th_view *shape = &selection->shape;
    th_dim *inserted = shape->dim + selection->first;
    TH_TRY(th_check_rank(shape->rank + shared->rank));
    memmove(inserted + shared->rank, inserted, (shape->rank - selection->first) * sizeof *inserted);
    for (int d = 0; d < shared->rank; d++)
        inserted[d] = (th_dim){shared->dim[d].size, 0};
    shape->rank += shared->rank;
    selection->rank = shared->rank;
    selection->count = th_view_count(shared);
    ptrdiff_t extent;
    TH_TRY(th_view_measure(shape, &extent));
    /* A result takes its layout from `shape`, and would keep a stride of 0 where the size is 1. */
    return th_view_is_contiguous(shape) ? th_view_pack(shape) : TH_OK;
}

static th_status build(th_selection *selection, const th_index *indices, int count, bool writing)
{
    th_view shared;
    int next = 0;
    for (int i = 0, width; i < count; i++) {
        TH_TRY(add_index(selection, i, indices[i], &shared, &width));
        if (i > 0 && indices[i].dim != next)
            selection->first = 0;
        keep_dims(selection, next, indices[i].dim);
        next = indices[i].dim + width;
        cover_dims(selection, indices[i].dim, next);
    }
    keep_dims(selection, next, selection->indexed->rank);
    TH_TRY(insert_shared(selection, &shared));
    for (int i = 0; i < selection->list_count && selection->count > 0; i++)
        TH_TRY(indices[i].kind == TH_MASK
                   ? start_offsets(&selection->lists[i], &shared)
                   : start_indices(selection, i, indices[i], &shared, writing));
    return TH_OK;
}

static th_status allocate_lists(th_selection *selection, int count)
{
    if (count > TH_INLINE_LISTS) {
        TH_TRY(
            th_alloc_array(&selection->lists, count, sizeof(th_index_list) + sizeof(th_storage *)));
        selection->storages = (th_storage **)(selection->lists + count);
    }
    selection->list_count = count;
    for (int i = 0; i < count; i++) {
        selection->lists[i].owned = NULL;
        selection->storages[i] = NULL;
    }
    return TH_OK;
}

th_status th_select(th_selection *selection, const th_view *indexed, const th_index *indices,
                    int count, th_access_mode mode)
{
    TH_TRY(th_view_check_on_host(indexed));
    selection->indexed = indexed;
    th_view_init(&selection->shape, indexed->dtype, indexed->storage);
    selection->shape.offset = indexed->offset;
    selection->first = indices[0].dim;
    selection->span = selection->list_count = 0;
    selection->min_step = LONG_MAX;
    selection->may_repeat = count > 1 || indices[0].kind != TH_MASK;
    selection->unchecked = mode == TH_FOR_NEW_RESULT && th_view_count(indexed) > 0;
    atomic_init(&selection->out_of_bounds, false);
    selection->bounds_status = TH_OK;
    selection->flat.rank = 0;
    selection->mask.words = NULL;
    selection->lists = selection->inline_lists;
    selection->storages = selection->inline_storages;
    if (selection->may_repeat)
        TH_TRY(allocate_lists(selection, count));
    th_status status = build(selection, indices, count, mode == TH_FOR_WRITING);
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
    if (selection->lists != selection->inline_lists)
        th_free(selection->lists);
    th_free(selection->mask.words);
}
