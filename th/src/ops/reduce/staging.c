#include "ops/reduce/staging.h"

#include "ops/copy/kernels/transpose.h"
#include "ops/reduce/kernels/transform.h"

void th_visit_batches(th_dtype dtype, const th_block *block, long step,
                      th_staging_function *function, const void *context)
{
    _Alignas(TH_CACHE_LINE) char buffer[TH_BATCH_BYTES + 2 * TH_CACHE_LINE];
    long capacity = TH_BATCH_BYTES >> __builtin_ctz(th_item_size(dtype));
    long grain = block->across ? TH_ROWS_PER_GROUP : 1;
    long columns = th_min(block->columns, capacity / grain), rows = capacity / columns & -grain;
    for (long row = 0; row < block->rows; row += rows)
        for (long column = 0; column < block->columns; column += columns) {
            th_block batch = *block;
            batch.data += row * block->pitch + column * step;
            batch.rows = th_min(rows, block->rows - row);
            batch.columns = th_min(columns, block->columns - column);
            batch.index += (block->across ? row : column) * block->index_step;
            function(context, &batch, block->across ? column : row, buffer);
        }
}

static void convert_batch(th_dtype to, char *dst, long dst_pitch, long dst_step, th_dtype from,
                          const th_block *batch, long step)
{
    if (batch->pitch == batch->columns * step && dst_pitch == batch->columns * dst_step) {
        th_copy_1d(to, dst, dst_step, from, batch->data, step, batch->rows * batch->columns);
        return;
    }
    long size = th_item_size(from);
    if (th_same_bits(to, from) && batch->rows > 1 && batch->pitch == size && dst_step == size) {
        TH_BEST(th_transpose)(
            size,
            &(th_transposition){dst, dst_pitch, batch->data, step, batch->rows, batch->columns}, 0);
        return;
    }
    if (th_same_bits(to, from) && batch->rows > 1 && dst_pitch == size && step == size) {
        TH_BEST(th_transpose)(size,
                              &(th_transposition){dst, dst_step, batch->data, batch->pitch,
                                                  batch->columns, batch->rows},
                              0);
        return;
    }
    for (long row = 0; row < batch->rows; row++)
        th_copy_1d(to, dst + row * dst_pitch, dst_step, from, batch->data + row * batch->pitch,
                   step, batch->columns);
}

void th_stage(th_dtype to, char *buffer, th_dtype from, th_block *batch, long step)
{
    long size = th_item_size(to);
    convert_batch(to, buffer, batch->columns * size, size, from, batch, step);
    batch->data = buffer;
    batch->pitch = batch->columns * size;
}

void th_stage_centered(th_dtype to, char *buffer, th_dtype from, th_block *batch, long step,
                       const double *centers)
{
    long size = th_item_size(to);
    if (to != from || step != size)
        th_stage(to, buffer, from, batch, step);
    TH_WIDEST(th_apply_broadcast)(TH_BROADCAST_SUB, to, buffer, batch->columns * size, batch,
                                  centers);
    batch->data = buffer;
    batch->pitch = batch->columns * size;
}

void th_unstage(th_dtype to, char *dst, long pitch, long step, th_dtype from, const th_block *batch)
{
    convert_batch(to, dst, pitch, step, from, batch, th_item_size(from));
}
