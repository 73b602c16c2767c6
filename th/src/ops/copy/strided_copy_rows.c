/* Copies that go along the destination's rows. Each tile function copies one tile. */
#include <stdlib.h>

#include "core/element.h"
#include "ops/copy/kernels/convert.h"
#include "ops/copy/kernels/move.h"
#include "ops/copy/strided_copy_job.h"

enum {
    TILE_ELEMENTS = 8192, /* these layouts need no blocking; it only sets the grain */
    SHORT_ROW = 8,        /* under this many elements, a kernel call per row costs too much */
    /* Small, so that reads and writes stay interleaved, but enough to fill a cache line. */
    PACK_BYTES = 8 * TH_CACHE_LINE,
    PREFETCH_BYTES = 4096,
    LONG_ROW_BYTES = 2048,
    ROW_GROUP = 8,
};

static void convert_rows(void *context, char *const *data, th_tile tile)
{
    const th_copy_job *job = context;
    const th_cache_hints *hints = CACHE_HINTS(job, job->src_ahead);
    for (long r = 0; r < tile.rows; r++)
        TH_BEST(th_convert)(job->to, data[0] + r * job->row.step[0], job->from,
                            data[1] + r * job->row.step[1], tile.columns, hints);
}

static void fill_rows(void *context, char *const *data, th_tile tile)
{
    const th_copy_job *job = context;
    const th_cache_hints *hints = CACHE_HINTS(job, 0);
    th_element value = {.bytes = {0}};
    for (long r = 0; r < tile.rows; r++) {
        if (r == 0 || job->row.step[1])
            TH_BEST(th_convert_strided)(job->to, value.bytes, 0, job->from,
                                        data[1] + r * job->row.step[1], 0, 1);
        char *dst = data[0] + r * job->row.step[0];
        /* Within the cache, memset's string stores skip reading the lines first. */
        if (!job->large && memcmp(&value, &(th_element){.bytes = {0}}, sizeof value) == 0)
            memset(dst, 0, tile.columns * job->to_size);
        else
            TH_WIDEST(th_fill)(job->to_size, dst, &value, tile.columns, hints);
    }
}

static void pack_rows(void *context, char *const *data, th_tile tile)
{
    const th_copy_job *job = context;
    const th_cache_hints *hints = CACHE_HINTS(job, 0);
    _Alignas(TH_CACHE_LINE) char buffer[PACK_BYTES];
    long size = job->from_size, step = job->column.step[1], batch = PACK_BYTES / size;
    /* Streaming pays for the buffer only if the packing is vectorised. */
    bool streams = job->stream && size < 8 && labs(step) <= 4 * size;
    bool direct = th_same_bits(job->to, job->from) && !streams && (!job->src_ahead || step < 0);
    for (long r = 0; r < tile.rows; r++) {
        char *dst = data[0] + r * job->row.step[0];
        const char *src = data[1] + r * job->row.step[1];
        if (direct) {
            TH_BEST(th_pack_strided)(size, dst, src, step, tile.columns);
            continue;
        }
        for (long c = 0, count; c < tile.columns; c += count) {
            /* A batch ends on a cache line of the destination, so that none is written twice. */
            long skew =
                ((uintptr_t)(dst + c * job->to_size) % TH_CACHE_LINE / job->to_size) & (batch - 1);
            count = th_min(batch - skew, tile.columns - c);
            if (job->src_ahead && step <= TH_CACHE_LINE)
                th_prefetch_span(src + c * step, count * step, job->src_ahead);
            TH_BEST(th_pack_strided)(size, buffer, src + c * step, step, count);
            TH_BEST(th_convert)(job->to, dst + c * job->to_size, job->from, buffer, count, hints);
        }
    }
}

/* Every second element is the low half of an integer twice as wide, but for the last of a row. */
static void narrow_rows(void *context, char *const *data, th_tile tile)
{
    static const th_dtype integers[] = {[1] = TH_Char, [2] = TH_Short, [4] = TH_Int, [8] = TH_Long};
    const th_copy_job *job = context;
    const th_cache_hints *hints = CACHE_HINTS(job, job->src_ahead);
    long size = job->to_size, last = tile.columns - 1;
    for (long r = 0; r < tile.rows; r++) {
        char *dst = data[0] + r * job->row.step[0];
        const char *src = data[1] + r * job->row.step[1];
        TH_BEST(th_convert)(integers[size], dst, integers[2 * size], src, last, hints);
        memcpy(dst + last * size, src + 2 * last * size, size);
    }
}

static void reverse_rows(void *context, char *const *data, th_tile tile)
{
    const th_copy_job *job = context;
    th_cache_hints hints = {false, job->dst_ahead, job->src_ahead};
    for (long r = 0; r < tile.rows; r++)
        TH_BEST(th_reverse)(job->to_size, data[0] + r * job->row.step[0],
                            data[1] + r * job->row.step[1], tile.columns, &hints);
}

static void convert_strided(const th_copy_job *job, char *const *data, int inner, long length,
                            long count)
{
    const long *step = job->loop->axis[inner].step, *pitch = job->loop->axis[!inner].step;
    for (long i = 0; i < count; i++)
        TH_BEST(th_convert_strided)(job->to, data[0] + i * pitch[0], step[0], job->from,
                                    data[1] + i * pitch[1], step[1], length);
}

void th_copy_tile_elementwise(void *context, char *const *data, th_tile tile)
{
    convert_strided(context, data, 0, tile.columns, tile.rows);
}

static void convert_columns(void *context, char *const *data, th_tile tile)
{
    convert_strided(context, data, 1, tile.rows, tile.columns);
}

TH_INLINE void move_row_group(long size, char *dst, const char *src, th_axis column, th_axis row)
{
    for (long c = 0; c < column.size; c++, dst += column.step[0], src += column.step[1])
#pragma GCC unroll 8
        for (long r = 0; r < ROW_GROUP; r++)
            th_move_element(size, dst + r * row.step[0], src + r * row.step[1]);
}

/* A few rows at a time keep memory busy. Of whole columns, only the first would read from it. */
static void move_short_rows(void *context, char *const *data, th_tile tile)
{
    const th_copy_job *job = context;
    th_axis column = job->column, row = job->row;
    char *dst = data[0], *src = data[1];
    column.size = tile.columns;
    for (; tile.rows >= ROW_GROUP; tile.rows -= ROW_GROUP) {
        TH_WITH_SIZE(job->to_size, move_row_group(SIZE, dst, src, column, row));
        dst += ROW_GROUP * row.step[0], src += ROW_GROUP * row.step[1];
    }
    if (tile.rows)
        convert_columns(context, (char *[]){dst, src}, tile);
}

/* Into the same row if that is long, or else into a later one. 0 means no prefetching. */
static long prefetch_distance(const th_copy_job *job, int operand)
{
    long row_bytes = job->column.size * job->column.step[operand];
    if (row_bytes < 0 && (row_bytes <= -4 * PREFETCH_BYTES || job->row.size == 1))
        return -PREFETCH_BYTES;
    row_bytes = labs(row_bytes);
    if (row_bytes >= 4 * PREFETCH_BYTES || row_bytes == 0 || job->row.size == 1)
        return th_cpu.has_fast_prefetcher ? 0 : PREFETCH_BYTES;
    return th_min(th_ceil_div(PREFETCH_BYTES, row_bytes), job->row.size) * job->row.step[operand];
}

/* A fast prefetcher follows long rows that lie close together through the shared cache. */
static bool needs_no_prefetching(const th_copy_job *job)
{
    long row_bytes = labs(job->column.size * job->column.step[1]), pitch = labs(job->row.step[1]);
    return th_cpu.has_fast_prefetcher && th_loop_work(job->loop) <= th_cpu.cache_bytes / 2 &&
           th_same_bits(job->to, job->from) && job->copy_tile != reverse_rows &&
           job->row.size > 1 && row_bytes >= LONG_ROW_BYTES && pitch > row_bytes / 2 &&
           pitch <= 2 * row_bytes;
}

void th_choose_rows(th_copy_job *job, bool crosswise)
{
    bool scatters =
        job->uncached && job->column.step[0] > job->to_size && th_same_bits(job->to, job->from);
    long short_row = scatters ? 2 * SHORT_ROW : SHORT_ROW;
    if (job->column.size < short_row && job->row.size > job->column.size) {
        job->copy_tile = scatters ? move_short_rows : convert_columns;
        job->tile = th_fit_tile(job, 1024, short_row);
        return;
    }
    job->copy_tile = job->column.step[0] != job->to_size     ? th_copy_tile_elementwise
                     : job->column.step[1] == job->from_size ? convert_rows
                     : job->column.step[1] == 0              ? fill_rows
                                                             : pack_rows;
    if (job->copy_tile == pack_rows && job->uncached && th_same_bits(job->to, job->from)) {
        if (job->column.step[1] == -job->to_size)
            job->copy_tile = reverse_rows;
        else if (job->column.step[1] == 2 * job->to_size && job->to_size < 8)
            job->copy_tile = narrow_rows;
    }
    job->tile = th_fit_tile(job, TILE_ELEMENTS, crosswise ? 128 : TILE_ELEMENTS);
    if (job->uncached && needs_no_prefetching(job))
        job->uncached = false;
    if (job->uncached) {
        job->stream = job->streams_spans && job->column.size * job->to_size >= MIN_STREAMED_BYTES;
        job->dst_ahead = prefetch_distance(job, 0);
        job->src_ahead = prefetch_distance(job, 1);
    }
}
