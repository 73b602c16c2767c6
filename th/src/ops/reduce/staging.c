#include "ops/reduce/staging.h"

#include "ops/copy/kernels/convert.h"
#include "ops/copy/kernels/move.h"
#include "ops/copy/kernels/transpose.h"
#include "ops/reduce/kernels/transform.h"

enum { BUFFER_BYTES = 16 << 10, FEWEST_FOR_VECTORS = 8 };

void th_convert_run(th_dtype to, void *dst, long dst_step, th_dtype from, const void *src,
                    long src_step, long count)
{
    bool packs = count >= FEWEST_FOR_VECTORS && dst_step == th_item_size(to);
    if (packs && src_step == th_item_size(from))
        TH_BEST(th_convert)(to, dst, from, src, count, NULL);
    else if (packs && th_same_bits(to, from))
        TH_BEST(th_gather)(dst_step, dst, src, src_step, count);
    else
        TH_BEST(th_convert_strided)(to, dst, dst_step, from, src, src_step, count);
}

void th_visit_tiles(th_dtype dtype, const th_block *block, long step, th_staging_function *function,
                    const void *context)
{
    _Alignas(TH_CACHE_LINE) char buffer[BUFFER_BYTES + 2 * TH_CACHE_LINE];
    long room = BUFFER_BYTES >> __builtin_ctz(th_item_size(dtype));
    long grain = block->across ? TH_ROWS_PER_GROUP : 1;
    long columns = th_min(block->columns, room / grain), rows = room / columns & -grain;
    for (long row = 0; row < block->rows; row += rows)
        for (long column = 0; column < block->columns; column += columns) {
            th_block tile = *block;
            tile.data += row * block->pitch + column * step;
            tile.rows = th_min(rows, block->rows - row);
            tile.columns = th_min(columns, block->columns - column);
            tile.position += (block->across ? row : column) * block->stride;
            function(context, &tile, block->across ? column : row, buffer);
        }
}

static void convert_tile(th_dtype to, char *dst, long dst_pitch, long dst_step, th_dtype from,
                         const th_block *tile, long step)
{
    if (tile->pitch == tile->columns * step && dst_pitch == tile->columns * dst_step) {
        th_convert_run(to, dst, dst_step, from, tile->data, step, tile->rows * tile->columns);
        return;
    }
    long size = th_item_size(from);
    if (th_same_bits(to, from) && tile->rows > 1 && tile->pitch == size && dst_step == size) {
        TH_BEST(th_transpose)(
            size, &(th_transposition){dst, dst_pitch, tile->data, step, tile->rows, tile->columns},
            0);
        return;
    }
    if (th_same_bits(to, from) && tile->rows > 1 && dst_pitch == size && step == size) {
        TH_BEST(th_transpose)(
            size,
            &(th_transposition){dst, dst_step, tile->data, tile->pitch, tile->columns, tile->rows},
            0);
        return;
    }
    for (long row = 0; row < tile->rows; row++)
        th_convert_run(to, dst + row * dst_pitch, dst_step, from, tile->data + row * tile->pitch,
                       step, tile->columns);
}

void th_stage(th_dtype to, char *buffer, th_dtype from, th_block *tile, long step)
{
    long size = th_item_size(to);
    convert_tile(to, buffer, tile->columns * size, size, from, tile, step);
    tile->data = buffer;
    tile->pitch = tile->columns * size;
}

void th_stage_distances(th_dtype to, char *buffer, th_dtype from, th_block *tile, long step,
                        const double *centres)
{
    long size = th_item_size(to);
    if (to != from || step != size)
        th_stage(to, buffer, from, tile, step);
    TH_WIDEST(th_spread)(TH_SPREAD_SUBTRACT, to, buffer, tile->columns * size, tile, centres);
    tile->data = buffer;
    tile->pitch = tile->columns * size;
}

void th_unstage(th_dtype to, char *dst, long pitch, long step, th_dtype from, const th_block *tile)
{
    convert_tile(to, dst, pitch, step, from, tile, th_item_size(from));
}
