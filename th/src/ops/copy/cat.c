#include "ops/copy/cat.h"

#include "base/memory.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "ops/backend.h"
#include "ops/copy/batched_copy.h"

enum { MIN_ELEMENTS_TO_PIN = 1024 };

static void run_cat(th_plan *plan)
{
    th_batched_copy(plan->scratch, plan->more_count);
}

/* The plan's scratch memory holds the batch's items, then their storages, then their axes. */
static th_status add_inputs(th_plan *plan, const th_view *dst, int dim, const th_ref *inputs,
                            long count)
{
    th_copy_item *items = plan->scratch;
    plan->more_storages = (th_storage **)(items + count);
    th_axis *axes = (th_axis *)(plan->more_storages + count);
    long filled = 0;
    th_view src, part;
    th_loop loop;
    th_view_copy(&part, dst);
    for (long i = 0; i < count; i++) {
        TH_TRY(th_tensor_read(&src, inputs[i]));
        if (th_view_count(&src) == 0)
            continue;
        TH_TRY(th_view_check_on(&src, th_view_device(dst)));
        if (src.rank + 1 == dst->rank)
            TH_TRY(th_view_unsqueeze(&src, dim));
        long length = src.rank == dst->rank ? src.dim[dim].size : 0;
        part.dim[dim].size = th_min(length, dst->dim[dim].size - filled);
        if (!th_view_same_shape(&src, &part))
            return th_fail(TH_EVALUE, "input %ld of shape %s does not fit into shape %s", i,
                           th_view_text(&src).str, th_view_text(dst).str);
        part.offset = dst->offset + filled * dst->dim[dim].stride;
        filled += length;

        th_loop_start(&loop, &part);
        th_loop_add_broadcast(&loop, &part, &src);
        if (th_view_device(dst)) {
            TH_TRY(th_view_device(dst)->backend->transfer(&loop, dst->storage, src.storage, false));
            continue;
        }
        items[plan->more_count] = th_copy_item_of(&loop, axes);
        plan->more_storages[plan->more_count++] = src.storage;
        axes += loop.rank;
    }
    if (filled != dst->dim[dim].size)
        return th_fail(TH_EVALUE, "the inputs fill only %ld slices of shape %s", filled,
                       th_view_text(dst).str);
    return TH_OK;
}

th_status th_plan_join(th_plan *plan, const th_view *dst, int dim, const th_ref *inputs, long count)
{
    TH_TRY(th_view_check_extent(dst));
    TH_TRY(th_check_distinct_cells(dst));
    th_plan_init(plan, dst->storage, NULL);
    if (th_view_count(dst) == 0)
        return TH_OK;
    th_loop_start(&plan->loop, dst);
    long each = sizeof(th_copy_item) + sizeof(th_storage *) + plan->loop.rank * sizeof(th_axis);
    TH_TRY(th_alloc_array(&plan->scratch, count, each));
    th_status status = add_inputs(plan, dst, dim, inputs, count);
    if (status != TH_OK)
        th_free(plan->scratch);
    /* Pinning an input costs more than copying a small one, so such a cat counts as small work. */
    if (plan->loop.count / th_max(count, 1) < MIN_ELEMENTS_TO_PIN)
        plan->loop.count = 0;
    plan->run = th_view_device(dst) ? NULL : run_cat;
    return status;
}
