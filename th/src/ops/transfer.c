#include "ops/transfer.h"

#include "base/threads.h"
#include "core/overlap.h"
#include "kernels/convert.h"
#include "kernels/move.h"
#include "kernels/transpose.h"

static long K[8];
__attribute__((constructor)) static void knobs(void)
{
    for (int i = 0; i < 8; i++) {
        char n[4] = {'K', '0' + i};
        K[i] = getenv(n) ? atol(getenv(n)) : 0;
    }
}
#define knob(i, d) (K[i] ? K[i] : (d))

enum {
    TILE_ELEMENTS = 8192, /* for layouts that need no blocking; it only sets the grain */
    SHORT_ROW = 8,        /* under this many elements, a kernel call per row costs too much */
    GATHER_BYTES = 2048,  /* small, so that reading and writing stay interleaved */
    TRANSPOSE_BYTES = 32 << 10,
    SHORTEST_STREAMED_RUN = 256,
};

typedef struct {
    const th_loop *loop;
    th_tile tile;
    th_tile_function *copy_tile;
    th_dtype to, from;
    long to_size, from_size;
    th_axis column, row; /* the steps from one column, and one row, to the next */
    bool large;          /* too much for the cache */
    bool stream;
} transfer;

/* Each of these copies one tile. */

static void convert_rows(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    for (long r = 0; r < tile.rows; r++)
        TH_BEST(th_convert)(t->to, data[0] + r * t->row.step[0], t->from,
                            data[1] + r * t->row.step[1], tile.columns, t->stream);
}

static void fill_rows(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    th_element value;
    for (long r = 0; r < tile.rows; r++) {
        if (r == 0 || t->row.step[1])
            TH_BEST(th_convert_strided)(t->to, value.bytes, 0, t->from,
                                        data[1] + r * t->row.step[1], 0, 1);
        TH_BEST(th_fill)(t->to_size, data[0] + r * t->row.step[0], &value, tile.columns, t->stream);
    }
}

static void gather_rows(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    _Alignas(TH_CACHE_LINE) char buffer[GATHER_BYTES];
    long step = t->column.step[1], batch = knob(0, 512) / t->from_size;
    for (long r = 0; r < tile.rows; r++) {
        char *dst = data[0] + r * t->row.step[0];
        const char *src = data[1] + r * t->row.step[1];
        if (th_same_bits(t->to, t->from) && !t->stream) {
            TH_BEST(th_gather)(t->from_size, dst, src, step, tile.columns);
            continue;
        }
        for (long c = 0; c < tile.columns; c += batch) {
            long count = th_min(batch, tile.columns - c);
            if (t->large && step <= TH_CACHE_LINE && !K[1])
                for (long at = 0; at < count * step; at += TH_CACHE_LINE)
                    th_prefetch(src, c * step + at + knob(2, 2048));
            TH_BEST(th_gather)(t->from_size, buffer, src + c * step, step, count);
            TH_BEST(th_convert)(t->to, dst + c * t->to_size, t->from, buffer, count, t->stream);
        }
    }
}

static void convert_lines(const transfer *t, char *const *data, th_axis along, long length,
                          th_axis across, long lines)
{
    for (long i = 0; i < lines; i++)
        TH_BEST(th_convert_strided)(t->to, data[0] + i * across.step[0], along.step[0], t->from,
                                    data[1] + i * across.step[1], along.step[1], length);
}

static void scatter_rows(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    convert_lines(t, data, t->column, tile.columns, t->row, tile.rows);
}

static void scatter_columns(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    convert_lines(t, data, t->row, tile.rows, t->column, tile.columns);
}

/* Transposes are tiled along the source's rows, which suits the prefetcher. So the loop's axes are
 * swapped, and a tile's columns are rows of the destination. */
static th_transposition transposition_of(const transfer *t, char *const *data, th_tile tile)
{
    return (th_transposition){data[0],           t->row.step[0], data[1],
                              t->column.step[1], tile.columns,   tile.rows};
}

/* How far on in the source the next tile is, or 0 if it needs no prefetching. */
static long next_tile_distance(const transfer *t, const th_transposition *block)
{
    if (!t->large || K[1])
        return 0;
    return block->rows < t->row.size ? block->rows * t->from_size
                                     : block->columns * block->src_pitch;
}

static void transpose_directly(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    th_transposition block = transposition_of(t, data, tile);
    TH_BEST(th_transpose)(t->from_size, &block, next_tile_distance(t, &block));
}

/* The buffer lets the destination be converted and written a row at a time. */
static void transpose_through_buffer(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    _Alignas(TH_CACHE_LINE) char buffer[TRANSPOSE_BYTES * 3 / 2];
    th_transposition block = transposition_of(t, data, tile);
    bool whole_rows = block.dst_pitch == block.columns * t->to_size;
    block.dst = buffer;
    block.dst_pitch = block.columns * t->from_size;
    /* An odd number of lines spreads the rows over all the cache's sets. */
    if (!whole_rows && block.dst_pitch % (2 * TH_CACHE_LINE) == 0)
        block.dst_pitch += TH_CACHE_LINE;
    TH_BEST(th_transpose)(t->from_size, &block, next_tile_distance(t, &block));

    long runs = whole_rows ? 1 : block.rows, length = block.columns * (whole_rows ? block.rows : 1);
    for (long r = 0; r < runs; r++)
        TH_BEST(th_convert)(t->to, data[0] + r * t->row.step[0], t->from,
                            buffer + r * block.dst_pitch, length, t->stream);
}

static void transpose_in_strips(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    th_transposition block = transposition_of(t, data, tile);
    /* Too large for the stack. A run cannot fail, so without it the tile is done more slowly. */
    char *scratch = aligned_alloc(TH_CACHE_LINE, block.rows * TH_STRIP_PITCH);
    if (scratch)
        TH_BEST(th_transpose_streaming)(t->from_size, &block, scratch);
    else
        TH_BEST(th_transpose)(t->from_size, &block, 0);
    free(scratch);
}

/* If the source is densest along some outer axis, makes that axis 1 and gives true. */
static bool bring_source_axis_in(th_loop *loop)
{
    th_axis *axis = loop->axis;
    int densest = 0;
    for (int a = 1; a < loop->rank; a++)
        if (axis[a].step[1] > 0 && axis[a].step[1] < axis[densest].step[1])
            densest = a;
    th_axis moving = axis[densest];
    for (int a = densest; a > 1; a--)
        axis[a] = axis[a - 1];
    if (densest > 1)
        axis[1] = moving;
    return densest > 0;
}

/* About `elements` of them, `columns` wide unless the loop is too small one way or the other. */
static th_tile fit_tile(const transfer *t, long elements, long columns)
{
    columns = th_min(columns, t->column.size);
    long rows = th_min(elements / columns, t->row.size);
    if (rows == t->row.size && columns < t->column.size)
        columns = th_max(columns, elements / rows & -TH_CACHE_LINE);
    else if (rows > TH_CACHE_LINE && rows < t->row.size)
        rows &= -TH_CACHE_LINE;
    return (th_tile){columns, rows};
}

/* The length of each of the fewest equal parts that are at most `most` long. */
static long even_share(long length, long most)
{
    return th_ceil_div(length, th_ceil_div(length, most));
}

/* Rows this far apart compete for the same cache sets and memory banks. */
static bool is_crowded(long pitch, long period)
{
    return pitch % period == 0;
}

static void choose_transpose(transfer *t, th_loop *loop)
{
    long row_bytes = t->column.size * t->to_size, pitch = t->row.step[0];
    bool moves = th_same_bits(t->to, t->from);
    bool thin = th_min(t->column.size, t->row.size) < 32;
    bool aligned = (uintptr_t)loop->data[0] % t->to_size == 0;
    t->stream = t->large && (row_bytes >= SHORTEST_STREAMED_RUN || pitch == row_bytes);

    th_tile tile;
    if (t->stream && moves && aligned && !thin && row_bytes >= 1024 &&
        !is_crowded(pitch, knob(3, 2048))) {
        t->copy_tile = transpose_in_strips;
        tile = (th_tile){even_share(t->column.size, 4096 / t->to_size),
                         even_share(t->row.size, knob(4, 1024))};
    } else {
        bool direct = moves && !t->stream && !is_crowded(pitch, 512);
        t->copy_tile = direct ? transpose_directly : transpose_through_buffer;
        tile = fit_tile(t, (thin && t->stream ? knob(5, 2048) : TRANSPOSE_BYTES) / t->from_size,
                        knob(6, 128));
    }
    t->tile = (th_tile){tile.rows, tile.columns};
    loop->axis[0] = t->row;
    loop->axis[1] = t->column;
}

static void choose_rows(transfer *t, bool crosswise)
{
    t->stream = t->large && t->column.size * t->to_size >= SHORTEST_STREAMED_RUN;
    if (t->column.size < SHORT_ROW && t->row.size > t->column.size) {
        t->copy_tile = scatter_columns;
        t->tile = fit_tile(t, 1024, SHORT_ROW);
        return;
    }
    t->copy_tile = t->column.step[0] != t->to_size     ? scatter_rows
                   : t->column.step[1] == t->from_size ? convert_rows
                   : t->column.step[1] == 0            ? fill_rows
                                                       : gather_rows;
    t->tile = fit_tile(t, TILE_ELEMENTS, crosswise ? 128 : TILE_ELEMENTS);
}

static void copy_tiles(void *context, long begin, long end)
{
    transfer *t = context;
    th_loop_visit(t->loop, t->tile, begin, end, t->copy_tile, t);
    if (t->stream)
        th_stream_fence();
}

/* A loop of one axis needs no tiles: a task takes its whole range in one call. */
static void copy_span(void *context, long begin, long end)
{
    transfer *t = context;
    begin *= TH_CACHE_LINE;
    end = th_min(end * TH_CACHE_LINE, t->column.size);
    char *data[] = {t->loop->data[0] + begin * t->column.step[0],
                    t->loop->data[1] + begin * t->column.step[1]};
    t->copy_tile(t, data, (th_tile){end - begin, 1});
    if (t->stream)
        th_stream_fence();
}

void th_transfer(th_loop *loop)
{
    th_loop_sort(loop);
    th_loop_merge(loop);
    long work = th_loop_work(loop);
    /* A fill may write one cell twice, which threads must not race over. */
    long shared_work = th_loop_is_nested(loop) ? work : 0;
    bool crosswise = bring_source_axis_in(loop);

    transfer t = {
        .loop = loop,
        .to = loop->dtype[0],
        .from = loop->dtype[1],
        .to_size = th_item_size(loop->dtype[0]),
        .from_size = th_item_size(loop->dtype[1]),
        .column = loop->axis[0],
        .row = loop->axis[1],
    };
    t.large = work > knob(7, th_cpu.cache_bytes * 3 / 4);
    if (crosswise && t.column.step[0] == t.to_size && t.row.step[1] == t.from_size)
        choose_transpose(&t, loop);
    else
        choose_rows(&t, crosswise);

    if (loop->rank <= 1)
        th_parallel_for(th_ceil_div(loop->count, TH_CACHE_LINE), shared_work, copy_span, &t);
    else
        th_parallel_for(th_loop_tile_count(loop, t.tile), shared_work, copy_tiles, &t);
}
