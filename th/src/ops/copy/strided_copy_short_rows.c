/* Copies whose rows are so short that each is best moved as one element, a block. */
#include "base/threads.h"
#include "ops/copy/kernels/blocks.h"
#include "ops/copy/strided_copy_job.h"

enum { TILE_BYTES = 16 << 10, SHORT_ROW = 16 };

typedef struct {
    const th_loop *loop; /* over blocks */
    long bytes;
    th_tile tile;
    bool uncached;
} job;

static void copy_tile(void *context, char *const *data, th_tile tile)
{
    const job *job = context;
    bool downwards = tile.columns < SHORT_ROW && tile.rows > tile.columns;
    const long *inner = job->loop->axis[downwards].step, *outer = job->loop->axis[!downwards].step;
    long length = downwards ? tile.rows : tile.columns,
         calls = downwards ? tile.columns : tile.rows;
    for (long i = 0; i < calls; i++)
        TH_BEST(th_move_blocks)(job->bytes, &(th_places){data[0] + i * outer[0], inner[0], NULL},
                                &(th_places){data[1] + i * outer[1], inner[1], NULL}, length,
                                job->uncached);
}

static void copy_tiles(void *context, long begin, long end)
{
    job *job = context;
    th_loop_visit(job->loop, job->tile, begin, end, copy_tile, job);
}

bool th_copy_short_rows(th_loop *loop, bool uncached, long work)
{
    th_axis *axis = loop->axis;
    long size = th_item_size(loop->dtype[0]), bytes = axis->size * size;
    if (loop->rank < 2 || bytes > TH_SMALL_BLOCK || axis->step[0] != size ||
        axis->step[1] != size || !th_same_bits(loop->dtype[0], loop->dtype[1]))
        return false;
    loop->count /= axis->size;
    memmove(axis, axis + 1, --loop->rank * sizeof *axis);
    th_loop_merge(loop);

    long blocks = TILE_BYTES / bytes, columns = th_min(axis->size, blocks);
    job job = {loop, bytes, {columns, blocks / columns}, uncached};
    th_parallel_for(th_loop_tile_count(loop, job.tile), work, copy_tiles, &job);
    return true;
}
