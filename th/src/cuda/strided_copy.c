/* Copies between any two devices. Only dense bytes are sent, in the layout and dtype of the host's
 * side if there is one, so that a GPU does the converting and rearranging. */
#include "ops/copy/strided_copy.h"
#include "core/overlap.h"
#include "core/page_locked.h"
#include "cuda/backend.h"
#include "cuda/copy.h"

static th_gpu *gpu_of(const th_storage *storage)
{
    return th_gpu_of(th_storage_device(storage));
}

static th_status copy_within(th_gpu *gpu, th_loop *loop)
{
    if (gpu)
        return th_cuda_copy(gpu, loop);
    th_strided_copy(loop);
    return TH_OK;
}

static th_status move_bytes(th_gpu *to, void *dst, th_gpu *from, const void *src, size_t bytes,
                            bool queued)
{
    th_cuda_address target = th_cuda_address_of(dst), source = th_cuda_address_of(src);
    if (to && from)
        return TH_IN_CONTEXT(
            to, TH_CU_CALL(cuMemcpyPeer, target, to->context, source, from->context, bytes));
    if (to)
        return TH_IN_CONTEXT(to, queued ? TH_CU_CALL(cuMemcpyHtoDAsync, target, src, bytes, NULL)
                                        : TH_CU_CALL(cuMemcpyHtoD, target, src, bytes));
    return TH_IN_CONTEXT(from, queued ? TH_CU_CALL(cuMemcpyDtoHAsync, dst, source, bytes, NULL)
                                      : TH_CU_CALL(cuMemcpyDtoH, dst, source, bytes));
}

static void exchange_operands(th_loop *loop)
{
    th_loop old = *loop;
    for (int i = 0; i < 2; i++) {
        loop->data[i] = old.data[1 - i];
        loop->dtype[i] = old.dtype[1 - i];
        for (int a = 0; a < loop->rank; a++)
            loop->axis[a].step[i] = old.axis[a].step[1 - i];
    }
}

/* Splits a copy into `packing` the source, and the rest, which `loop` becomes. Operand 0 of the one
 * and operand 1 of the other are the dense bytes, which have no memory yet. */
static void split(th_loop *loop, th_loop *packing, bool follows_source)
{
    if (follows_source)
        exchange_operands(loop);
    th_loop_sort(loop);
    if (follows_source)
        exchange_operands(loop);
    th_loop_plan_staging(loop, 1, packing);
    if (follows_source)
        return;
    long old_size = th_item_size(loop->dtype[1]), size = th_item_size(loop->dtype[0]);
    packing->dtype[0] = loop->dtype[1] = loop->dtype[0];
    for (int a = 0; a < packing->rank; a++)
        packing->axis[a].step[0] = packing->axis[a].step[0] / old_size * size;
    for (int a = 0; a < loop->rank; a++)
        loop->axis[a].step[1] = loop->axis[a].step[1] / old_size * size;
}

static bool changes_nothing(const th_loop *loop)
{
    for (int a = 0; a < loop->rank; a++)
        if (loop->axis[a].step[0] != loop->axis[a].step[1])
            return false;
    return loop->dtype[0] == loop->dtype[1] || th_same_bits(loop->dtype[0], loop->dtype[1]);
}

/* Gives `operand` the memory of the other if it can, and otherwise scratch memory. */
static th_status assign_memory(th_loop *loop, int operand, th_gpu *gpu, long count,
                               th_storage **scratch)
{
    if (!changes_nothing(loop))
        TH_TRY(th_storage_new_on(scratch, gpu ? &gpu->device : NULL, loop->dtype[operand], count));
    loop->data[operand] = *scratch ? (*scratch)->data : loop->data[1 - operand];
    return TH_OK;
}

static th_status copy_between(th_loop *loop, const th_storage *to, const th_storage *from,
                              bool non_blocking, th_storage **scratch)
{
    th_loop packing;
    split(loop, &packing, gpu_of(to));
    long count = packing.count;
    TH_TRY(assign_memory(&packing, 0, gpu_of(from), count, &scratch[1]));
    TH_TRY(assign_memory(loop, 1, gpu_of(to), count, &scratch[0]));
    const char *packed = packing.data[0];
    if (scratch[1])
        TH_TRY(copy_within(gpu_of(from), &packing));

    int host = gpu_of(to) ? 1 : 0;
    bool queued = non_blocking && !scratch[host] && th_storage_has_page_locker(host ? from : to);
    TH_TRY(move_bytes(gpu_of(to), loop->data[1], gpu_of(from), packed,
                      count * th_item_size(loop->dtype[1]), queued));
    return scratch[0] ? copy_within(gpu_of(to), loop) : TH_OK;
}

static th_status copy_overlapping(th_gpu *gpu, th_loop *loop, th_storage **scratch)
{
    if (th_loop_fully_overlaps(loop, 1) && th_same_bits(loop->dtype[0], loop->dtype[1]))
        return TH_OK;
    if (th_loop_may_overlap(loop, 1)) {
        th_loop_sort(loop);
        TH_TRY(th_cuda_stage(gpu, loop, 1, scratch));
    }
    return th_cuda_copy(gpu, loop);
}

static bool reads_one_element(const th_loop *loop)
{
    for (int a = 0; a < loop->rank; a++)
        if (loop->axis[a].step[1] != 0)
            return false;
    return true;
}

th_status th_cuda_strided_copy(th_loop *loop, const th_storage *to, const th_storage *from,
                               bool non_blocking)
{
    /* A lone element needs no kernel, and so no compiler. A constant has no storage. */
    if (!gpu_of(from) && reads_one_element(loop) && (loop->count > 1 || !from))
        return th_cuda_fill(gpu_of(to), loop);
    th_storage *scratch[2] = {0};
    th_status status = gpu_of(to) == gpu_of(from)
                           ? copy_overlapping(gpu_of(to), loop, scratch)
                           : copy_between(loop, to, from, non_blocking, scratch);
    th_storage_release(scratch[0]);
    th_storage_release(scratch[1]);
    return status;
}
