/* Copies and fills within one GPU. */
#include "cuda/copy.h"
#include "core/element.h"

enum { MIN_TILED_SIDE = 16, MIN_DRIVER_COPY_BYTES = 1 << 20 };

/* Elements that keep their bits need only a kernel for their size. */
static void erase_dtypes(th_loop *loop)
{
    static const th_dtype by_size[] = {[1] = TH_Byte, [2] = TH_Short, [4] = TH_Int, [8] = TH_Long};
    if (th_same_bits(loop->dtype[0], loop->dtype[1]))
        loop->dtype[0] = loop->dtype[1] = by_size[th_item_size(loop->dtype[0])];
}

static th_status copy_pointwise(th_gpu *gpu, th_loop *loop, bool from_host)
{
    static const char identity[] = "a";
    th_dtype type = loop->dtype[0];
    th_cuda_op op = {identity, type, .via = {type, type}, .on_host = {false, from_host}};
    return th_cuda_run_op(gpu, loop, &op);
}

static int write_transposer(char *source, size_t capacity, const th_cuda_spec *spec)
{
    return snprintf(source, capacity,
                    "#include \"transpose.cuh\"\n"
                    "KERNEL(th_cuda_transpose_job job, OffsetCalculator<%s, %d> batch)\n"
                    "{ transpose<%s, %s>(job, batch); }\n",
                    th_cuda_index_type(spec), spec->ranks[0], th_cuda_type(spec->types[0]),
                    th_cuda_type(spec->types[1]));
}

static th_status transpose(th_gpu *gpu, const th_loop *loop)
{
    const th_axis *across = &loop->axis[0], *down = &loop->axis[1];
    long tiles_down = th_ceil_div(down->size, TH_CUDA_TILE);
    long tiles_across = th_ceil_div(across->size, TH_CUDA_TILE);
    th_cuda_transpose_job job = {
        .dst = loop->data[0],
        .src = loop->data[1],
        .rows = down->size,
        .columns = across->size,
        .dst_down = down->step[0],
        .dst_across = across->step[0],
        .src_down = down->step[1],
        .src_across = across->step[1],
        .tiles_down = tiles_down,
        .tiles_across = tiles_across,
    };
    th_cuda_indexer batch;
    th_cuda_indexer_of(&batch, loop, 2);
    th_cuda_spec spec = {write_transposer, .types = {loop->dtype[0], loop->dtype[1]},
                         .ranks = {batch.rank}, .wide = batch.wide};
    long matrices = loop->count / job.rows / job.columns;
    return th_cuda_launch(gpu, &spec, matrices * tiles_down * tiles_across, 1,
                          (void *[]){&job, batch.axis});
}

th_status th_cuda_copy(th_gpu *gpu, th_loop *loop)
{
    th_loop_sort(loop);
    th_loop_merge(loop);
    long size = th_item_size(loop->dtype[0]);
    if (th_same_bits(loop->dtype[0], loop->dtype[1]) &&
        loop->count * size >= MIN_DRIVER_COPY_BYTES && th_loop_is_dense(loop, 0) &&
        th_loop_is_dense(loop, 1))
        return TH_IN_CONTEXT(gpu, TH_CU_CALL(cuMemcpyDtoDAsync, th_cuda_address_of(loop->data[0]),
                                             th_cuda_address_of(loop->data[1]), loop->count * size,
                                             NULL));
    erase_dtypes(loop);
    if (loop->axis[0].size >= MIN_TILED_SIDE && th_loop_move_densest_axis(loop, 1) &&
        loop->axis[1].size >= MIN_TILED_SIDE)
        return transpose(gpu, loop);
    return copy_pointwise(gpu, loop, false);
}

th_status th_cuda_fill(th_gpu *gpu, th_loop *loop)
{
    th_element value;
    th_convert_element(loop->dtype[0], &value, loop->dtype[1], loop->data[1]);
    loop->data[1] = value.bytes;
    loop->dtype[1] = loop->dtype[0] = loop->dtype[0] == TH_Bool ? TH_Byte : loop->dtype[0];
    erase_dtypes(loop);
    th_loop_sort(loop);
    th_loop_merge(loop);
    return copy_pointwise(gpu, loop, true);
}

th_status th_cuda_stage(th_gpu *gpu, th_loop *loop, int operand, th_storage **scratch)
{
    th_loop staging;
    th_loop_plan_staging(loop, operand, &staging);
    TH_TRY(th_storage_new_on(scratch, &gpu->device, staging.dtype[0], staging.count));
    staging.data[0] = loop->data[operand] = (*scratch)->data;
    return th_cuda_copy(gpu, &staging);
}
