/* The checks of each operation, and its choice of a path. */
#include "ops/index/index_ops.h"

#include "base/memory.h"
#include "base/threads.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "ops/backend.h"
#include "ops/copy/copy.h"
#include "ops/index/gather_scatter.h"

enum { CHUNK_ELEMENTS = 64 << 10, MANY_INDICES = 16 << 10, MIN_INDICES_PER_ELEMENT = 16 };

/* Makes `copy` the same view, but of shape (1,) if it is 0-dim. */
static th_view *at_least_1d(th_view *copy, const th_view *view)
{
    th_view_copy(copy, view);
    if (copy->rank == 0)
        copy->dim[copy->rank++] = (th_dim){1, 1};
    return copy;
}

/* Likewise for an index, which must not have more dimensions. */
static th_status index_as_vector(th_view *vector, th_index *index)
{
    index->view = at_least_1d(vector, index->view);
    if (vector->rank > 1)
        return th_fail(TH_EINDEX, "the index must be a vector, got shape %s",
                       th_view_text(vector).str);
    return TH_OK;
}

/* Makes `copy` a converted copy of `view`, in a storage that the caller must release, even on
 * failure. Broadcast dimensions stay broadcast. */
static th_status converted_copy(th_view *copy, th_dtype dtype, const th_view *view)
{
    th_view distinct;
    th_view_copy(&distinct, view);
    th_view_unbroadcast(&distinct);
    TH_TRY(th_empty_like(copy, &distinct, dtype));
    TH_TRY(th_copy(copy, &distinct, false));
    return th_view_expand(copy, view);
}

static bool needs_widening(const th_view *indexed, th_index index, const th_update *update)
{
    return update && th_accumulates_as_float(update->operation, indexed->dtype) &&
           th_view_count(index.view) > 0 && index.view->dim[index.dim].size > 1;
}

/* Takes the checked operands of th_gather_scatter, on any device, and accumulates in a wider copy:
 * Float for the 16-bit floats, and Double for a long sum of Floats, which goes a chunk at a time.
 */
static TH_NOINLINE th_status update_widened(const th_view *indexed, th_index index,
                                            const th_view *values, th_update update)
{
    th_device *device = th_view_device(indexed);
    th_dtype dtype =
        th_item_size(indexed->dtype) < 4 ? TH_Float : th_promote(indexed->dtype, TH_Double);
    th_element factor = update.factor;
    th_convert_element(dtype, &update.factor, indexed->dtype, &factor);
    th_view totals, terms, indices, part;
    th_view_copy(&indices, index.view);
    th_view_copy(&part, values);
    index.view = &indices;
    long left = indices.dim[index.dim].size;
    long chunk =
        dtype == TH_Float ? left : th_ceil_div(CHUNK_ELEMENTS, th_view_count(&indices) / left);
    th_status status = converted_copy(&totals, dtype, indexed);
    for (; left > 0 && status == TH_OK; left -= chunk) {
        indices.dim[index.dim].size = part.dim[index.dim].size = th_min(chunk, left);
        status = converted_copy(&terms, dtype, &part);
        if (status == TH_OK && device)
            status = device->backend->gather_scatter(&totals, index, &terms, &update);
        else if (status == TH_OK)
            th_gather_scatter(&totals, index, &terms, &update);
        th_storage_release(terms.storage);
        indices.offset += th_min(chunk, left) * indices.dim[index.dim].stride;
        part.offset += th_min(chunk, left) * part.dim[index.dim].stride;
    }
    if (status == TH_OK)
        status = th_copy(indexed, &totals, false);
    th_storage_release(totals.storage);
    return status;
}

/* Takes the operands of th_gather_scatter, but checks them. */
static th_status run_on_device(const th_view *indexed, th_index index, const th_view *values,
                               const th_update *update)
{
    th_device *device = th_view_device(indexed);
    TH_TRY(th_view_check_on(indexed, device));
    TH_TRY(th_view_check_on(index.view, device));
    TH_TRY(th_view_check_bounds(values));
    if (update)
        TH_TRY(th_check_no_internal_overlap(indexed));
    if (needs_widening(indexed, index, update))
        return update_widened(indexed, index, values, *update);
    return device->backend->gather_scatter(indexed, index, values, update);
}

/* A vector of indices is broadcast, so that there is one for each element. `update` is NULL for a
 * read. */
static TH_NOINLINE th_status move_slices_on_device(const th_view *indexed, th_index index,
                                                   const th_view *slices, const th_update *update)
{
    th_view indices, values;
    th_view_copy(&indices, index.view);
    indices.rank = indexed->rank;
    for (int d = 0; d < indexed->rank; d++)
        indices.dim[d] = d == index.dim ? index.view->dim[0] : (th_dim){indexed->dim[d].size, 0};
    index.view = &indices;
    th_view_copy(&values, slices);
    TH_TRY(th_view_expand(&values, &indices));
    return run_on_device(indexed, index, &values, update);
}

/* index_select, once the shapes have been checked. */
static TH_NOINLINE th_status take_slices(const th_view *dst, const th_view *src, th_index index,
                                         th_access_mode mode)
{
    if (th_view_device(src) && index.kind == TH_DIM_INDICES)
        return move_slices_on_device(src, index, dst, NULL);
    th_selection selection;
    TH_TRY(th_select(&selection, src, &index, 1, mode));
    return th_take_selected(dst, &selection);
}

/* For small contiguous operands. False means that the general path must be taken, if only to report
 * a bad index. */
static bool try_fast_path(const th_view *dst, const th_view *src, th_index index)
{
    const th_view *indices = index.view;
    long count = th_view_count(indices), all = th_view_count(src), size = th_item_size(src->dtype);
    bool flat = index.kind == TH_FLAT_INDICES;
    if (index.dim != 0 || index.counting == TH_ONE_BASED || indices->dtype != TH_Long ||
        count == 0 || all == 0 || src->rank == 0 || (indices->rank > 1 && !flat) ||
        th_view_count(dst) > TH_WORK_PER_THREAD / size)
        return false;
    const th_view *operands[] = {dst, src, indices};
    for (int i = 0; i < 3; i++)
        if (!th_view_is_contiguous(operands[i]) || th_view_check_addressable(operands[i]) != TH_OK)
            return false;
    th_bounds bounds = th_bounds_of(flat ? all : src->dim[0].size, index.counting);
    long bytes = all / bounds.size * size;
    th_indexed_blocks rows = {th_view_data(src), bytes, (const long *)th_view_data(indices),
                              bounds.size, bounds.wrap};
    return TH_BEST(th_move_indexed_blocks)(
        bytes, &rows, &(th_block_array){th_view_data(dst), bytes, NULL}, count, false, false);
}

th_status th_index_select(const th_view *dst, const th_view *src, th_index index,
                          th_access_mode mode)
{
    if (mode == TH_FOR_NEW_RESULT && try_fast_path(dst, src, index))
        return TH_OK;
    if (index.kind == TH_FLAT_INDICES)
        return take_slices(dst, src, index, mode);
    th_view vector, indexed;
    TH_TRY(index_as_vector(&vector, &index));
    if (src->rank == 0 && vector.dim[0].size != 1)
        return th_fail(TH_EINDEX, "a 0-dim tensor takes one index, got %ld", vector.dim[0].size);
    return take_slices(dst, at_least_1d(&indexed, src), index, mode);
}

static TH_NOINLINE th_status put(const th_view *dst, th_index index, const th_view *src,
                                 th_update update, th_access_mode mode)
{
    th_selection selection;
    TH_TRY(th_select(&selection, dst, &index, 1, mode));
    return th_put_selected(&selection, src, update);
}

/* A copy of a small vector costs less than a pass to check many indices. So this updates a copy,
 * and writes it back on success. */
static th_status put_via_copy(const th_view *dst, th_index index, const th_view *src,
                              th_update update)
{
    th_storage storage = th_storage_wrap(NULL, th_view_count(dst));
    TH_TRY(th_copy_to_new_buffer(&storage.data, dst->dtype, dst));
    th_view copy;
    th_view_of_storage(&copy, dst->dtype, &storage);
    th_status status = put(&copy, index, src, update, TH_FOR_NEW_RESULT);
    if (status == TH_OK)
        status = th_copy_paired(dst, &copy);
    th_free(storage.data);
    return status;
}

/* Any update of slices, once the shapes have been checked. */
static TH_NOINLINE th_status put_slices(const th_view *dst, th_index index, const th_view *src,
                                        th_update update)
{
    if (th_view_device(dst))
        return move_slices_on_device(dst, index, src, &update);
    long count = th_view_count(index.view);
    if (update.operation != TH_UPDATE_REPLACE && dst->rank == 1 && count >= MANY_INDICES &&
        dst->dim[0].size <= count / MIN_INDICES_PER_ELEMENT)
        return put_via_copy(dst, index, src, update);
    return put(dst, index, src, update, TH_FOR_WRITING);
}

th_status th_index_update(const th_view *dst, th_index index, const th_view *src, th_update update)
{
    th_view vector, indexed, slices;
    TH_TRY(index_as_vector(&vector, &index));
    TH_TRY(th_check_device(src, th_view_device(dst)));
    at_least_1d(&indexed, dst);
    at_least_1d(&slices, src);
    bool matches = slices.rank == indexed.rank;
    for (int d = 0; d < indexed.rank && matches; d++)
        matches = slices.dim[d].size == (d == index.dim ? vector.dim[0].size : indexed.dim[d].size);
    if (!matches)
        return th_fail(
            TH_EVALUE, "a source of shape %s is not %ld slices along dimension %d of shape %s",
            th_view_text(src).str, vector.dim[0].size, index.shown_dim, th_view_text(dst).str);
    return put_slices(&indexed, index, &slices, update);
}

th_status th_index_fill(const th_view *dst, th_index index, const void *value)
{
    th_storage storage = th_storage_wrap(value, 1);
    th_view vector, indexed, scalar;
    th_view_init(&scalar, dst->dtype, &storage);
    TH_TRY(index_as_vector(&vector, &index));
    return put_slices(at_least_1d(&indexed, dst), index, &scalar, TH_OVERWRITE);
}

/* Makes `view` the part of `full` that has the index's size in every dimension but `except`. */
static th_status crop(th_view *view, const th_view *full, const char *name, const th_view *indices,
                      int except)
{
    TH_TRY(th_view_check_bounds(at_least_1d(view, full)));
    if (view->rank != indices->rank)
        return th_fail(TH_EVALUE,
                       "the index has shape %s and the %s %s, but they must have the same "
                       "number of dimensions",
                       th_view_text(indices).str, name, th_view_text(full).str);
    for (int d = 0; d < view->rank; d++)
        if (d != except && indices->dim[d].size > view->dim[d].size)
            return th_fail(TH_EVALUE,
                           "an index of shape %s exceeds the %s's shape %s in dimension %d",
                           th_view_text(indices).str, name, th_view_text(full).str, d);
    for (int d = 0; d < view->rank; d++)
        if (d != except)
            view->dim[d].size = indices->dim[d].size;
    return TH_OK;
}

/* An index that varies along `dim` alone selects whole slices, and becomes a vector. */
static bool reduce_to_vector(th_view *indices, int dim)
{
    for (int d = 0; d < indices->rank; d++)
        if (d != dim && indices->dim[d].size > 1 && indices->dim[d].stride != 0)
            return false;
    indices->dim[0] = indices->dim[dim];
    indices->rank = 1;
    return true;
}

th_status th_gather_elements(const th_view *dst, const th_view *src, th_index index,
                             th_access_mode mode)
{
    th_view indices, indexed, values;
    index.view = at_least_1d(&indices, index.view);
    if (th_view_count(&indices) == 0)
        return TH_OK;
    TH_TRY(th_view_check_on(&indices, th_view_device(src)));
    TH_TRY(th_view_check_on(dst, th_view_device(src)));
    TH_TRY(crop(&indexed, src, "tensor", &indices, index.dim));
    if (reduce_to_vector(&indices, index.dim))
        return take_slices(dst, &indexed, index, mode);
    if (th_view_device(src))
        return run_on_device(&indexed, index, at_least_1d(&values, dst), NULL);

    bool unchecked = mode == TH_FOR_NEW_RESULT && th_view_count(&indexed) > 0;
    if (!unchecked)
        TH_TRY(th_gather_scatter_check(&indexed, index));
    bool in_bounds = th_gather_scatter(&indexed, index, at_least_1d(&values, dst), NULL);
    return unchecked && !in_bounds ? th_gather_scatter_check(&indexed, index) : TH_OK;
}

/* If `view` may overlap `indexed`, points it at a copy in `storage`, which must be released. */
static TH_NOINLINE th_status copy_if_overlapping(th_view *view, th_storage **storage,
                                                 const th_view *indexed)
{
    if (!th_views_may_overlap(view, indexed))
        return TH_OK;
    th_view original;
    th_view_copy(&original, view);
    th_status status = converted_copy(view, view->dtype, &original);
    *storage = view->storage;
    return status;
}

/* `values` has the shape of `indices`, and both are clobbered. `fill` is its one element if that
 * overwrites the targets, which may then have internal overlap. Otherwise it is NULL. */
static th_status scatter(const th_view *dst, th_index index, th_view *indices, th_view *values,
                         const th_view *fill, th_update update)
{
    th_view indexed;
    index.view = indices;
    TH_TRY(th_view_check_writable(dst));
    TH_TRY(th_view_check_on(indices, th_view_device(dst)));
    TH_TRY(crop(&indexed, dst, "tensor", indices, index.dim));
    if (reduce_to_vector(indices, index.dim))
        return put_slices(&indexed, index, fill ? fill : values, update);
    if (th_view_device(dst))
        return run_on_device(&indexed, index, values, &update);

    TH_TRY(th_gather_scatter_check(&indexed, index));
    if (!fill)
        TH_TRY(th_check_no_internal_overlap(&indexed));
    if (needs_widening(&indexed, index, &update) ||
        (th_is_long_sum(update, &indexed, indices) && index.counting != TH_ONE_BASED))
        return update_widened(&indexed, index, values, update);
    th_storage *copies[2] = {0};
    th_status status = copy_if_overlapping(indices, &copies[0], &indexed);
    if (status == TH_OK)
        status = copy_if_overlapping(values, &copies[1], &indexed);
    if (status == TH_OK)
        th_gather_scatter(&indexed, index, values, &update);
    th_storage_release(copies[0]);
    th_storage_release(copies[1]);
    return status;
}

th_status th_scatter_elements(const th_view *dst, th_index index, const th_view *src,
                              th_update update)
{
    th_view indices, values;
    if (th_view_count(at_least_1d(&indices, index.view)) == 0)
        return TH_OK;
    TH_TRY(th_check_device(src, th_view_device(dst)));
    TH_TRY(crop(&values, src, "source", &indices, TH_NO_DIM));
    return scatter(dst, index, &indices, &values, NULL, update);
}

th_status th_scatter_value(const th_view *dst, th_index index, const void *value, th_update update)
{
    th_storage storage = th_storage_wrap(value, 1);
    th_view indices, scalar, values;
    if (th_view_count(at_least_1d(&indices, index.view)) == 0)
        return TH_OK;
    th_view_init(&scalar, dst->dtype, &storage);
    th_view_copy(&values, &scalar);
    for (; values.rank < indices.rank; values.rank++)
        values.dim[values.rank] = (th_dim){indices.dim[values.rank].size, 0};
    bool replaces = update.operation == TH_UPDATE_REPLACE;
    return scatter(dst, index, &indices, &values, replaces ? &scalar : NULL, update);
}
