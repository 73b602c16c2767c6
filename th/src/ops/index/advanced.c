#include "ops/index/advanced.h"

#include "base/memory.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "ops/copy/copy.h"
#include "ops/copy/strided_copy.h"

static long block_bytes(const th_loop *kept)
{
    return kept->count * th_item_size(kept->dtype[TH_INDEXED]);
}

static bool accumulates_half(const th_selection *selection, th_update update)
{
    return th_accumulates_as_float(update.operation, selection->indexed->dtype) &&
           selection->may_repeat && selection->count > 1;
}

static bool accumulates_double(const th_selection *selection, th_update update)
{
    return selection->count >= TH_LONG_SUM && selection->may_repeat &&
           th_is_long_sum(update, selection->indexed, &selection->shape) &&
           selection->lists[0].bounds.base == 0; /* Torch7 counts from 1 */
}

static void run_job(th_plan *plan)
{
    th_indexing_job *job = plan->details;
    if (plan->staging.count)
        th_strided_copy(&plan->staging);
    if (job->selection->list_count > 0) {
        if (accumulates_half(job->selection, job->update))
            th_accumulate_half(job, plan->scratch);
        else if (accumulates_double(job->selection, job->update))
            th_accumulate_double(job, plan->scratch);
        else
            th_run_indexing(job);
        th_selection_finish(job->selection);
        return;
    }
    th_block_array blocks = {job->values.data[0], job->values.axis[0].step[0], NULL};
    th_mask_move(&job->selection->mask, block_bytes(&job->kept), blocks, job->writing,
                 job->threaded);
}

/* `values` has the selection's shape, and is clobbered. */
static void start_loops(th_indexing_job *job, th_view *values)
{
    const th_selection *selection = job->selection;
    th_view part;
    th_view_init(&part, values->dtype, values->storage);
    part.offset = values->offset;
    part.rank = selection->rank;
    memcpy(part.dim, values->dim + selection->first, part.rank * sizeof(th_dim));
    th_loop_start(&job->values, &part);
    th_loop_merge(&job->values);

    th_view_copy(&part, &selection->shape);
    for (int d = selection->first; d < selection->first + selection->rank; d++)
        part.dim[d].size = values->dim[d].size = 1;
    th_loop_start(&job->kept, &part);
    th_loop_add_broadcast(&job->kept, &part, values);
    th_loop_sort(&job->kept);
    th_loop_merge(&job->kept);
}

/* The plan's scratch memory is freed on failure. */
static th_status finish_plan(th_plan *plan, th_selection *selection, th_view *values, bool writing,
                             th_update update, bool threaded)
{
    th_indexing_job *job = plan->details;
    job->selection = selection;
    job->writing = writing;
    job->update = update;
    job->threaded = threaded;
    th_status status = th_view_expand(values, &selection->shape);
    if (status == TH_OK) {
        start_loops(job, values);
        /* A lone mask moves one small block for each set bit, and needs no list. */
        const th_loop *kept = &job->kept;
        if (kept->rank > 1 || !th_has_blocks(kept) || block_bytes(kept) > TH_SMALL_BLOCK ||
            update.operation != TH_UPDATE_REPLACE)
            status = th_selection_list(selection);
    }
    if (status != TH_OK) {
        th_free(plan->scratch);
        return status;
    }
    plan->more_storages = selection->storages;
    plan->more_count = selection->list_count;
    plan->loop.count = th_view_count(&selection->shape);
    plan->run = run_job;
    return TH_OK;
}

th_status th_plan_take(th_plan *plan, th_indexing_job *job, const th_view *dst,
                       th_selection *selection)
{
    TH_TRY(th_view_check_on_host(dst));
    th_plan_init(plan, dst->storage, selection->indexed->storage);
    if (th_view_count(dst) == 0)
        return TH_OK;
    th_view values;
    th_view_copy(&values, dst);
    plan->details = job;
    return finish_plan(plan, selection, &values, false, TH_OVERWRITE, true);
}

/* The plan's scratch memory holds `longs` longs, and then a copy of `src` if that must be converted
 * or overlaps `indexed`. The run starts by making the copy, which `src` then describes. */
static th_status prepare_scratch(th_plan *plan, long longs, th_view *src, const th_view *indexed,
                                 th_storage *storage)
{
    if (src->dtype == indexed->dtype && !th_views_may_overlap(src, indexed))
        return longs ? th_alloc_array(&plan->scratch, longs, sizeof(long)) : TH_OK;
    th_view staged;
    th_view_copy(&staged, src);
    staged.dtype = indexed->dtype;
    TH_TRY(th_view_pack(&staged));
    /* A size that is clamped cannot be allocated. */
    long count = th_view_count(src), size = th_item_size(indexed->dtype);
    long more = th_min(count / sizeof(long) + 1, (LONG_MAX - longs) / size) * size;
    TH_TRY(th_alloc_array(&plan->scratch, longs + more, sizeof(long)));
    *storage = th_storage_wrap((long *)plan->scratch + longs, count);
    staged.storage = storage;
    staged.offset = 0;
    th_loop_start(&plan->staging, &staged);
    th_loop_add_broadcast(&plan->staging, &staged, src);
    th_view_copy(src, &staged);
    return TH_OK;
}

static th_status plan_put(th_plan *plan, th_indexing_job *job, th_selection *selection,
                          const th_view *src, th_update update, bool allow_overlap)
{
    const th_view *indexed = selection->indexed;
    TH_TRY(th_view_check_writable(indexed));
    TH_TRY(th_check_broadcast(src, &selection->shape));
    TH_TRY(th_view_check_on_host(src));
    th_plan_init(plan, indexed->storage, src->storage);
    if (th_view_count(&selection->shape) == 0)
        return TH_OK;

    /* Elements that share a memory location must not be written from two threads. */
    th_loop loop;
    th_loop_start(&loop, indexed);
    th_loop_sort(&loop);
    if (!allow_overlap)
        TH_TRY(th_check_no_internal_overlap(indexed));

    th_view values;
    th_storage staged;
    th_view_copy(&values, src);
    th_view_unbroadcast(&values);
    long longs = accumulates_half(selection, update) ? th_accumulate_half_scratch(selection) : 0;
    if (accumulates_double(selection, update))
        longs = th_accumulate_double_scratch(selection);
    TH_TRY(prepare_scratch(plan, longs, &values, indexed, &staged));
    plan->details = job;
    return finish_plan(plan, selection, &values, true, update, th_loop_is_nested(&loop));
}

th_status th_plan_put(th_plan *plan, th_indexing_job *job, th_selection *selection,
                      const th_view *src, th_update update)
{
    return plan_put(plan, job, selection, src, update, false);
}

static th_status run_and_free(th_status planned, th_plan *plan, th_selection *selection)
{
    if (planned == TH_OK)
        th_plan_run(plan);
    th_selection_free(selection);
    return planned == TH_OK ? selection->bounds_status : planned;
}

th_status th_take_selected(const th_view *dst, th_selection *selection)
{
    th_plan plan;
    th_indexing_job job;
    return run_and_free(th_plan_take(&plan, &job, dst, selection), &plan, selection);
}

th_status th_put_selected(th_selection *selection, const th_view *src, th_update update)
{
    th_plan plan;
    th_indexing_job job;
    bool fills = src->rank == 0 && update.operation == TH_UPDATE_REPLACE;
    return run_and_free(plan_put(&plan, &job, selection, src, update, fills), &plan, selection);
}
