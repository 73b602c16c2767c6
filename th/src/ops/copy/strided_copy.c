#include "ops/copy/strided_copy.h"

#include <stdlib.h>

#include "core/overlap.h"
#include "core/parallel.h"
#include "ops/copy/kernels/blocks.h"
#include "ops/copy/kernels/convert.h"
#include "ops/copy/kernels/move.h"
#include "ops/copy/strided_copy_job.h"

enum { MIN_SIMD_ELEMENTS = 8, BLOCK_TILE_BYTES = 16 << 10, SHORT_ROW = 16 };

void th_copy_1d(th_dtype to, void *dst, long dst_step, th_dtype from, const void *src,
                long src_step, long count)
{
    bool packs = count >= MIN_SIMD_ELEMENTS && dst_step == th_item_size(to);
    if (packs && src_step == th_item_size(from))
        TH_BEST(th_convert)(to, dst, from, src, count, NULL);
    else if (packs && th_same_bits(to, from))
        TH_BEST(th_pack_strided)(dst_step, dst, src, src_step, count);
    else
        TH_BEST(th_convert_strided)(to, dst, dst_step, from, src, src_step, count);
}

static void copy_tiles(void *context, long begin, long end)
{
    th_copy_job job = *(const th_copy_job *)context;
    /* Running cannot fail, so without the memory it takes a slow path. */
    if (job.scratch_bytes && !(job.scratch = aligned_alloc(TH_CACHE_LINE, job.scratch_bytes)))
        job.copy_tile = th_copy_tile_elementwise;
    th_loop_visit(job.loop, job.tile, begin, end, job.copy_tile, &job);
    if (job.stream)
        th_stream_fence();
    if (job.scratch)
        free(job.scratch);
}

/* A loop of one axis needs no tiles: a task takes its whole range in one call. */
static void copy_span(void *context, long begin, long end)
{
    th_copy_job *job = context;
    begin *= TH_CACHE_LINE;
    end = th_min(end * TH_CACHE_LINE, job->column.size);
    char *data[] = {job->loop->data[0] + begin * job->column.step[0],
                    job->loop->data[1] + begin * job->column.step[1]};
    job->copy_tile(job, data, (th_tile){end - begin, 1});
    if (job->stream)
        th_stream_fence();
}

/* Where every row starts equally far into a cache line, copies the columns up to the next line, so
 * that the rest can be written in whole lines. */
static void peel_unaligned_columns(th_loop *loop, long size)
{
    long columns = -(uintptr_t)loop->data[0] % TH_CACHE_LINE / size;
    th_axis *column = &loop->axis[0];
    if (columns == 0 || loop->axis[1].step[0] % TH_CACHE_LINE != 0 ||
        column->size * size < 16 * TH_CACHE_LINE)
        return;
    th_loop head = *loop;
    head.axis[0].size = columns;
    head.count = loop->count / column->size * columns;
    th_strided_copy(&head);

    column->size -= columns;
    loop->count -= head.count;
    for (int i = 0; i < loop->operands; i++)
        loop->data[i] += columns * column->step[i];
}

typedef struct {
    const th_loop *loop; /* over blocks */
    long bytes;
    bool uncached;
} block_job;

static void copy_blocks(void *context, char *const *data, th_tile tile)
{
    const block_job *job = context;
    bool downwards = tile.columns < SHORT_ROW && tile.rows > tile.columns;
    const long *inner = job->loop->axis[downwards].step, *outer = job->loop->axis[!downwards].step;
    long length = downwards ? tile.rows : tile.columns,
         calls = downwards ? tile.columns : tile.rows;
    for (long i = 0; i < calls; i++)
        TH_BEST(th_move_blocks)(
            job->bytes, &(th_block_array){data[0] + i * outer[0], inner[0], NULL},
            &(th_block_array){data[1] + i * outer[1], inner[1], NULL}, length, job->uncached);
}

/* Does the whole copy if its rows are contiguous, unconverted and so short that each is best moved
 * as one block. Otherwise it gives false. */
static bool copy_short_rows(th_loop *loop, bool uncached, long work)
{
    th_axis *axis = loop->axis;
    long size = th_item_size(loop->dtype[0]), bytes = axis->size * size;
    if (loop->rank < 2 || bytes > TH_SMALL_BLOCK || axis->step[0] != size ||
        axis->step[1] != size || !th_same_bits(loop->dtype[0], loop->dtype[1]))
        return false;
    loop->count /= axis->size;
    memmove(axis, axis + 1, --loop->rank * sizeof *axis);
    th_loop_merge(loop);

    long blocks = BLOCK_TILE_BYTES / bytes, columns = th_min(axis->size, blocks);
    th_parallel_tiles(loop, (th_tile){columns, blocks / columns}, work, copy_blocks,
                      &(block_job){loop, bytes, uncached});
    return true;
}

void th_strided_copy(th_loop *loop)
{
    th_loop_sort(loop);
    th_loop_merge(loop);
    long work = th_loop_work(loop);
    /* A fill may write one memory location twice, which threads must not race over. */
    long shared_work = th_loop_is_nested(loop) ? work : 0;
    if (copy_short_rows(loop, th_exceeds_core_cache(work), shared_work))
        return;
    bool crosswise = th_loop_move_densest_axis(loop, 1);

    th_copy_job job = {
        .loop = loop,
        .to = loop->dtype[0],
        .from = loop->dtype[1],
        .to_size = th_item_size(loop->dtype[0]),
        .from_size = th_item_size(loop->dtype[1]),
        .uncached = th_exceeds_core_cache(work),
        .large = th_exceeds_shared_cache(work),
        .streams_spans = th_should_stream(work, shared_work ? th_thread_count() : 1),
    };
    bool transposes =
        crosswise && loop->axis[0].step[0] == job.to_size && loop->axis[1].step[1] == job.from_size;
    if (transposes && job.large)
        peel_unaligned_columns(loop, job.to_size);
    job.column = loop->axis[0];
    job.row = loop->axis[1];
    if (transposes)
        th_choose_transpose(&job);
    else
        th_choose_rows(&job, crosswise);
    if (job.downwards) {
        job.tile = (th_tile){job.tile.rows, job.tile.columns};
        loop->axis[0] = job.row;
        loop->axis[1] = job.column;
    }

    if (loop->rank <= 1)
        th_parallel_for(th_ceil_div(loop->count, TH_CACHE_LINE), shared_work, copy_span, &job);
    else
        th_parallel_for(th_loop_tile_count(loop, job.tile), shared_work, copy_tiles, &job);
}

void th_copy_nd(th_dtype to, char *dst, th_dtype from, char *src, const th_axis *axes, int rank)
{
    th_loop loop;
    loop.operands = 2;
    loop.rank = 0;
    loop.count = 1;
    loop.data[0] = dst, loop.dtype[0] = to;
    loop.data[1] = src, loop.dtype[1] = from;
    for (int a = 0; a < rank; loop.count *= axes[a++].size)
        if (axes[a].size > 1)
            loop.axis[loop.rank++] = axes[a];
    th_strided_copy(&loop);
}
