/* gather, scatter and scatter_add: their checks, and the choice of a path. */
#include "core/geometry.h"
#include "core/overlap.h"
#include "ops/backend.h"
#include "ops/copy/copy.h"
#include "ops/index/index_ops_shared.h"

enum { CHUNK_ELEMENTS = 64 << 10 };

/* Makes `copy` a converted copy of `view`, in a storage that the caller must release, even on
 * failure. Broadcast dimensions stay broadcast. */
static th_status converted_copy(th_view *copy, th_dtype dtype, const th_view *view)
{
    th_view distinct;
    th_view_copy(&distinct, view);
    th_view_drop_repeats(&distinct);
    th_view_copy(copy, &distinct);
    copy->dtype = dtype;
    copy->storage = NULL;
    copy->offset = 0;
    TH_TRY(th_view_pack(copy));
    TH_TRY(th_storage_new_on(&copy->storage, th_view_device(view), dtype, th_view_count(copy)));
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
    th_dtype dtype = indexed->dtype == TH_Float ? TH_Double : TH_Float;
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
            status = device->backend->pick(&totals, index, &terms, &update);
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
    TH_TRY(th_view_check_extent(values));
    if (update)
        TH_TRY(th_check_distinct_cells(indexed));
    if (needs_widening(indexed, index, update))
        return update_widened(indexed, index, values, *update);
    return device->backend->pick(indexed, index, values, update);
}

/* A vector of indices is broadcast, so that there is one for each element. */
th_status th_move_slices_on_device(const th_view *indexed, th_index index, const th_view *slices,
                                   const th_update *update)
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

/* Makes `view` the part of `full` that has the index's size in every dimension but `except`. */
static th_status crop(th_view *view, const th_view *full, const char *name, const th_view *indices,
                      int except)
{
    TH_TRY(th_view_check_extent(th_at_least_1d(view, full)));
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

th_status th_gather_along(const th_view *dst, const th_view *src, th_index index, th_purpose mode)
{
    th_view indices, indexed, values;
    index.view = th_at_least_1d(&indices, index.view);
    if (th_view_count(&indices) == 0)
        return TH_OK;
    TH_TRY(th_view_check_on(&indices, th_view_device(src)));
    TH_TRY(th_view_check_on(dst, th_view_device(src)));
    TH_TRY(crop(&indexed, src, "tensor", &indices, index.dim));
    if (reduce_to_vector(&indices, index.dim))
        return th_take_slices(dst, &indexed, index, mode);
    if (th_view_device(src))
        return run_on_device(&indexed, index, th_at_least_1d(&values, dst), NULL);

    bool unchecked = mode == TH_FOR_NEW_RESULT && th_view_count(&indexed) > 0;
    if (!unchecked)
        TH_TRY(th_gather_scatter_check(&indexed, index));
    bool in_bounds = th_gather_scatter(&indexed, index, th_at_least_1d(&values, dst), NULL);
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
        return th_put_slices(&indexed, index, fill ? fill : values, update);
    if (th_view_device(dst))
        return run_on_device(&indexed, index, values, &update);

    TH_TRY(th_gather_scatter_check(&indexed, index));
    if (!fill)
        TH_TRY(th_check_distinct_cells(&indexed));
    if (needs_widening(&indexed, index, &update) ||
        (th_is_long_sum(update, &indexed, indices) && index.counting != TH_FROM_ONE))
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

th_status th_scatter_along(const th_view *dst, th_index index, const th_view *src, th_update update)
{
    th_view indices, values;
    if (th_view_count(th_at_least_1d(&indices, index.view)) == 0)
        return TH_OK;
    TH_TRY(th_check_device(src, th_view_device(dst)));
    TH_TRY(crop(&values, src, "source", &indices, TH_NO_DIM));
    return scatter(dst, index, &indices, &values, NULL, update);
}

th_status th_scatter_value(const th_view *dst, th_index index, const void *value, th_update update)
{
    th_storage storage = th_storage_over(value, 1);
    th_view indices, scalar, values;
    if (th_view_count(th_at_least_1d(&indices, index.view)) == 0)
        return TH_OK;
    th_view_init(&scalar, dst->dtype, &storage);
    th_view_copy(&values, &scalar);
    for (; values.rank < indices.rank; values.rank++)
        values.dim[values.rank] = (th_dim){indices.dim[values.rank].size, 0};
    bool replaces = update.operation == TH_UPDATE_REPLACE;
    return scatter(dst, index, &indices, &values, replaces ? &scalar : NULL, update);
}
