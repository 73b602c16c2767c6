/* Launches device/index.cuh, once every index is known to be in bounds. */
#include "core/overlap.h"
#include "cuda/backend.h"
#include "cuda/map.h"
#include "ops/copy/copy.h"

enum { PACKED, TABLE, INDEX };

static int write_source(char *source, size_t capacity, const th_cuda_spec *spec)
{
    return snprintf(source, capacity,
                    "#include \"index.cuh\"\n"
                    "KERNEL(th_cuda_index_job job, OffsetCalculator<%s, %d> indexer)\n"
                    "{ gather_scatter<%s, %s, %s>(job, indexer); }\n",
                    th_cuda_index_type(spec), spec->ranks[0], spec->text,
                    th_cuda_type(spec->types[PACKED]), th_cuda_type(spec->types[INDEX]));
}

/* The host finds the index to name in the message. */
static th_status out_of_bounds_error(const th_view *indices, th_bounds bounds, int shown_dim)
{
    th_view fetched;
    th_view_of_storage(&fetched, TH_Long, NULL);
    fetched.dim[0].size = th_view_count(indices);
    TH_TRY(th_storage_new(&fetched.storage, TH_Long, fetched.dim[0].size));
    th_status status = th_copy_paired(&fetched, indices);
    if (status == TH_OK) {
        th_loop loop;
        th_loop_start(&loop, &fetched);
        th_loop_merge(&loop);
        status = th_check_indices(&loop, bounds, shown_dim);
    }
    th_storage_release(fetched.storage);
    return status;
}

static th_status check_indices(th_index index, th_bounds bounds)
{
    static const char out_of_bounds[] = "a < -q || a >= p";
    th_cuda_op op = {out_of_bounds, TH_Long, .via = {TH_Bool, TH_Long},
                     .parameters = {{.integer = bounds.size}, {.integer = bounds.wrap}}};
    th_view indices;
    th_view_copy(&indices, index.view);
    /* A list of slices is checked even if they are empty. */
    for (int d = 0; d < indices.rank; d++)
        if (indices.dim[d].stride == 0 && (d != index.dim || indices.dim[d].size > 0))
            indices.dim[d].size = 1;
    if (th_view_count(&indices) == 0)
        return TH_OK;
    th_loop loop;
    th_loop_start(&loop, &indices);
    th_loop_add_broadcast(&loop, &indices, &indices);
    th_loop_sort(&loop);
    th_loop_merge(&loop);
    bool found;
    TH_TRY(th_cuda_search_op(th_gpu_of(th_view_device(&indices)), &found, true, &loop, &op));
    return found ? out_of_bounds_error(&indices, bounds, index.shown_dim) : TH_OK;
}

/* If `view` is on the host or may overlap the table, makes it describe a copy in `scratch`. */
static th_status copy_if_overlapping(th_view *view, const th_view *table, th_storage **scratch)
{
    if (th_view_device(view) && !th_views_may_overlap(view, table))
        return TH_OK;
    th_view distinct, copy;
    th_view_copy(&distinct, view);
    th_view_unbroadcast(&distinct);
    th_view_copy(&copy, &distinct);
    TH_TRY(th_view_pack(&copy));
    TH_TRY(th_storage_new_on(scratch, th_view_device(table), copy.dtype, th_view_count(&copy)));
    view->storage = copy.storage = *scratch;
    view->offset = copy.offset = 0;
    for (int d = 0; d < view->rank; d++)
        view->dim[d].stride = view->dim[d].stride ? copy.dim[d].stride : 0;
    return th_copy(&copy, &distinct, false);
}

static long step_along(const th_view *view, int dim)
{
    return view->dim[dim].size > 1 ? view->dim[dim].stride * th_item_size(view->dtype) : 0;
}

/* The views have the index's shape, and are clobbered. */
static th_status launch(th_view *views, int dim, th_cuda_index_job *job, const th_update *update)
{
    static const char *const moves[] = {[TH_UPDATE_REPLACE] = "REPLACE",
                                        [TH_UPDATE_ADD] = "ADD",
                                        [TH_UPDATE_MULTIPLY] = "MULTIPLY"};
    job->length = update ? views[INDEX].dim[dim].size : 1;
    for (int i = PACKED; i <= INDEX && update; i++) {
        job->step[i] = step_along(&views[i], dim);
        views[i].dim[dim].size = 1;
    }
    th_loop loop;
    th_loop_start(&loop, &views[PACKED]);
    th_loop_add_broadcast(&loop, &views[PACKED], &views[TABLE]);
    th_loop_add_broadcast(&loop, &views[PACKED], &views[INDEX]);
    th_loop_sort(&loop);
    th_loop_merge(&loop);
    job->count = loop.count;
    memcpy(job->data, loop.data, sizeof job->data);
    if (update)
        memcpy(&job->factor, &update->factor, sizeof job->factor);

    th_cuda_indexer indexer;
    th_cuda_indexer_of(&indexer, &loop, 0);
    th_cuda_spec spec = {write_source, update ? moves[update->operation] : "READ",
                         .types = {[PACKED] = loop.dtype[PACKED], [INDEX] = loop.dtype[INDEX]},
                         .ranks = {indexer.rank}, .wide = indexer.wide};
    return th_cuda_launch(th_gpu_of(th_view_device(&views[TABLE])), &spec,
                          th_ceil_div(loop.count, TH_CUDA_THREADS), 1,
                          (void *[]){job, indexer.axis});
}

th_status th_cuda_gather_scatter(const th_view *table, th_index index, const th_view *packed,
                                 const th_update *update)
{
    th_bounds bounds = th_bounds_of(table->dim[index.dim].size, index.counting);
    TH_TRY(check_indices(index, bounds));
    if (th_view_count(index.view) == 0)
        return TH_OK;
    th_cuda_index_job job = {
        .size = bounds.size, .wrap = bounds.wrap, .table_step = step_along(table, index.dim)};
    th_view views[INDEX + 1];
    th_view_copy(&views[PACKED], packed);
    th_view_copy(&views[TABLE], table);
    th_view_copy(&views[INDEX], index.view);
    views[TABLE].dim[index.dim] = (th_dim){index.view->dim[index.dim].size, 0};

    th_storage *scratch[2] = {0};
    th_status status = update ? copy_if_overlapping(&views[PACKED], table, &scratch[0]) : TH_OK;
    if (status == TH_OK && update)
        status = copy_if_overlapping(&views[INDEX], table, &scratch[1]);
    if (status == TH_OK)
        status = launch(views, index.dim, &job, update);
    th_storage_release(scratch[0]);
    th_storage_release(scratch[1]);
    return status;
}
