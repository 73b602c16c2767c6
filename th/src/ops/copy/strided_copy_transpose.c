/* Copies that swap rows and columns. Each tile function copies one tile. */
#include "base/scratch.h"
#include "core/parallel.h"
#include "ops/copy/kernels/convert.h"
#include "ops/copy/kernels/transpose.h"
#include "ops/copy/strided_copy_job.h"

enum {
    THIN = 32, /* a side shorter than this makes the other operand one long span */
    /* Bytes of source in a tile. */
    THIN_TILE = 4 << 10, /* small, so that reading and writing stay interleaved */
    CACHED_TILE = 32 << 10,
    LARGE_TILE = 64 << 10,
    STACK_BUFFER = 3 * THIN_TILE,
};

static th_transposition block_of(const th_copy_job *job, char *const *data, th_tile tile)
{
    if (job->downwards)
        tile = (th_tile){tile.rows, tile.columns};
    return (th_transposition){data[0],   job->row.step[0], data[1], job->column.step[1],
                              tile.rows, tile.columns};
}

static void transpose_directly(void *context, char *const *data, th_tile tile)
{
    const th_copy_job *job = context;
    th_transposition block = block_of(job, data, tile);
    TH_BEST(th_transpose)(job->from_size, &block, 0);
}

/* The buffer lets the destination be converted and written a row at a time. */
static void transpose_through_buffer(void *context, char *const *data, th_tile tile)
{
    const th_copy_job *job = context;
    /* A thin tile stays in one page, since a store across two waits for all the streaming stores
     * before it. */
    _Alignas(THIN_TILE) char on_stack[STACK_BUFFER];
    char *buffer = job->scratch ? job->scratch : on_stack;
    th_transposition block = block_of(job, data, tile);
    bool whole_rows = block.dst_pitch == block.columns * job->to_size;
    block.dst = buffer;
    block.dst_pitch = block.columns * job->from_size;
    /* An odd number of cache lines spreads the rows over all the cache's sets. */
    if (!whole_rows && block.dst_pitch % (2 * TH_CACHE_LINE) == 0)
        block.dst_pitch += TH_CACHE_LINE;
    TH_BEST(th_transpose)(job->from_size, &block, job->src_ahead);

    const th_cache_hints *hints = CACHE_HINTS(job, 0);
    long spans = whole_rows ? 1 : block.rows,
         length = block.columns * (whole_rows ? block.rows : 1);
    for (long r = 0; r < spans; r++)
        TH_BEST(th_convert)(job->to, data[0] + r * job->row.step[0], job->from,
                            buffer + r * block.dst_pitch, length, hints);
}

static void transpose_in_strips(void *context, char *const *data, th_tile tile)
{
    const th_copy_job *job = context;
    th_transposition block = block_of(job, data, tile);
    TH_BEST(th_transpose_streaming)(job->from_size, &block, job->scratch);
}

/* Splits `length` evenly into the fewest parts of about `limit`, and gives the length of one. */
static long even_split(long length, long limit)
{
    return th_part_size(length, th_ceil_div(length, limit), TH_CACHE_LINE);
}

/* Rows this far apart compete for the same cache sets and memory banks. */
static bool has_cache_conflicts(const th_copy_job *job, long period)
{
    return job->row.step[0] % period == 0;
}

static long next_tile(const th_copy_job *job, int operand)
{
    if (job->tile.rows < job->row.size)
        return job->tile.rows * job->row.step[operand];
    return job->tile.columns * job->column.step[operand];
}

/* Tiles follow the source's rows, which suits the prefetcher. */
static void choose_tiles(th_copy_job *job, long bytes)
{
    bool direct =
        !job->uncached && th_same_bits(job->to, job->from) && !has_cache_conflicts(job, 512);
    job->copy_tile = direct ? transpose_directly : transpose_through_buffer;
    job->tile = th_fit_tile(job, bytes / job->from_size, 128);
    job->downwards = true;
    if (job->uncached) {
        job->dst_ahead = next_tile(job, 0);
        job->src_ahead = next_tile(job, 1);
    }
}

static void choose_large(th_copy_job *job)
{
    uintptr_t start = (uintptr_t)job->loop->data[0];
    job->stream = th_cpu.can_stream && start % job->to_size == 0;
    if (job->stream && th_same_bits(job->to, job->from) &&
        job->column.size * job->to_size >= 1024 && !has_cache_conflicts(job, 2048)) {
        job->copy_tile = transpose_in_strips;
        job->tile = (th_tile){even_split(job->column.size, 4096 / job->to_size),
                              even_split(job->row.size, 1024)};
        job->scratch_bytes = job->tile.rows * TH_STRIP_PITCH;
        job->downwards = true;
        return;
    }
    /* A row of a tile has partial cache lines unless it is aligned, and then it must be longer. */
    bool aligned = (start | job->row.step[0]) % TH_CACHE_LINE == 0;
    long span = job->stream && aligned ? MIN_STREAMED_BYTES : 4 * MIN_STREAMED_BYTES;
    bool whole_rows =
        job->row.step[0] == job->column.size * job->to_size && job->row.step[0] <= span;
    job->stream &= aligned || whole_rows;
    job->copy_tile = transpose_through_buffer;
    job->tile = th_fit_tile(job, LARGE_TILE / job->from_size, span / job->to_size);
    /* Tiles follow the destination's rows, so each side prefetches a few of its own rows on. */
    job->dst_ahead = 4 * job->row.step[0];
    job->src_ahead = TH_TRANSPOSE_PASS_BYTES / job->from_size * job->column.step[1];
}

void th_choose_transpose(th_copy_job *job)
{
    if (job->uncached && th_min(job->column.size, job->row.size) < THIN) {
        long row_bytes = job->column.size * job->to_size;
        bool long_spans = row_bytes >= MIN_STREAMED_BYTES || row_bytes == job->row.step[0];
        job->stream = job->streams_spans && long_spans;
        choose_tiles(job, job->stream ? THIN_TILE : 2 * THIN_TILE);
    } else if (job->large) {
        choose_large(job);
    } else {
        choose_tiles(job, CACHED_TILE);
    }
    /* Padding adds at most a half. */
    long buffer_bytes =
        th_min(job->tile.columns, job->column.size) * job->tile.rows * job->from_size * 3 / 2;
    if (job->copy_tile == transpose_through_buffer && buffer_bytes > STACK_BUFFER)
        job->scratch_bytes = th_round_to_cache_line(buffer_bytes);
}
