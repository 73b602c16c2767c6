#include "ops/index/index_ops.h"

#include "base/memory.h"
#include "base/threads.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "ops/backend.h"
#include "ops/copy/copy.h"
#include "ops/index/gather_scatter.h"

enum { LONG_INDEX = 16 << 10, ENTRIES_PER_DRAFTED_CELL = 16, WIDENED_AT_ONCE = 64 << 10 };

/* Gives a copy of `view` that has a dimension. */
static th_view *lift(th_view *lifted, const th_view *view)
{
    th_view_copy(lifted, view);
    if (lifted->rank == 0)
        lifted->dim[lifted->rank++] = (th_dim){1, 1};
    return lifted;
}

static th_status lift_vector(th_view *vector, th_index *index)
{
    index->view = lift(vector, index->view);
    if (vector->rank > 1)
        return th_fail(TH_EINDEX, "the index must be a vector, got size %s",
                       th_view_text(vector).str);
    return TH_OK;
}

/* Makes `wide` a copy of `view`, in a storage that the caller must release, even on failure.
 * What repeats stays broadcast. */
static th_status widen(th_view *wide, th_dtype dtype, const th_view *view)
{
    th_view distinct;
    th_view_copy(&distinct, view);
    th_view_drop_repeats(&distinct);
    th_view_copy(wide, &distinct);
    wide->dtype = dtype;
    wide->storage = NULL;
    wide->offset = 0;
    TH_TRY(th_view_pack(wide));
    TH_TRY(th_storage_new_on(&wide->storage, th_view_device(view), dtype, th_view_count(wide)));
    TH_TRY(th_copy(wide, &distinct, false));
    return th_view_expand(wide, view);
}

static bool needs_widening(const th_view *table, th_index index, const th_update *update)
{
    return update && th_update_widens(*update, table->dtype) && th_view_count(index.view) > 0 &&
           index.view->dim[index.dim].size > 1;
}

/* Takes the checked operands of th_along_move, on any device, and works on Float copies. */
static TH_NOINLINE th_status update_widened(const th_view *table, th_index index,
                                            const th_view *packed, th_update update)
{
    th_view totals, terms;
    th_element factor = update.factor;
    th_convert_element(TH_Float, &update.factor, table->dtype, &factor);
    th_device *device = th_view_device(table);
    terms.storage = NULL;
    th_status status = widen(&totals, TH_Float, table);
    if (status == TH_OK)
        status = widen(&terms, TH_Float, packed);
    if (status == TH_OK && device)
        status = device->backend->pick(&totals, index, &terms, &update);
    else if (status == TH_OK)
        th_along_move(&totals, index, &terms, &update);
    if (status == TH_OK)
        status = th_copy(table, &totals, false);
    th_storage_release(totals.storage);
    th_storage_release(terms.storage);
    return status;
}

/* The same for a long sum of Floats on the host, whose terms become Double a part at a time. */
static TH_NOINLINE th_status add_as_doubles(const th_view *table, th_index index, th_view *entries,
                                            th_view *packed, th_update update)
{
    th_view totals, terms;
    update.factor.floating = th_load_double(TH_Float, &update.factor);
    long left = entries->dim[index.dim].size;
    long part = th_ceil_div(WIDENED_AT_ONCE, th_view_count(entries) / left);
    th_status status = widen(&totals, TH_Double, table);
    for (; left > 0 && status == TH_OK; left -= part) {
        entries->dim[index.dim].size = packed->dim[index.dim].size = th_min(part, left);
        status = widen(&terms, TH_Double, packed);
        if (status == TH_OK)
            th_along_move(&totals, index, &terms, &update);
        th_storage_release(terms.storage);
        entries->offset += th_min(part, left) * entries->dim[index.dim].stride;
        packed->offset += th_min(part, left) * packed->dim[index.dim].stride;
    }
    if (status == TH_OK)
        status = th_copy(table, &totals, false);
    th_storage_release(totals.storage);
    return status;
}

/* Takes the operands of th_along_move, but checks them. */
static th_status pick_on_device(const th_view *table, th_index index, const th_view *packed,
                                const th_update *update)
{
    th_device *device = th_view_device(table);
    TH_TRY(th_view_check_on(table, device));
    TH_TRY(th_view_check_on(index.view, device));
    TH_TRY(th_view_check_extent(packed));
    if (update)
        TH_TRY(th_check_distinct_cells(table));
    if (needs_widening(table, index, update))
        return update_widened(table, index, packed, *update);
    return device->backend->pick(table, index, packed, update);
}

/* A vector that lists slices is an index for each element, which repeats. */
static TH_NOINLINE th_status pick_slices_on_device(const th_view *table, th_index index,
                                                   const th_view *slices, const th_update *update)
{
    th_view entries, packed;
    th_view_copy(&entries, index.view);
    entries.rank = table->rank;
    for (int d = 0; d < table->rank; d++)
        entries.dim[d] = d == index.dim ? index.view->dim[0] : (th_dim){table->dim[d].size, 0};
    index.view = &entries;
    th_view_copy(&packed, slices);
    TH_TRY(th_view_expand(&packed, &entries));
    return pick_on_device(table, index, &packed, update);
}

static th_status take(const th_view *dst, const th_view *src, th_index index, th_purpose purpose)
{
    if (th_view_device(src) && index.kind == TH_POSITIONS)
        return pick_slices_on_device(src, index, dst, NULL);
    th_selection selection;
    TH_TRY(th_select(&selection, src, &index, 1, purpose));
    return th_take_selected(dst, &selection);
}

/* A copy of a small vector costs less than a pass to check a long index. It is kept if all goes
 * well. */
static th_status put_by_draft(const th_view *dst, th_index index, const th_view *src,
                              th_update update)
{
    th_storage storage = th_storage_over(NULL, th_view_count(dst));
    TH_TRY(th_copy_out(&storage.data, dst->dtype, dst));
    th_view draft;
    th_view_of_storage(&draft, dst->dtype, &storage);
    th_selection selection;
    th_status status = th_select(&selection, &draft, &index, 1, TH_FOR_NEW_RESULT);
    if (status == TH_OK)
        status = th_put_selected(&selection, src, update);
    if (status == TH_OK)
        status = th_copy_paired(dst, &draft);
    th_free(storage.data);
    return status;
}

static th_status put(const th_view *dst, th_index index, const th_view *src, th_update update)
{
    if (th_view_device(dst))
        return pick_slices_on_device(dst, index, src, &update);
    long count = th_view_count(index.view);
    if (update.operation == TH_UPDATE_ADD && dst->rank == 1 && count >= LONG_INDEX &&
        dst->dim[0].size <= count / ENTRIES_PER_DRAFTED_CELL)
        return put_by_draft(dst, index, src, update);
    th_selection selection;
    TH_TRY(th_select(&selection, dst, &index, 1, TH_FOR_WRITING));
    return th_put_selected(&selection, src, update);
}

/* Little work on dense operands is done sooner than a selection is made. False means that the long
 * way must be taken, if only to name a bad position. */
static bool take_rows_at_once(const th_view *dst, const th_view *src, th_index index)
{
    const th_view *entries = index.view;
    long count = th_view_count(entries), all = th_view_count(src), size = th_item_size(src->dtype);
    bool flat = index.kind == TH_FLAT_POSITIONS;
    if (index.dim != 0 || index.counting == TH_FROM_ONE || entries->dtype != TH_Long ||
        count == 0 || all == 0 || src->rank == 0 || (entries->rank > 1 && !flat) ||
        th_view_count(dst) > TH_WORK_PER_THREAD / size)
        return false;
    const th_view *operands[] = {dst, src, entries};
    for (int i = 0; i < 3; i++)
        if (!th_view_is_contiguous(operands[i]) || th_view_check_addressable(operands[i]) != TH_OK)
            return false;
    th_bounds bounds = th_bounds_of(flat ? all : src->dim[0].size, index.counting);
    long bytes = all / bounds.size * size;
    return TH_BEST(th_move_positioned)(
        bytes, &(th_places){th_view_data(src), bytes, (const long *)th_view_data(entries)}, &bounds,
        &(th_places){th_view_data(dst), bytes, NULL}, count, false, false);
}

th_status th_index_select(const th_view *dst, const th_view *src, th_index index,
                          th_purpose purpose)
{
    if (purpose == TH_FOR_NEW_RESULT && take_rows_at_once(dst, src, index))
        return TH_OK;
    if (index.kind == TH_FLAT_POSITIONS)
        return take(dst, src, index, purpose);
    th_view vector, whole;
    TH_TRY(lift_vector(&vector, &index));
    if (src->rank == 0 && vector.dim[0].size != 1)
        return th_fail(TH_EINDEX, "a 0-dim tensor takes one position, got %ld", vector.dim[0].size);
    return take(dst, lift(&whole, src), index, purpose);
}

th_status th_index_update(const th_view *dst, th_index index, const th_view *src, th_update update)
{
    th_view vector, whole, slices;
    TH_TRY(lift_vector(&vector, &index));
    TH_TRY(th_check_device(src, th_view_device(dst)));
    lift(&whole, dst);
    lift(&slices, src);
    bool fits = slices.rank == whole.rank;
    for (int d = 0; d < whole.rank && fits; d++)
        fits = slices.dim[d].size == (d == index.dim ? vector.dim[0].size : whole.dim[d].size);
    if (!fits)
        return th_fail(
            TH_EVALUE, "a source of size %s is not %ld slices along dimension %d of size %s",
            th_view_text(src).str, vector.dim[0].size, index.shown_dim, th_view_text(dst).str);
    return put(&whole, index, &slices, update);
}

th_status th_index_fill(const th_view *dst, th_index index, const void *value)
{
    th_storage storage = th_storage_over(value, 1);
    th_view vector, whole, number;
    th_view_init(&number, dst->dtype, &storage);
    TH_TRY(lift_vector(&vector, &index));
    return put(lift(&whole, dst), index, &number, TH_OVERWRITE);
}

/* Makes `view` the part of `whole` that has the size of the index in every dimension but `spared`.
 */
static th_status crop(th_view *view, const th_view *whole, const char *name, const th_view *entries,
                      int spared)
{
    TH_TRY(th_view_check_extent(lift(view, whole)));
    if (view->rank != entries->rank)
        return th_fail(TH_EVALUE,
                       "the index has size %s and the %s %s, but their dimensions must be as many",
                       th_view_text(entries).str, name, th_view_text(whole).str);
    for (int d = 0; d < view->rank; d++)
        if (d != spared && entries->dim[d].size > view->dim[d].size)
            return th_fail(TH_EVALUE,
                           "an index of size %s exceeds the %s's size %s in dimension %d",
                           th_view_text(entries).str, name, th_view_text(whole).str, d);
    for (int d = 0; d < view->rank; d++)
        if (d != spared)
            view->dim[d].size = entries->dim[d].size;
    return TH_OK;
}

/* An index that varies along its own dimension alone picks whole slices, and becomes their list. */
static bool reduce_to_vector(th_view *entries, int dim)
{
    for (int d = 0; d < entries->rank; d++)
        if (d != dim && entries->dim[d].size > 1 && entries->dim[d].stride != 0)
            return false;
    entries->dim[0] = entries->dim[dim];
    entries->rank = 1;
    return true;
}

th_status th_gather_along(const th_view *dst, const th_view *src, th_index index,
                          th_purpose purpose)
{
    th_view entries, table, packed;
    index.view = lift(&entries, index.view);
    if (th_view_count(&entries) == 0)
        return TH_OK;
    TH_TRY(th_view_check_on(&entries, th_view_device(src)));
    TH_TRY(th_view_check_on(dst, th_view_device(src)));
    TH_TRY(crop(&table, src, "tensor", &entries, index.dim));
    if (reduce_to_vector(&entries, index.dim))
        return take(dst, &table, index, purpose);
    if (th_view_device(src))
        return pick_on_device(&table, index, lift(&packed, dst), NULL);

    bool unchecked = purpose == TH_FOR_NEW_RESULT && th_view_count(&table) > 0;
    if (!unchecked)
        TH_TRY(th_along_check(&table, index));
    bool fit = th_along_move(&table, index, lift(&packed, dst), NULL);
    return unchecked && !fit ? th_along_check(&table, index) : TH_OK;
}

/* If `view` may overlap `table`, makes it describe a copy in `storage`, whose data must be freed.
 */
static th_status detach(th_view *view, th_storage *storage, const th_view *table)
{
    if (!th_views_may_overlap(view, table))
        return TH_OK;
    th_view copy;
    th_view_copy(&copy, view);
    th_view_drop_repeats(&copy);
    storage->size = th_view_count(&copy);
    TH_TRY(th_copy_out(&storage->data, copy.dtype, &copy));
    TH_TRY(th_view_pack(&copy));
    view->storage = storage;
    view->offset = 0;
    for (int d = 0; d < view->rank; d++)
        if (view->dim[d].stride != 0)
            view->dim[d].stride = copy.dim[d].stride;
    return TH_OK;
}

/* `packed` has the shape of `entries`, and both are spoilt. `fill` is its one element, where that
 * replaces the targets, which may then share cells. Otherwise it is NULL. */
static th_status scatter(const th_view *dst, th_index index, th_view *entries, th_view *packed,
                         const th_view *fill, th_update update)
{
    th_view table;
    index.view = entries;
    TH_TRY(th_view_check_writable(dst));
    TH_TRY(th_view_check_on(entries, th_view_device(dst)));
    TH_TRY(crop(&table, dst, "tensor", entries, index.dim));
    if (reduce_to_vector(entries, index.dim))
        return put(&table, index, fill ? fill : packed, update);
    if (th_view_device(dst))
        return pick_on_device(&table, index, packed, &update);

    TH_TRY(th_along_check(&table, index));
    if (!fill)
        TH_TRY(th_check_distinct_cells(&table));
    if (needs_widening(&table, index, &update))
        return update_widened(&table, index, packed, update);
    if (th_is_long_sum(update, &table, entries) && index.counting != TH_FROM_ONE)
        return add_as_doubles(&table, index, entries, packed, update);
    th_storage copies[] = {th_storage_over(NULL, 0), th_storage_over(NULL, 0)};
    th_status status = detach(entries, &copies[0], &table);
    if (status == TH_OK)
        status = detach(packed, &copies[1], &table);
    if (status == TH_OK)
        th_along_move(&table, index, packed, &update);
    th_free(copies[0].data);
    th_free(copies[1].data);
    return status;
}

th_status th_scatter_along(const th_view *dst, th_index index, const th_view *src, th_update update)
{
    th_view entries, packed;
    if (th_view_count(lift(&entries, index.view)) == 0)
        return TH_OK;
    TH_TRY(th_check_device(src, th_view_device(dst)));
    TH_TRY(crop(&packed, src, "source", &entries, TH_NO_DIM));
    return scatter(dst, index, &entries, &packed, NULL, update);
}

th_status th_scatter_value(const th_view *dst, th_index index, const void *value, th_update update)
{
    th_storage storage = th_storage_over(value, 1);
    th_view entries, number, packed;
    if (th_view_count(lift(&entries, index.view)) == 0)
        return TH_OK;
    th_view_init(&number, dst->dtype, &storage);
    th_view_copy(&packed, &number);
    for (; packed.rank < entries.rank; packed.rank++)
        packed.dim[packed.rank] = (th_dim){entries.dim[packed.rank].size, 0};
    bool replaces = update.operation == TH_UPDATE_REPLACE;
    return scatter(dst, index, &entries, &packed, replaces ? &number : NULL, update);
}
