#include "ops/copy/copy.h"

#include "base/memory.h"
#include "core/device.h"
#include "core/overlap.h"
#include "ops/backend.h"
#include "ops/copy/kernels/convert.h"
#include "ops/copy/kernels/move.h"
#include "ops/copy/strided_copy.h"

enum { FAST_PATH_MAX_ELEMENTS = 4096 };

static void run_strided_copy(th_plan *plan)
{
    if (plan->staging.count)
        th_strided_copy(&plan->staging);
    th_strided_copy(&plan->loop);
}

static void run_memmove(th_plan *plan)
{
    const th_loop *loop = &plan->loop;
    th_copy_bytes(loop->data[0], loop->data[1], loop->count * th_item_size(loop->dtype[0]));
}

/* NULL if both operands are the host's. */
static const struct th_backend *backend_of(const th_plan *plan)
{
    th_device *to = th_storage_device(plan->storages[0]),
              *from = th_storage_device(plan->storages[1]);
    return to ? to->backend : from ? from->backend : NULL;
}

static th_status queue_on_device(th_plan *plan, bool may_return_early)
{
    for (int i = 0; i < 2; i++)
        TH_TRY(th_check_device_dtype(th_storage_device(plan->storages[!i]), plan->loop.dtype[i]));
    th_status status =
        backend_of(plan)->copy(&plan->loop, plan->storages[0], plan->storages[1], may_return_early);
    plan->loop.count = 0;
    return status;
}

/* For operands that do not overlap. */
static th_status plan_disjoint_copy(th_plan *plan)
{
    if (backend_of(plan))
        return queue_on_device(plan, false);
    plan->run = run_strided_copy;
    return TH_OK;
}

static th_status resolve_overlap(th_plan *plan, bool may_return_early)
{
    th_loop *loop = &plan->loop;
    if (backend_of(plan))
        return queue_on_device(plan, may_return_early);
    plan->run = run_strided_copy;
    if (!th_loop_may_overlap(loop, 1))
        return TH_OK;

    th_loop_sort(loop);
    th_loop_merge(loop);
    if (th_same_bits(loop->dtype[0], loop->dtype[1])) {
        bool dense = th_loop_is_dense(loop, 0) && th_loop_is_dense(loop, 1);
        if (dense || th_loop_fully_overlaps(loop, 1)) {
            plan->run = th_loop_fully_overlaps(loop, 1) ? NULL : run_memmove;
            return TH_OK;
        }
    }
    return th_loop_stage(loop, 1, &plan->staging, &plan->scratch);
}

static th_status begin_copy(th_plan *plan, const th_view *dst, const th_view *src)
{
    TH_TRY(th_view_check_bounds(dst));
    TH_TRY(th_view_check_bounds(src));
    TH_TRY(th_check_no_internal_overlap(dst));
    th_plan_init(plan, dst->storage, src->storage);
    return TH_OK;
}

th_status th_check_broadcast(const th_view *src, const th_view *dst)
{
    int added = dst->rank - src->rank;
    bool fits = added >= 0;
    for (int d = 0; d < src->rank && fits; d++)
        fits = src->dim[d].size == 1 || src->dim[d].size == dst->dim[added + d].size;
    if (!fits)
        return th_fail(TH_EVALUE, "cannot broadcast shape %s to shape %s", th_view_text(src).str,
                       th_view_text(dst).str);
    return TH_OK;
}

TH_INLINE th_status plan_copy(th_plan *plan, const th_view *dst, const th_view *src,
                              bool may_return_early)
{
    TH_TRY(th_check_broadcast(src, dst));
    TH_TRY(begin_copy(plan, dst, src));
    if (th_view_count(dst) == 0)
        return TH_OK;
    th_loop_start(&plan->loop, dst);
    th_loop_add_broadcast(&plan->loop, dst, src);
    return resolve_overlap(plan, may_return_early);
}

th_status th_plan_copy(th_plan *plan, const th_view *dst, const th_view *src)
{
    return plan_copy(plan, dst, src, false);
}

th_status th_copy(const th_view *dst, const th_view *src, bool may_return_early)
{
    th_plan plan;
    TH_TRY(plan_copy(&plan, dst, src, may_return_early));
    th_plan_run(&plan);
    return TH_OK;
}

th_status th_empty_like(th_view *view, const th_view *like, th_dtype dtype)
{
    th_view_init(view, dtype, NULL);
    view->rank = like->rank;
    memcpy(view->dim, like->dim, like->rank * sizeof(th_dim));
    TH_TRY(th_view_pack(view));
    return th_storage_new_on(&view->storage, th_view_device(like), dtype, th_view_count(like));
}

th_status th_contiguous_clone(th_view *copy, const th_view *src)
{
    TH_TRY(th_empty_like(copy, src, src->dtype));
    th_status status = th_copy(copy, src, false);
    if (status != TH_OK)
        th_storage_release(copy->storage);
    return status;
}

th_status th_plan_flip(th_plan *plan, const th_view *dst, const th_view *src, const int *reversed)
{
    TH_TRY(begin_copy(plan, dst, src));
    if (th_view_count(dst) == 0)
        return TH_OK;
    th_loop *loop = &plan->loop;
    th_loop_start(loop, dst);
    th_loop_add_broadcast(loop, dst, src);
    th_axis *axis = loop->axis;
    for (int d = dst->rank - 1; d >= 0; axis += dst->dim[d--].size > 1)
        if (reversed[d] && dst->dim[d].size > 1) {
            loop->data[1] += (axis->size - 1) * axis->step[1];
            axis->step[1] = -axis->step[1];
        }
    return plan_disjoint_copy(plan);
}

/* Makes `loop` copy `src` into contiguous memory, in row-major order. */
static void start_packing(th_loop *loop, th_dtype dtype, void *memory, const th_view *src)
{
    th_storage storage = th_storage_wrap(memory, th_view_count(src));
    th_view flat;
    th_view_of_storage(&flat, dtype, &storage);
    th_loop_start(loop, &flat);
    th_loop_add_paired(loop, src); /* one contiguous axis splits to fit any shape */
}

/* A contiguous clone pairs with any shape. */
static TH_NOINLINE th_status copy_paired_via_clone(const th_view *dst, const th_view *src)
{
    th_view clone;
    TH_TRY(th_contiguous_clone(&clone, src));
    th_status status = th_copy_paired(dst, &clone);
    th_storage_release(clone.storage);
    return status;
}

th_status th_plan_copy_paired(th_plan *plan, const th_view *dst, const th_view *src)
{
    long count = th_view_count(dst);
    if (count != th_view_count(src))
        return th_fail(
            TH_EVALUE,
            "inconsistent tensor size: cannot copy %s (%ld elements) into %s (%ld elements)",
            th_view_text(src).str, th_view_count(src), th_view_text(dst).str, count);
    TH_TRY(begin_copy(plan, dst, src));
    if (count == 0)
        return TH_OK;
    th_loop_start(&plan->loop, dst);
    if (th_loop_add_paired(&plan->loop, src))
        return resolve_overlap(plan, false);
    if (backend_of(plan))
        return copy_paired_via_clone(dst, src);

    TH_TRY(th_alloc_array(&plan->scratch, count, th_item_size(src->dtype)));
    start_packing(&plan->staging, src->dtype, plan->scratch, src);
    th_loop_add_dense(&plan->loop, src->dtype, plan->scratch);
    plan->run = run_strided_copy;
    return TH_OK;
}

/* Overlapping windows that leave no gaps are filled as one span, not once for each window. */
static void merge_overlapping_axes(th_loop *loop)
{
    th_loop_sort(loop);
    int rank = 0;
    loop->count = 1;
    for (int a = 0; a < loop->rank; a++) {
        th_axis axis = loop->axis[a], *inner = rank ? &loop->axis[rank - 1] : NULL;
        if (axis.step[0] == 0)
            continue;
        if (inner && axis.step[0] < inner->size * inner->step[0] &&
            axis.step[0] % inner->step[0] == 0)
            inner->size += (axis.size - 1) * (axis.step[0] / inner->step[0]);
        else
            loop->axis[rank++] = axis;
    }
    loop->rank = rank;
    for (int a = 0; a < rank; a++)
        loop->count *= loop->axis[a].size;
}

th_status th_plan_fill(th_plan *plan, const th_view *dst, const void *value)
{
    TH_TRY(th_view_check_bounds(dst));
    TH_TRY(th_view_check_writable(dst));
    th_plan_init(plan, dst->storage, NULL);
    if (th_view_count(dst) == 0)
        return TH_OK;
    memcpy(&plan->constant, value, th_item_size(dst->dtype));
    th_loop_start(&plan->loop, dst);
    merge_overlapping_axes(&plan->loop);
    th_loop_add_constant(&plan->loop, dst->dtype, &plan->constant);
    return plan_disjoint_copy(plan);
}

TH_INLINE bool is_small_contiguous(const th_view *view, long count)
{
    return count > 0 && count <= FAST_PATH_MAX_ELEMENTS && th_view_is_host_span(view, count);
}

bool th_try_fast_fill(const th_view *dst, const void *value)
{
    long count = th_view_count(dst), size = th_item_size(dst->dtype);
    if (!is_small_contiguous(dst, count) || th_storage_is_read_only(dst->storage))
        return false;
    TH_WIDEST(th_fill)(size, th_view_data(dst), value, count, NULL);
    return true;
}

bool th_try_fast_copy(const th_view *dst, const th_view *src)
{
    long count = th_view_count(dst);
    if (dst->rank != src->rank || !is_small_contiguous(dst, count) ||
        !th_view_same_shape(dst, src) || !is_small_contiguous(src, count) ||
        th_storage_is_read_only(dst->storage))
        return false;
    char *to = th_view_data(dst), *from = th_view_data(src);
    if (to >= from + count * th_item_size(src->dtype) ||
        from >= to + count * th_item_size(dst->dtype))
        TH_BEST(th_convert)(dst->dtype, to, src->dtype, from, count, NULL);
    else if (th_same_bits(dst->dtype, src->dtype))
        th_copy_bytes(to, from, count * th_item_size(dst->dtype));
    else
        return false;
    return true;
}

th_status th_copy_paired(const th_view *dst, const th_view *src)
{
    th_plan plan;
    TH_TRY(th_plan_copy_paired(&plan, dst, src));
    th_plan_run(&plan);
    return TH_OK;
}

th_status th_copy_to_new_buffer(void *block, th_dtype dtype, const th_view *src)
{
    TH_TRY(th_view_check_on_host(src));
    TH_TRY(th_alloc_array(block, th_view_count(src), th_item_size(dtype)));
    if (th_view_count(src) > 0) {
        th_loop loop;
        start_packing(&loop, dtype, *(void **)block, src);
        th_strided_copy(&loop);
    }
    return TH_OK;
}
