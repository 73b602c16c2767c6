/* Runs a gather or a scatter on the host. Axis 0 of the loop goes along the indexed dimension, and
 * the others across it. Two elements can collide only if they differ in axis 0 alone, so a scatter
 * never splits that axis between threads. */
#include "ops/index/gather_scatter.h"

#include "core/parallel.h"
#include "ops/index/kernels/gather_scatter.h"

enum { INDEXED, INDICES, VALUES };
enum { ALONG, ACROSS };
enum {
    MAX_ROW = 2048, /* the most elements that move in one call */
    SHORT_ROW = 16,
    MIN_STRIP = 64,
    TILE_ELEMENTS = 16 << 10,
    CACHED_BYTES = 2 << 20,
};

typedef struct {
    th_loop loop;
    th_bounds bounds;
    long step;  /* along the indexed dimension */
    long block; /* the contiguous elements that share an index */
    const th_update *update;
    th_tile tile;
    int inner;           /* the axis that a kernel's rows follow */
    bool has_short_rows; /* which move many to a call */
    bool uncached;
    atomic_bool out_of_bounds;
} gather_job;

/* For rows of blocks. The row's indices may be in `offsets`. */
static bool move_by_offsets(const gather_job *job, const th_indexed_row *row, long *offsets)
{
    th_dtype dtype = job->loop.dtype[INDEXED];
    long size = th_item_size(dtype), count = row->count;
    const char *indices =
        th_load_index_span(offsets, TH_Long, row->indices, row->index_step, count);
    bool in_bounds =
        TH_WIDEST(th_indices_to_offsets)(offsets, indices, NULL, count, &job->bounds, job->step);
    for (long i = 0; i < count; i++)
        offsets[i] += i * row->drift;

    th_block_array indexed = {row->indexed, 0, offsets},
                   values = {row->values, row->values_step, NULL};
    if (!job->update)
        TH_BEST(th_move_blocks)(job->block * size, &values, &indexed, count, job->uncached);
    else if (job->update->operation == TH_UPDATE_REPLACE)
        TH_BEST(th_move_blocks)(job->block * size, &indexed, &values, count, job->uncached);
    else
        TH_BEST(th_update_slices)(dtype, job->update, &indexed, &values, count,
                                  &(th_slice_layout){job->block, size, size}, job->uncached);
    return in_bounds;
}

/* A prefetch distance that is a whole number of rows. */
static long rows_ahead(long pitch)
{
    return pitch ? th_ceil_div(TH_INDICES_AHEAD, pitch) * pitch : 0;
}

static void move_row(gather_job *job, char *const *data, long count, long more_rows)
{
    const long *step = job->loop.axis[job->inner].step, *pitch = job->loop.axis[!job->inner].step;
    bool in_strips = job->inner == ACROSS && pitch[INDICES] > step[INDICES];
    th_indexed_row row = {
        .indexed = data[INDEXED],
        .step = job->step,
        .drift = step[INDEXED],
        .indices = data[INDICES],
        .index_step = step[INDICES],
        .bounds = job->bounds,
        .values = data[VALUES],
        .values_step = step[VALUES],
        .count = count,
        .more_rows = more_rows,
        .indexed_pitch = pitch[INDEXED],
        .index_pitch = pitch[INDICES],
        .values_pitch = pitch[VALUES],
        .indices_ahead = in_strips ? rows_ahead(pitch[INDICES]) : TH_INDICES_AHEAD,
        .values_ahead = in_strips ? rows_ahead(pitch[VALUES]) : TH_INDICES_AHEAD,
        .uncached = job->uncached,
    };
    _Alignas(TH_CACHE_LINE) long buffer[MAX_ROW];
    if (job->loop.dtype[INDICES] != TH_Long) {
        row.indices = th_load_index_span(buffer, job->loop.dtype[INDICES], data[INDICES],
                                         step[INDICES], count);
        row.index_step = sizeof(long);
    }
    if (!(job->block == 1 ? th_gather_scatter_row(job->loop.dtype[INDEXED], job->update, &row)
                          : move_by_offsets(job, &row, buffer)))
        atomic_store(&job->out_of_bounds, true);
}

static void move_tile(void *context, char *const *data, th_tile tile)
{
    gather_job *job = context;
    bool along = job->inner == ALONG;
    const long *step = job->loop.axis[job->inner].step, *pitch = job->loop.axis[!job->inner].step;
    long length = along ? tile.columns : tile.rows, rows = along ? tile.rows : tile.columns;
    if (job->has_short_rows) {
        move_row(job, data, length, rows - 1);
        return;
    }
    long span = job->bounds.size * job->step;
    /* Where the indices touch most of a row, it is faster to prefetch all of it in order. */
    bool prefetches =
        along && !job->uncached && pitch[INDEXED] >= span && span < length * TH_CACHE_LINE;
    long share = th_ceil_div(span, th_ceil_div(length, MAX_ROW));
    for (long first = 0; first < length; first += MAX_ROW)
        for (long row = 0; row < rows; row++) {
            long count = th_min(MAX_ROW, length - first);
            char *start[VALUES + 1];
            for (int i = 0; i <= VALUES; i++)
                start[i] = data[i] + first * step[i] + row * pitch[i];
            if (prefetches)
                th_prefetch_span(start[INDEXED], share, pitch[INDEXED] + first / MAX_ROW * share);
            move_row(job, start, count, 0);
        }
}

static void start_loop(gather_job *job, const th_view *indexed, th_index index,
                       const th_view *values)
{
    th_loop *loop = &job->loop;
    long size = th_item_size(indexed->dtype);
    th_view slice;
    th_view_copy(&slice, indexed);
    slice.dim[index.dim].size = 1;
    th_loop_start(loop, &slice);
    th_loop_add_broadcast(loop, &slice, index.view);
    th_loop_add_broadcast(loop, &slice, values);
    th_loop_sort(loop);
    th_loop_merge(loop);

    const long *step = loop->axis[0].step;
    bool has_blocks =
        loop->rank > 1 && step[INDICES] == 0 && step[INDEXED] == size && step[VALUES] == size;
    job->block = has_blocks ? loop->axis[0].size : 1;
    if (!has_blocks)
        memmove(loop->axis + 1, loop->axis, loop->rank++ * sizeof(th_axis));

    th_dim along = index.view->dim[index.dim];
    loop->axis[ALONG] = (th_axis){.size = along.size};
    if (along.size > 1) {
        loop->axis[ALONG].step[INDICES] = along.stride * th_item_size(index.view->dtype);
        loop->axis[ALONG].step[VALUES] = values->dim[index.dim].stride * size;
    }
    /* Kernels need one of the two axes to be long. */
    for (int a = ACROSS + 1; a < loop->rank && along.size < SHORT_ROW; a++) {
        th_axis held = loop->axis[ACROSS];
        if (held.size < th_min(SHORT_ROW, loop->axis[a].size)) {
            loop->axis[ACROSS] = loop->axis[a];
            loop->axis[a] = held;
        }
    }
}

/* Wide strips are read fastest, but a write needs one for each thread. */
static long strip_width(const gather_job *job, long max_width)
{
    long size = job->loop.axis[ACROSS].size, strips = th_ceil_div(size, max_width);
    if (job->update) {
        long planes = job->loop.count / job->block / size;
        strips = th_max(strips, th_min(th_ceil_div(th_thread_count(), planes), size / MIN_STRIP));
    }
    return th_ceil_div(size, strips * SHORT_ROW) * SHORT_ROW;
}

static void choose_tiles(gather_job *job)
{
    const th_axis *along = &job->loop.axis[ALONG], *across = &job->loop.axis[ACROSS];
    long pitch = across->step[INDEXED], bytes = job->block * th_item_size(job->loop.dtype[INDEXED]);
    bool interleaved = pitch < job->step;
    /* The processor fetches rows by itself if each is finished before the next is begun. */
    job->has_short_rows = job->block == 1 && !interleaved && along->size > 1 &&
                          along->size < SHORT_ROW && job->loop.dtype[INDICES] == TH_Long;
    if (job->has_short_rows)
        job->inner = ALONG;
    else if (th_min(along->size, across->size) < SHORT_ROW)
        job->inner = along->size >= across->size ? ALONG : ACROSS;
    else
        job->inner = interleaved ? ACROSS : ALONG;

    long per_tile = th_ceil_div(TILE_ELEMENTS, job->block), width;
    if (job->inner == ALONG)
        width = interleaved ? across->size : th_max(1, per_tile / along->size);
    else if (!interleaved && along->size > 1)
        width = MIN_STRIP; /* each call crosses the same rows, which must stay cached */
    else
        width = strip_width(job, th_min(MAX_ROW, th_max(per_tile, SHORT_ROW)));
    width = th_min(width, across->size);
    job->tile = (th_tile){job->update ? along->size : th_ceil_div(per_tile, width), width};
    long touched = interleaved ? th_max(width * bytes, TH_CACHE_LINE) : bytes;
    job->uncached = job->bounds.size > CACHED_BYTES / touched || bytes > TH_SMALL_BLOCK;
    /* A few elements from each of many rows miss the cache every time. */
    if (!interleaved && along->size < SHORT_ROW && pitch >= TH_CACHE_LINE)
        job->uncached |= job->loop.count > CACHED_BYTES / pitch;
}

bool th_gather_scatter(const th_view *indexed, th_index index, const th_view *values,
                       const th_update *update)
{
    gather_job job;
    th_dim dim = indexed->dim[index.dim];
    long size = th_item_size(indexed->dtype);
    job.bounds = th_bounds_of(dim.size, index.counting);
    job.step = dim.size > 1 ? dim.stride * size : 0;
    job.update = update;
    atomic_init(&job.out_of_bounds, false);
    start_loop(&job, indexed, index, values);
    choose_tiles(&job);
    long work = th_work(th_view_count(values), 2 * size + sizeof(long));
    th_parallel_tiles(&job.loop, job.tile, work, move_tile, &job);
    return !atomic_load(&job.out_of_bounds);
}

th_status th_gather_scatter_check(const th_view *indexed, th_index index)
{
    th_view distinct;
    th_view_copy(&distinct, index.view);
    th_view_unbroadcast(&distinct);
    th_loop loop;
    th_loop_start(&loop, &distinct);
    th_loop_sort(&loop);
    th_loop_merge(&loop);
    return th_check_indices(&loop, th_bounds_of(indexed->dim[index.dim].size, index.counting),
                            index.shown_dim);
}
