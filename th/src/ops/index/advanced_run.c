/* The general path of advanced indexing. The kept dimensions are cut into tiles, and the indices
 * into batches. Each index moves a tile's columns, a slice, once for each of its rows. */
#include "core/cursor.h"
#include "core/parallel.h"
#include "ops/copy/kernels/move.h"
#include "ops/index/advanced_job.h"
#include "ops/index/kernels/gather_scatter.h"

enum { INDEXED = TH_INDEXED, VALUES = TH_VALUES };

enum {
    TILE_BYTES = 64 << 10,
    MIN_ROWS = 16,    /* which share the cost of a batch's offsets */
    SHORT_SLICE = 16, /* under this many elements, a kernel call costs too much */
    LONG_SLICE_BYTES = 2048,
    CACHED_BYTES = 2 << 20,
    STRIPE_BITS = 6, /* the indexed operand is dealt to its owners in up to 64 stripes */
    MAX_OWNERS = 16,
    MIN_SHUFFLED_ROWS = 64,
    BAND = 4096, /* short rows in a task */
};

typedef struct {
    const th_indexing_job *job;
    long size;
    th_tile tile;
    long batch, batches, tasks_per_tile;
    bool lists_values; /* the values need offsets too, which follow those of a batch */
    bool uncached;
    /* Indices that may repeat are written in order. Threads then share the work by address: each
     * reads every batch, and skips what it does not own. */
    bool ordered;
    long owners; /* a power of two */
    int stripe_shift;
} schedule;

typedef struct {
    const schedule *how;
    long owner, first_batch, end_batch;
    long loaded; /* the batch that the rest describes */
    long count;
    long values_start;
    _Alignas(TH_CACHE_LINE) long offsets[TH_MAX_OFFSETS];
} worker;

static void list_values(long *offsets, const th_loop *values, long first, long count)
{
    th_cursor cursor;
    th_cursor_start(&cursor, values, first);
    for (long done = 0; done < count;) {
        th_strided_span span = th_cursor_next(&cursor, count - done);
        for (long i = 0; i < span.count; i++, span.offset += span.step)
            offsets[done++] = span.offset;
    }
}

static void keep_owned(worker *self)
{
    long *indexed = self->offsets, *values = self->offsets + self->how->batch;
    long kept = 0, count = self->count, owner = self->owner, last = self->how->owners - 1;
    int shift = self->how->stripe_shift;
    for (long i = 0; i < count; i++) {
        long offset = indexed[i];
        indexed[kept] = offset;
        values[kept] = values[i];
        kept += (offset >> shift & last) == owner;
    }
    self->count = kept;
}

static void load_batch(worker *self, long batch)
{
    const schedule *how = self->how;
    const th_indexing_job *job = how->job;
    long first = batch * how->batch;
    self->loaded = batch;
    self->count = th_min(how->batch, job->selection->count - first);
    th_selection_offsets(self->offsets, job->selection, first, self->count);
    self->values_start = how->lists_values ? 0 : first * job->values.axis[0].step[0];
    if (how->lists_values)
        list_values(self->offsets + how->batch, &job->values, first, self->count);
    if (how->owners > 1)
        keep_owned(self);
}

static void move_row(const worker *self, const th_block_array *operands, long columns)
{
    const schedule *how = self->how;
    const th_loop *kept = &how->job->kept;
    int to = how->job->writing ? INDEXED : VALUES, from = how->job->writing ? VALUES : INDEXED;
    long to_step = kept->axis[0].step[to], from_step = kept->axis[0].step[from];
    if (how->job->update.operation != TH_UPDATE_REPLACE) {
        TH_BEST(th_update_slices)(kept->dtype[INDEXED], &how->job->update, &operands[to],
                                  &operands[from], self->count,
                                  &(th_slice_layout){columns, to_step, from_step}, how->uncached);
        return;
    }
    if (th_has_blocks(kept)) {
        TH_BEST(th_move_blocks)(columns * how->size, &operands[to], &operands[from], self->count,
                                how->uncached);
        return;
    }
    for (long i = 0; i < self->count; i++) {
        char *dst = th_block_at(operands[to], i), *src = th_block_at(operands[from], i);
        if (to_step == how->size && from_step == 0)
            TH_WIDEST(th_fill)(how->size, dst, src, columns, NULL);
        else
            TH_BEST(th_move_blocks)(how->size, &(th_block_array){dst, to_step, NULL},
                                    &(th_block_array){src, from_step, NULL}, columns, false);
    }
}

/* The commonest case needs no offsets: contiguous indices, of single elements or whole blocks. */
static bool is_direct(const schedule *how)
{
    const th_indexing_job *job = how->job;
    const th_selection *selection = job->selection;
    const th_index_list *list = selection->lists;
    if (selection->list_count > 1 || selection->flat.rank > 0 || list->loop.dtype[0] != TH_Long ||
        !th_loop_is_dense(&list->loop, 0) || job->values.rank != 1 || how->owners > 1)
        return false;
    if (job->kept.axis[0].size == 1)
        return true;
    return job->update.operation == TH_UPDATE_REPLACE && job->kept.rank == 1 &&
           th_has_blocks(&job->kept) && list->bounds.base == 0 &&
           (uintptr_t)list->loop.data[0] % sizeof(long) == 0;
}

/* Where the indices touch most cache lines of a row, it is faster to prefetch them all in order. */
TH_INLINE void prefetch_next_row(const schedule *how, const char *row, long count)
{
    long span = how->job->selection->span, pitch = how->job->kept.axis[1].step[INDEXED];
    if (!how->uncached && pitch > span && span > 4 * TH_CACHE_LINE && span < count * TH_CACHE_LINE)
        th_prefetch_span(row, span, pitch);
}

static bool move_elements(const schedule *how, th_indexed_row *row, long rows)
{
    const th_indexing_job *job = how->job;
    bool in_bounds = true;
    for (long r = 0; r < rows; r++) {
        prefetch_next_row(how, row->indexed, row->count);
        in_bounds &= th_gather_scatter_row(job->kept.dtype[INDEXED],
                                           job->writing ? &job->update : NULL, row);
        row->indexed += job->kept.axis[1].step[INDEXED];
        row->values += job->kept.axis[1].step[VALUES];
    }
    return in_bounds;
}

static void move_directly(void *context, char *const *data, th_tile tile)
{
    const worker *self = context;
    const schedule *how = self->how;
    const th_indexing_job *job = how->job;
    const th_index_list *list = job->selection->lists;
    long first = self->first_batch * how->batch, step = job->values.axis[0].step[0];
    th_indexed_row row = {
        .indexed = data[INDEXED],
        .step = list->step,
        .indices = list->loop.data[0] + first * sizeof(long),
        .index_step = sizeof(long),
        .bounds = list->bounds,
        .values = data[VALUES] + first * step,
        .values_step = step,
        .count = th_min(self->end_batch * how->batch, job->selection->count) - first,
        .indices_ahead = TH_INDICES_AHEAD,
        .values_ahead = TH_INDICES_AHEAD,
        .uncached = how->uncached,
    };
    bool in_bounds =
        job->kept.axis[0].size == 1
            ? move_elements(how, &row, tile.rows)
            : TH_BEST(th_move_indexed_blocks)(
                  tile.columns * how->size,
                  &(th_indexed_blocks){row.indexed, row.step, (const long *)row.indices,
                                       list->bounds.size, list->bounds.wrap},
                  &(th_block_array){row.values, step, NULL}, row.count, job->writing,
                  how->uncached);
    if (!in_bounds)
        atomic_store(&job->selection->out_of_bounds, true);
}

static void move_tile(void *context, char *const *data, th_tile tile)
{
    worker *self = context;
    const th_indexing_job *job = self->how->job;
    const long *pitch = job->kept.axis[1].step;
    for (long batch = self->first_batch; batch < self->end_batch; batch++) {
        if (batch != self->loaded)
            load_batch(self, batch);
        for (long r = 0; r < tile.rows; r++) {
            th_block_array operands[] = {
                {data[INDEXED] + r * pitch[INDEXED], 0, self->offsets},
                {data[VALUES] + r * pitch[VALUES] + self->values_start, job->values.axis[0].step[0],
                 self->how->lists_values ? self->offsets + self->how->batch : NULL},
            };
            prefetch_next_row(self->how, operands[INDEXED].data, self->count);
            move_row(self, operands, tile.columns);
        }
    }
}

static void run_tasks(void *context, long begin, long end)
{
    const schedule *how = context;
    long per_tile = how->tasks_per_tile;
    th_tile_function *move = is_direct(how) ? move_directly : move_tile;
    worker self;
    self.how = how;
    self.owner = self.first_batch = 0;
    self.end_batch = how->batches;
    self.loaded = -1;
    if (per_tile == 1) {
        th_loop_visit(&how->job->kept, how->tile, begin, end, move, &self);
        return;
    }
    for (long task = begin; task < end; task++) {
        long tile = task / per_tile, part = task % per_tile;
        self.loaded = -1;
        self.owner = part;
        if (!how->ordered) {
            self.first_batch = part;
            /* All of this tile's batches at once, so that prefetching need not start afresh. */
            self.end_batch = th_min(part + end - task, per_tile);
            task += self.end_batch - part - 1;
        }
        th_loop_visit(&how->job->kept, how->tile, tile, tile + 1, move, &self);
    }
}

/* Whether each index should move a slice along axis 0, and not one element of each row. */
static bool moves_slices(const th_indexing_job *job)
{
    const th_axis *axis = job->kept.axis;
    bool inside = axis->step[INDEXED] < job->selection->min_step;
    return th_has_blocks(&job->kept) ||
           (axis->size >= SHORT_SLICE && (inside || job->selection->count < SHORT_SLICE / 2));
}

static void share_by_address(schedule *how, long tiles)
{
    long span = how->job->selection->span, threads = th_min(th_thread_count(), MAX_OWNERS);
    /* Small moves cost less than sorting them out would, above all within the cache. */
    long min_bytes = span > CACHED_BYTES ? TH_CACHE_LINE : 4 * TH_CACHE_LINE;
    if (tiles >= 2 * threads || how->tile.columns * how->size < min_bytes ||
        span >> STRIPE_BITS == 0 || !how->job->threaded)
        return;
    while (2 * how->owners <= threads)
        how->owners *= 2;
    how->stripe_shift = 64 - __builtin_clzl(span) - STRIPE_BITS;
}

typedef struct {
    const th_loop *rows;
    long size, count;
    long offsets[TH_SHUFFLE_BYTES];
    th_shuffle shuffle;
} shuffle_job;

static void read_bands(void *context, long begin, long end)
{
    const shuffle_job *job = context;
    long pitch = job->shuffle.src_pitch, width = job->shuffle.dst_pitch;
    for (long first = begin * BAND; first < end * BAND; first += BAND) {
        long rows = th_min(BAND, job->rows->count - first);
        char *dst = job->rows->data[TH_VALUES] + first * width,
             *src = job->rows->data[TH_INDEXED] + first * pitch;
        long done = TH_BEST(th_shuffle_rows)(dst, src, rows, &job->shuffle);
        for (long i = 0; i < job->count; i++)
            TH_BEST(th_move_blocks)(
                job->size, &(th_block_array){dst + done * width + i * job->size, width, NULL},
                &(th_block_array){src + done * pitch + job->offsets[i], pitch, NULL}, rows - done,
                false);
    }
}

/* The fast path for reading columns from rows so short that a vector holds whole ones, such as an
 * image's channels. */
static TH_NOINLINE bool try_short_rows(const th_indexing_job *indexing)
{
    const th_loop *rows = &indexing->kept;
    long size = th_item_size(rows->dtype[TH_INDEXED]), count = indexing->selection->count;
    long pitch = rows->axis->step[TH_INDEXED], width = count * size;
    if (indexing->writing || rows->rank != 1 || rows->count < MIN_SHUFFLED_ROWS ||
        pitch > TH_SHUFFLE_BYTES || indexing->selection->span + size > pitch ||
        width > TH_SHUFFLE_BYTES || rows->axis->step[TH_VALUES] != width ||
        (count > 1 && (indexing->values.rank > 1 || indexing->values.axis->step[0] != size)))
        return false;
    shuffle_job job = {rows, size, count, .shuffle = {.dst_pitch = width, .src_pitch = pitch}};
    th_selection_offsets(job.offsets, indexing->selection, 0, count);
    for (long byte = 0; byte < width; byte++)
        job.shuffle.order[byte] = job.offsets[byte / size] + byte % size;
    th_parallel_for(th_ceil_div(rows->count, BAND), rows->count * (pitch + width), read_bands,
                    &job);
    return true;
}

void th_run_indexing(th_indexing_job *job)
{
    if (try_short_rows(job))
        return;
    const th_selection *selection = job->selection;
    th_loop *kept = &job->kept;
    if (!moves_slices(job)) {
        memmove(kept->axis + 1, kept->axis, kept->rank++ * sizeof(th_axis));
        kept->axis[0] = (th_axis){.size = 1};
    }
    schedule how = {
        .job = job,
        .size = th_item_size(kept->dtype[INDEXED]),
        .ordered = job->writing && selection->may_repeat,
        .owners = 1,
    };
    /* A strided slice is kept short, since the next index may want the same cache lines. */
    long step = th_max(how.size, th_min(kept->axis[0].step[INDEXED], TH_CACHE_LINE));
    how.tile.columns = th_min(kept->axis[0].size, TILE_BYTES / (step > how.size ? 4 * step : step));
    long slice_bytes = how.tile.columns * how.size;
    /* The C library copies long slices faster, as long as they come from the shared cache. */
    how.uncached =
        selection->span > (slice_bytes < LONG_SLICE_BYTES ? CACHED_BYTES : th_cpu.cache_bytes / 2);
    how.batch = th_min(th_min(selection->count, TH_MAX_OFFSETS), 4 * TILE_BYTES / slice_bytes);
    how.tile.rows =
        th_max(TILE_BYTES / (slice_bytes * how.batch), slice_bytes < TH_CACHE_LINE ? MIN_ROWS : 1);

    long tiles = th_loop_tile_count(kept, how.tile);
    if (how.ordered)
        share_by_address(&how, tiles);
    how.lists_values = job->values.rank > 1 || how.owners > 1;
    if (how.lists_values)
        how.batch = th_min(how.batch, TH_MAX_OFFSETS / 2);
    how.batches = th_ceil_div(selection->count, how.batch);
    how.tasks_per_tile = how.ordered ? how.owners : how.batches;
    long work = th_work(selection->count * kept->count, 2 * how.size + sizeof(long));
    th_parallel_for(tiles * how.tasks_per_tile, job->threaded ? work : 0, run_tasks, &how);
}
