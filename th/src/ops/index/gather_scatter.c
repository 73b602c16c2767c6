/* Axis 0 of the loop runs along the indexed dimension, and the others across it. Two elements can
 * meet on one cell only if they differ in axis 0 alone, so a write never shares that axis out. */
#include "ops/index/gather_scatter.h"

#include "base/threads.h"
#include "ops/index/kernels/gather_scatter.h"

enum { TABLE, ENTRIES, PACKED };
enum { ALONG, ACROSS };
enum {
    LINE = 2048, /* the most elements that move in one call */
    SHORT_LINE = 16,
    NARROWEST_STRIP = 64,
    TILE_ELEMENTS = 16 << 10,
    CACHED_BYTES = 2 << 20,
};

typedef struct {
    th_loop loop;
    th_bounds bounds;
    long step;  /* between the table's positions */
    long block; /* the neighbouring elements that share a position */
    const th_update *update;
    th_tile tile;
    int inner;            /* the axis that lines follow */
    bool plain;           /* single elements, and no products */
    bool has_short_lines; /* which move many to a call */
    bool distant;
    atomic_bool suspect;
} along_job;

/* For lines of blocks, and for products. */
static bool move_by_offsets(const along_job *job, const th_picks *line)
{
    th_dtype dtype = job->loop.dtype[TABLE];
    long size = th_item_size(dtype), count = line->count;
    _Alignas(TH_CACHE_LINE) long offsets[LINE];
    const char *positions =
        th_load_position_run(offsets, TH_Long, line->positions, line->position_step, count);
    bool fit = TH_WIDEST(th_positions_to_offsets)(offsets, positions, NULL, count, &job->bounds,
                                                  job->step);
    for (long i = 0; i < count; i++)
        offsets[i] += i * line->drift;

    th_places table = {line->table, 0, offsets}, packed = {line->packed, line->packed_step, NULL};
    if (!job->update)
        TH_BEST(th_move_blocks)(job->block * size, &packed, &table, count, job->distant);
    else if (job->update->operation == TH_UPDATE_REPLACE)
        TH_BEST(th_move_blocks)(job->block * size, &table, &packed, count, job->distant);
    else
        TH_BEST(th_update_lines)(dtype, job->update, &table, &packed, count,
                                 &(th_line){job->block, size, size}, job->distant);
    return fit;
}

/* The distance to the same place in a line that is far enough on to prefetch. */
static long lines_ahead(long pitch)
{
    return pitch ? th_ceil_div(TH_POSITIONS_AHEAD, pitch) * pitch : 0;
}

static void move_line(along_job *job, char *const *data, long count, long more_lines)
{
    const long *step = job->loop.axis[job->inner].step, *pitch = job->loop.axis[!job->inner].step;
    bool in_strips = job->inner == ACROSS && pitch[ENTRIES] > step[ENTRIES];
    th_picks line = {
        .table = data[TABLE],
        .step = job->step,
        .drift = step[TABLE],
        .positions = data[ENTRIES],
        .position_step = step[ENTRIES],
        .bounds = job->bounds,
        .packed = data[PACKED],
        .packed_step = step[PACKED],
        .count = count,
        .more_lines = more_lines,
        .table_pitch = pitch[TABLE],
        .position_pitch = pitch[ENTRIES],
        .packed_pitch = pitch[PACKED],
        .positions_ahead = in_strips ? lines_ahead(pitch[ENTRIES]) : TH_POSITIONS_AHEAD,
        .packed_ahead = in_strips ? lines_ahead(pitch[PACKED]) : TH_POSITIONS_AHEAD,
        .distant = job->distant,
    };
    _Alignas(TH_CACHE_LINE) long widened[LINE];
    if (job->loop.dtype[ENTRIES] != TH_Long) {
        line.positions = th_load_position_run(widened, job->loop.dtype[ENTRIES], data[ENTRIES],
                                              step[ENTRIES], count);
        line.position_step = sizeof(long);
    }
    if (!(job->plain ? th_picks_move(job->loop.dtype[TABLE], job->update, &line)
                     : move_by_offsets(job, &line)))
        atomic_store(&job->suspect, true);
}

static void move_tile(void *context, char *const *data, th_tile tile)
{
    along_job *job = context;
    bool along = job->inner == ALONG;
    const long *step = job->loop.axis[job->inner].step, *pitch = job->loop.axis[!job->inner].step;
    long length = along ? tile.columns : tile.rows, lines = along ? tile.rows : tile.columns;
    if (job->has_short_lines) {
        move_line(job, data, length, lines - 1);
        return;
    }
    long span = job->bounds.size * job->step;
    /* Where a line touches most of a row of the table, the row comes faster in order. */
    bool sweeps = along && !job->distant && pitch[TABLE] >= span && span < length * TH_CACHE_LINE;
    long share = th_ceil_div(span, th_ceil_div(length, LINE));
    for (long first = 0; first < length; first += LINE)
        for (long line = 0; line < lines; line++) {
            long count = th_min(LINE, length - first);
            char *start[PACKED + 1];
            for (int i = 0; i <= PACKED; i++)
                start[i] = data[i] + first * step[i] + line * pitch[i];
            if (sweeps)
                th_prefetch_run(start[TABLE], share, pitch[TABLE] + first / LINE * share);
            move_line(job, start, count, 0);
        }
}

static void move_tiles(void *context, long begin, long end)
{
    along_job *job = context;
    th_loop_visit(&job->loop, job->tile, begin, end, move_tile, job);
}

static void start_loop(along_job *job, const th_view *table, th_index index, const th_view *packed)
{
    th_loop *loop = &job->loop;
    long size = th_item_size(table->dtype);
    th_view slice;
    th_view_copy(&slice, table);
    slice.dim[index.dim].size = 1;
    th_loop_start(loop, &slice);
    th_loop_add_broadcast(loop, &slice, index.view);
    th_loop_add_broadcast(loop, &slice, packed);
    th_loop_sort(loop);
    th_loop_merge(loop);

    const long *step = loop->axis[0].step;
    bool has_blocks =
        loop->rank > 1 && step[ENTRIES] == 0 && step[TABLE] == size && step[PACKED] == size;
    job->block = has_blocks ? loop->axis[0].size : 1;
    if (!has_blocks)
        memmove(loop->axis + 1, loop->axis, loop->rank++ * sizeof(th_axis));

    th_dim along = index.view->dim[index.dim];
    loop->axis[ALONG] = (th_axis){.size = along.size};
    if (along.size > 1) {
        loop->axis[ALONG].step[ENTRIES] = along.stride * th_item_size(index.view->dtype);
        loop->axis[ALONG].step[PACKED] = packed->dim[index.dim].stride * size;
    }
    /* Lines need one of the two axes to be long. */
    for (int a = ACROSS + 1; a < loop->rank && along.size < SHORT_LINE; a++) {
        th_axis held = loop->axis[ACROSS];
        if (held.size < th_min(SHORT_LINE, loop->axis[a].size)) {
            loop->axis[ACROSS] = loop->axis[a];
            loop->axis[a] = held;
        }
    }
}

/* Wide strips are read fastest, but a write needs one for each thread. */
static long strip_width(const along_job *job, long widest)
{
    long size = job->loop.axis[ACROSS].size, strips = th_ceil_div(size, widest);
    if (job->update) {
        long planes = job->loop.count / job->block / size;
        strips =
            th_max(strips, th_min(th_ceil_div(th_thread_count(), planes), size / NARROWEST_STRIP));
    }
    return th_ceil_div(size, strips * SHORT_LINE) * SHORT_LINE;
}

static void choose_tiles(along_job *job)
{
    const th_axis *along = &job->loop.axis[ALONG], *across = &job->loop.axis[ACROSS];
    long pitch = across->step[TABLE], bytes = job->block * th_item_size(job->loop.dtype[TABLE]);
    bool interleaved = pitch < job->step;
    job->plain = job->block == 1 && !(job->update && job->update->operation == TH_UPDATE_MULTIPLY);
    /* The processor fetches rows by itself if each is finished before the next is begun. */
    job->has_short_lines = job->plain && !interleaved && along->size > 1 &&
                           along->size < SHORT_LINE && job->loop.dtype[ENTRIES] == TH_Long;
    if (job->has_short_lines)
        job->inner = ALONG;
    else if (th_min(along->size, across->size) < SHORT_LINE)
        job->inner = along->size >= across->size ? ALONG : ACROSS;
    else
        job->inner = interleaved ? ACROSS : ALONG;

    long most = th_ceil_div(TILE_ELEMENTS, job->block), width;
    if (job->inner == ALONG)
        width = interleaved ? across->size : th_max(1, most / along->size);
    else if (!interleaved && along->size > 1)
        width = NARROWEST_STRIP; /* each line crosses the same rows, which must stay in the cache */
    else
        width = strip_width(job, th_min(LINE, th_max(most, SHORT_LINE)));
    width = th_min(width, across->size);
    job->tile = (th_tile){job->update ? along->size : th_ceil_div(most, width), width};
    long reached = interleaved ? th_max(width * bytes, TH_CACHE_LINE) : bytes;
    job->distant = job->bounds.size > CACHED_BYTES / reached || bytes > TH_SMALL_BLOCK;
    /* A few picks from each of many rows meet every line for the first time. */
    if (!interleaved && along->size < SHORT_LINE && pitch >= TH_CACHE_LINE)
        job->distant |= job->loop.count > CACHED_BYTES / pitch;
}

bool th_along_move(const th_view *table, th_index index, const th_view *packed,
                   const th_update *update)
{
    along_job job;
    th_dim indexed = table->dim[index.dim];
    long size = th_item_size(table->dtype), work;
    job.bounds = th_bounds_of(indexed.size, index.counting);
    job.step = indexed.size > 1 ? indexed.stride * size : 0;
    job.update = update;
    atomic_init(&job.suspect, false);
    start_loop(&job, table, index, packed);
    choose_tiles(&job);
    if (__builtin_mul_overflow(th_view_count(packed), 2 * size + sizeof(long), &work))
        work = LONG_MAX;
    th_parallel_for(th_loop_tile_count(&job.loop, job.tile), work, move_tiles, &job);
    return !atomic_load(&job.suspect);
}

th_status th_along_check(const th_view *table, th_index index)
{
    th_view distinct;
    th_view_copy(&distinct, index.view);
    th_view_drop_repeats(&distinct);
    th_loop entries;
    th_loop_start(&entries, &distinct);
    th_loop_sort(&entries);
    th_loop_merge(&entries);
    return th_check_positions(&entries, th_bounds_of(table->dim[index.dim].size, index.counting),
                              index.shown_dim);
}
