/* Copies that swap rows and columns. Each tile function copies one tile. */
#include <stdlib.h>

#include "ops/copy/kernels/convert.h"
#include "ops/copy/kernels/transpose.h"
#include "ops/copy/strided_copy_job.h"

enum {
    THIN = 32, /* a side shorter than this makes the other operand one long run */
    /* Bytes of source in a tile. */
    THIN_TILE = 4 << 10, /* small, so that reading and writing stay interleaved */
    CACHED_TILE = 32 << 10,
    LARGE_TILE = 64 << 10,
};

static th_transposition block_of(const th_transfer_job *job, char *const *data, th_tile tile)
{
    if (job->downwards)
        tile = (th_tile){tile.rows, tile.columns};
    return (th_transposition){data[0],   job->row.step[0], data[1], job->column.step[1],
                              tile.rows, tile.columns};
}

static void transpose_directly(void *context, char *const *data, th_tile tile)
{
    const th_transfer_job *job = context;
    th_transposition block = block_of(job, data, tile);
    TH_BEST(th_transpose)(job->from_size, &block, 0);
}

/* The buffer lets the destination be converted and written a row at a time. */
static void transpose_through_buffer(void *context, char *const *data, th_tile tile)
{
    const th_transfer_job *job = context;
    /* Padding adds at most a half. A thin tile stays in one page, since a store across two waits
     * for all the streaming stores before it. */
    _Alignas(THIN_TILE) char buffer[LARGE_TILE * 3 / 2];
    th_transposition block = block_of(job, data, tile);
    bool whole_rows = block.dst_pitch == block.columns * job->to_size;
    block.dst = buffer;
    block.dst_pitch = block.columns * job->from_size;
    /* An odd number of lines spreads the rows over all the cache's sets. */
    if (!whole_rows && block.dst_pitch % (2 * TH_CACHE_LINE) == 0)
        block.dst_pitch += TH_CACHE_LINE;
    TH_BEST(th_transpose)(job->from_size, &block, job->src_ahead);

    const th_traffic *traffic = TRAFFIC(job, 0);
    long runs = whole_rows ? 1 : block.rows, length = block.columns * (whole_rows ? block.rows : 1);
    for (long r = 0; r < runs; r++)
        TH_BEST(th_convert)(job->to, data[0] + r * job->row.step[0], job->from,
                            buffer + r * block.dst_pitch, length, traffic);
}

static void transpose_in_strips(void *context, char *const *data, th_tile tile)
{
    const th_transfer_job *job = context;
    th_transposition block = block_of(job, data, tile);
    /* Too large for the stack. A run cannot fail, so without it the tile is done more slowly. */
    char *scratch = aligned_alloc(TH_CACHE_LINE, block.rows * TH_STRIP_PITCH);
    if (scratch)
        TH_BEST(th_transpose_streaming)(job->from_size, &block, scratch);
    else
        TH_BEST(th_transpose)(job->from_size, &block, 0);
    free(scratch);
}

/* The length of each of the fewest parts that are about `most` long, in whole cache lines. */
static long even_share(long length, long most)
{
    return th_ceil_div(th_ceil_div(length, th_ceil_div(length, most)), TH_CACHE_LINE) *
           TH_CACHE_LINE;
}

/* Rows this far apart compete for the same cache sets and memory banks. */
static bool is_crowded(const th_transfer_job *job, long period)
{
    return job->row.step[0] % period == 0;
}

static long next_tile(const th_transfer_job *job, int operand)
{
    if (job->tile.rows < job->row.size)
        return job->tile.rows * job->row.step[operand];
    return job->tile.columns * job->column.step[operand];
}

/* Tiles follow the source's rows, which suits the prefetcher. */
static void choose_tiles(th_transfer_job *job, long bytes)
{
    bool direct = !job->distant && th_same_bits(job->to, job->from) && !is_crowded(job, 512);
    job->copy_tile = direct ? transpose_directly : transpose_through_buffer;
    job->tile = th_fit_tile(job, bytes / job->from_size, 128);
    job->downwards = true;
    if (job->distant) {
        job->dst_ahead = next_tile(job, 0);
        job->src_ahead = next_tile(job, 1);
    }
}

static void choose_large(th_transfer_job *job)
{
    uintptr_t start = (uintptr_t)job->loop->data[0];
    job->stream = th_cpu.can_stream && start % job->to_size == 0;
    if (job->stream && th_same_bits(job->to, job->from) &&
        job->column.size * job->to_size >= 1024 && !is_crowded(job, 2048)) {
        job->copy_tile = transpose_in_strips;
        job->tile = (th_tile){even_share(job->column.size, 4096 / job->to_size),
                              even_share(job->row.size, 1024)};
        job->downwards = true;
        return;
    }
    /* A row of a tile has ragged ends unless it starts a cache line, and then it must be longer. */
    bool in_step = (start | job->row.step[0]) % TH_CACHE_LINE == 0;
    long run = job->stream && in_step ? SHORTEST_STREAMED_RUN : 4 * SHORTEST_STREAMED_RUN;
    bool whole_rows =
        job->row.step[0] == job->column.size * job->to_size && job->row.step[0] <= run;
    job->stream &= in_step || whole_rows;
    job->copy_tile = transpose_through_buffer;
    job->tile = th_fit_tile(job, LARGE_TILE / job->from_size, run / job->to_size);
    /* Tiles follow the destination's rows here, so each side prefetches a few of its own rows on.
     */
    job->dst_ahead = 4 * job->row.step[0];
    job->src_ahead = TH_TRANSPOSE_PASS_BYTES / job->from_size * job->column.step[1];
}

void th_choose_transpose(th_transfer_job *job)
{
    if (job->distant && th_min(job->column.size, job->row.size) < THIN) {
        long row_bytes = job->column.size * job->to_size;
        bool long_runs = row_bytes >= SHORTEST_STREAMED_RUN || row_bytes == job->row.step[0];
        job->stream = job->streams_runs && long_runs;
        choose_tiles(job, job->stream ? THIN_TILE : 2 * THIN_TILE);
    } else if (job->large) {
        choose_large(job);
    } else {
        choose_tiles(job, CACHED_TILE);
    }
}
