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
            TH_TRY(th_view_device(dst)->backend->copy(&loop, dst->storage, src.storage, false));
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

th_status th_plan_cat(th_plan *plan, const th_view *dst, int dim, const th_ref *inputs, long count)
{
    TH_TRY(th_view_check_bounds(dst));
    TH_TRY(th_check_no_internal_overlap(dst));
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

/* Narrows axis `a` of a loop to the part that moves on by `shift`, or to the part that wraps. */
static void narrow_axis(th_loop *loop, int a, long shift, bool wrapping)
{
    th_axis *axis = &loop->axis[a];
    long length = wrapping ? shift : axis->size - shift;
    if (wrapping)
        loop->data[1] += (axis->size - shift) * axis->step[1];
    else
        loop->data[0] += shift * axis->step[0];
    loop->count = loop->count / axis->size * length;
    axis->size = length;
}

static void squeeze(th_loop *loop)
{
    int rank = 0;
    for (int a = 0; a < loop->rank; a++)
        if (loop->axis[a].size > 1)
            loop->axis[rank++] = loop->axis[a];
    loop->rank = rank;
}

/* Each shifted axis splits the copy in two. The halves of the innermost one are one batch. */
static th_status roll(const th_plan *plan, const struct th_backend *backend)
{
    const th_loop *full = &plan->loop;
    const long *shifts = plan->scratch;
    int shifted[TH_MAX_LOOP_RANK], count = 0;
    for (int a = 0; a < full->rank; a++)
        if (shifts[a]) {
            int at = count++;
            for (; at > 0 && full->axis[shifted[at - 1]].step[0] > full->axis[a].step[0]; at--)
                shifted[at] = shifted[at - 1];
            shifted[at] = a;
        }

    th_copy_item halves[2];
    th_axis axes[2][TH_MAX_LOOP_RANK];
    for (long corner = 0; corner < 1L << count; corner++) {
        th_loop part = *full;
        for (int i = 0; i < count; i++)
            narrow_axis(&part, shifted[i], shifts[shifted[i]], corner >> i & 1);
        squeeze(&part);
        if (backend) {
            TH_TRY(backend->copy(&part, plan->storages[0], plan->storages[1], false));
            continue;
        }
        halves[corner % 2] = th_copy_item_of(&part, axes[corner % 2]);
        if (corner % 2 || count == 0)
            th_batched_copy(halves, corner % 2 + 1);
    }
    return TH_OK;
}

static void run_roll(th_plan *plan)
{
    roll(plan, NULL);
}

th_status th_plan_roll(th_plan *plan, const th_view *dst, const th_view *src, const long *shifts)
{
    TH_TRY(th_view_check_bounds(dst));
    TH_TRY(th_view_check_on(src, th_view_device(dst)));
    th_plan_init(plan, dst->storage, src->storage);
    if (th_view_count(dst) == 0)
        return TH_OK;
    th_loop_start(&plan->loop, dst);
    th_loop_add_broadcast(&plan->loop, dst, src);
    TH_TRY(th_alloc_array(&plan->scratch, plan->loop.rank, sizeof(long)));
    long *by_axis = plan->scratch;
    for (int d = dst->rank - 1; d >= 0; d--)
        if (dst->dim[d].size > 1)
            *by_axis++ = shifts[d];
    if (!th_view_device(dst)) {
        plan->run = run_roll;
        return TH_OK;
    }
    th_status status = roll(plan, th_view_device(dst)->backend);
    if (status != TH_OK)
        th_free(plan->scratch);
    return status;
}
