#include "ops/transfer.h"

#include "base/threads.h"
#include "core/overlap.h"
#include "kernels/convert.h"
#include "kernels/move.h"

static long knob(const char *name, long fallback)
{
    const char *v = getenv(name);
    return v ? atol(v) : fallback;
}

enum {
    TILE_ELEMENTS = 8192,      /* for layouts that need no blocking; it only sets the grain */
    SHORT_ROW = 8,             /* under this many elements, a kernel call per row costs too much */
    GATHER_BYTES = 2048,       /* small, so that reading and writing stay interleaved */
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
    bool stream;
} transfer;

/* Each of these copies one tile. */

static void convert_rows(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    for (long r = 0; r < tile.rows; r++)
        TH_BEST(th_convert)(t->to, data[0] + r * t->row.step[0], t->from, data[1] + r * t->row.step[1], tile.columns, t->stream);
}

static void fill_rows(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    th_element value;
    for (long r = 0; r < tile.rows; r++) {
        if (r == 0 || t->row.step[1])
            TH_BEST(th_convert_strided)(t->to, value.bytes, 0, t->from, data[1] + r * t->row.step[1], 0, 1);
        TH_BEST(th_fill)(t->to_size, data[0] + r * t->row.step[0], &value, tile.columns, t->stream);
    }
}

static void gather_rows(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    _Alignas(TH_CACHE_LINE) char buffer[GATHER_BYTES];
    long step = t->column.step[1], batch = GATHER_BYTES / t->from_size;
    for (long r = 0; r < tile.rows; r++) {
        char *dst = data[0] + r * t->row.step[0];
        const char *src = data[1] + r * t->row.step[1];
        if (th_same_bits(t->to, t->from) && !t->stream) {
            TH_BEST(th_gather)(t->from_size, dst, src, step, tile.columns);
            continue;
        }
        for (long c = 0; c < tile.columns; c += batch) {
            long count = th_min(batch, tile.columns - c);
            TH_BEST(th_gather)(t->from_size, buffer, src + c * step, step, count);
            TH_BEST(th_convert)(t->to, dst + c * t->to_size, t->from, buffer, count, t->stream);
        }
    }
}

static void convert_lines(const transfer *t, char *const *data, th_axis along, long length,
                          th_axis across, long lines)
{
    for (long i = 0; i < lines; i++)
        TH_BEST(th_convert_strided)(t->to, data[0] + i * across.step[0], along.step[0], t->from, data[1] + i * across.step[1], along.step[1], length);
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

/* Goes through a buffer, so that both the source and the destination are crossed along their rows,
 * and a pitch that is a power of two cannot crowd the tile out of the cache. */
static void transpose_tile(void *context, char *const *data, th_tile tile)
{
    const transfer *t = context;
    _Alignas(TH_CACHE_LINE) char buffer[knob("TB",TRANSPOSE_BYTES) + 512*64];
    bool whole_rows = t->row.step[0] == tile.columns * t->to_size;
    long pitch = tile.columns * t->from_size;
    if (!whole_rows && pitch % (2 * TH_CACHE_LINE) == 0)
        pitch += TH_CACHE_LINE;

    TH_BEST(th_transpose)(t->from_size, buffer, pitch, data[1], t->column.step[1], tile.rows, tile.columns);
    if (whole_rows)
        TH_BEST(th_convert)(t->to, data[0], t->from, buffer, tile.rows * tile.columns, t->stream);
    else
        for (long r = 0; r < tile.rows; r++)
            TH_BEST(th_convert)(t->to, data[0] + r * t->row.step[0], t->from, buffer + r * pitch, tile.columns, t->stream);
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

static void choose_method(transfer *t, bool crosswise)
{
    bool dense_out = t->column.step[0] == t->to_size;
    bool short_rows = t->column.size < SHORT_ROW && t->row.size > t->column.size;
    long elements = TILE_ELEMENTS, columns = TILE_ELEMENTS;

    if (crosswise && dense_out && t->row.step[1] == t->from_size) {
        t->copy_tile = transpose_tile;
        elements = knob("TB",TRANSPOSE_BYTES) / t->from_size;
        columns = knob("TC",128);
    } else if (short_rows) {
        t->copy_tile = scatter_columns;
        elements = 1024;
    } else {
        t->copy_tile = !dense_out                          ? scatter_rows
                       : t->column.step[1] == t->from_size ? convert_rows
                       : t->column.step[1] == 0            ? fill_rows
                                                           : gather_rows;
        if (crosswise)
            columns = 128;
    }
    t->tile = fit_tile(t, elements, columns);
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
    char *data[] = {t->loop->data[0] + begin * t->column.step[0], t->loop->data[1] + begin * t->column.step[1]};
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
    choose_method(&t, crosswise);
    long run = t.column.size * t.to_size;
    if (t.copy_tile == transpose_tile && t.row.step[0] == run)
        run *= t.row.size;
    t.stream = work > knob("ST",th_cpu.cache_bytes * 3 / 4) && run >= SHORTEST_STREAMED_RUN;

    if (loop->rank <= 1)
        th_parallel_for(th_ceil_div(loop->count, TH_CACHE_LINE), shared_work, copy_span, &t);
    else
        th_parallel_for(th_loop_tile_count(loop, t.tile), shared_work, copy_tiles, &t);
}
