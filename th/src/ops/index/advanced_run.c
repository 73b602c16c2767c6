/* Moves what lists of positions pick. The kept dimensions are cut into tiles, and the positions
 * into batches. Each position of a batch moves a tile's columns, once for each of its rows. */
#include "base/threads.h"
#include "core/cursor.h"
#include "ops/copy/kernels/move.h"
#include "ops/index/advanced_job.h"
#include "ops/index/kernels/gather_scatter.h"

enum { PICKED = TH_PICKED, PACKED = TH_PACKED };

enum {
    TILE_BYTES = 64 << 10,
    FEWEST_ROWS = 16, /* which share the cost of a batch's offsets */
    SHORT_LINE = 16,  /* under this many elements, a kernel call costs too much */
    LONG_LINE_BYTES = 2048,
    CACHED_BYTES = 2 << 20,
    STRIPE_BITS = 6, /* the picked operand is dealt to its owners in up to 64 stripes */
    MOST_OWNERS = 16,
};

typedef struct {
    const th_pick_job *job;
    long size;
    th_tile tile;
    long batch, batches;
    bool distant;
    /* Positions that may repeat are written in order. Threads then share the work by address: each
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
    long packed_start;
    bool packed_is_listed;
    _Alignas(TH_CACHE_LINE) long offsets[2][TH_MOST_OFFSETS];
} worker;

static void list_packed(long *offsets, const th_loop *packed, long first, long count)
{
    th_cursor cursor;
    th_cursor_start(&cursor, packed, first);
    for (long done = 0; done < count;) {
        th_run run = th_cursor_next(&cursor, count - done);
        for (long i = 0; i < run.count; i++, run.offset += run.step)
            offsets[done++] = run.offset;
    }
}

static void keep_owned(worker *self)
{
    long *picked = self->offsets[PICKED], *packed = self->offsets[PACKED];
    long kept = 0, count = self->count, owner = self->owner, last = self->how->owners - 1;
    int shift = self->how->stripe_shift;
    for (long i = 0; i < count; i++) {
        long offset = picked[i];
        picked[kept] = offset;
        packed[kept] = packed[i];
        kept += (offset >> shift & last) == owner;
    }
    self->count = kept;
}

static void load_batch(worker *self, long batch)
{
    const schedule *how = self->how;
    const th_pick_job *job = how->job;
    long first = batch * how->batch;
    self->loaded = batch;
    self->count = th_min(how->batch, job->selection->count - first);
    th_selection_offsets(self->offsets[PICKED], job->selection, first, self->count);
    self->packed_is_listed = job->packed.rank > 1 || how->owners > 1;
    self->packed_start = self->packed_is_listed ? 0 : first * job->packed.axis[0].step[0];
    if (self->packed_is_listed)
        list_packed(self->offsets[PACKED], &job->packed, first, self->count);
    if (how->owners > 1)
        keep_owned(self);
}

static char *place(const th_places *places, long i)
{
    return places->data + (places->offsets ? places->offsets[i] : i * places->step);
}

static void move_row(const worker *self, const th_places *sides, long columns)
{
    const schedule *how = self->how;
    const th_loop *kept = &how->job->kept;
    int to = how->job->writing ? PICKED : PACKED, from = how->job->writing ? PACKED : PICKED;
    long to_step = kept->axis[0].step[to], from_step = kept->axis[0].step[from];
    if (how->job->update.operation != TH_UPDATE_REPLACE) {
        TH_BEST(th_update_lines)(kept->dtype[PICKED], &how->job->update, &sides[to], &sides[from],
                                 self->count, &(th_line){columns, to_step, from_step},
                                 how->distant);
        return;
    }
    if (th_pick_has_blocks(kept)) {
        TH_BEST(th_move_blocks)(columns * how->size, &sides[to], &sides[from], self->count,
                                how->distant);
        return;
    }
    for (long i = 0; i < self->count; i++) {
        char *dst = place(&sides[to], i), *src = place(&sides[from], i);
        if (to_step == how->size && from_step == 0)
            TH_WIDEST(th_fill)(how->size, dst, src, columns, NULL);
        else
            TH_BEST(th_move_blocks)(how->size, &(th_places){dst, to_step, NULL},
                                    &(th_places){src, from_step, NULL}, columns, false);
    }
}

/* The commonest case needs no offsets: one dense list, of single elements or of whole blocks. */
static bool is_direct(const schedule *how)
{
    const th_pick_job *job = how->job;
    const th_selection *selection = job->selection;
    const th_position_list *list = selection->lists;
    if (selection->list_count > 1 || selection->flat.rank > 0 ||
        !th_positions_are_dense(&list->entries) || job->packed.rank != 1 || how->owners > 1)
        return false;
    if (job->kept.axis[0].size == 1)
        return job->update.operation != TH_UPDATE_MULTIPLY;
    return job->update.operation == TH_UPDATE_REPLACE && job->kept.rank == 1 &&
           th_pick_has_blocks(&job->kept) && list->bounds.base == 0 &&
           (uintptr_t)list->entries.data[0] % sizeof(long) == 0;
}

/* Where the positions touch most lines of a row, the lines come faster in order. */
TH_INLINE void sweep_next_row(const schedule *how, const char *row, long count)
{
    long span = how->job->selection->span, pitch = how->job->kept.axis[1].step[PICKED];
    if (!how->distant && pitch > span && span > 4 * TH_CACHE_LINE && span < count * TH_CACHE_LINE)
        th_prefetch_run(row, span, pitch);
}

static bool pick_from_rows(const schedule *how, th_picks *picks, long rows)
{
    const th_pick_job *job = how->job;
    bool fit = true;
    for (long r = 0; r < rows; r++) {
        sweep_next_row(how, picks->table, picks->count);
        fit &= th_picks_move(job->kept.dtype[PICKED], job->writing ? &job->update : NULL, picks);
        picks->table += job->kept.axis[1].step[PICKED];
        picks->packed += job->kept.axis[1].step[PACKED];
    }
    return fit;
}

static void move_directly(void *context, char *const *data, th_tile tile)
{
    const worker *self = context;
    const schedule *how = self->how;
    const th_pick_job *job = how->job;
    const th_position_list *list = job->selection->lists;
    long first = self->first_batch * how->batch, step = job->packed.axis[0].step[0];
    th_picks picks = {
        .table = data[PICKED],
        .step = list->step,
        .positions = list->entries.data[0] + first * sizeof(long),
        .position_step = sizeof(long),
        .bounds = list->bounds,
        .packed = data[PACKED] + first * step,
        .packed_step = step,
        .count = th_min(self->end_batch * how->batch, job->selection->count) - first,
        .positions_ahead = TH_POSITIONS_AHEAD,
        .packed_ahead = TH_POSITIONS_AHEAD,
        .distant = how->distant,
    };
    bool fit = job->kept.axis[0].size == 1
                   ? pick_from_rows(how, &picks, tile.rows)
                   : TH_BEST(th_move_positioned)(
                         tile.columns * how->size,
                         &(th_places){picks.table, picks.step, (const long *)picks.positions},
                         &list->bounds, &(th_places){picks.packed, step, NULL}, picks.count,
                         job->writing, how->distant);
    if (!fit)
        atomic_store(&job->selection->suspect, true);
}

static void move_tile(void *context, char *const *data, th_tile tile)
{
    worker *self = context;
    const th_pick_job *job = self->how->job;
    const long *pitch = job->kept.axis[1].step;
    for (long batch = self->first_batch; batch < self->end_batch; batch++) {
        if (batch != self->loaded)
            load_batch(self, batch);
        for (long r = 0; r < tile.rows; r++) {
            th_places sides[] = {
                {data[PICKED] + r * pitch[PICKED], 0, self->offsets[PICKED]},
                {data[PACKED] + r * pitch[PACKED] + self->packed_start, job->packed.axis[0].step[0],
                 self->packed_is_listed ? self->offsets[PACKED] : NULL},
            };
            sweep_next_row(self->how, sides[PICKED].data, self->count);
            move_row(self, sides, tile.columns);
        }
    }
}

static long tasks_per_tile(const schedule *how)
{
    return how->ordered ? how->owners : how->batches;
}

static void run_tasks(void *context, long begin, long end)
{
    const schedule *how = context;
    long per_tile = tasks_per_tile(how);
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

/* Whether each position should move a line along axis 0, and not one element of each row. */
static bool moves_lines(const th_pick_job *job)
{
    const th_axis *axis = job->kept.axis;
    bool inside = axis->step[PICKED] < job->selection->finest_step;
    return th_pick_has_blocks(&job->kept) ||
           (axis->size >= SHORT_LINE && (inside || job->selection->count < SHORT_LINE / 2));
}

static void share_by_address(schedule *how, long tiles)
{
    long span = how->job->selection->span, threads = th_min(th_thread_count(), MOST_OWNERS);
    /* Small moves cost less than sorting them out would, above all within the cache. */
    long shortest = span > CACHED_BYTES ? TH_CACHE_LINE : 4 * TH_CACHE_LINE;
    if (tiles >= 2 * threads || how->tile.columns * how->size < shortest ||
        span >> STRIPE_BITS == 0 || !how->job->threaded)
        return;
    while (2 * how->owners <= threads)
        how->owners *= 2;
    how->stripe_shift = 64 - __builtin_clzl(span) - STRIPE_BITS;
}

void th_pick_listed(th_pick_job *job)
{
    const th_selection *selection = job->selection;
    th_loop *kept = &job->kept;
    if (!moves_lines(job)) {
        memmove(kept->axis + 1, kept->axis, kept->rank++ * sizeof(th_axis));
        kept->axis[0] = (th_axis){.size = 1};
    }
    schedule how = {
        .job = job,
        .size = th_item_size(kept->dtype[PICKED]),
        .ordered = job->writing && selection->may_repeat,
        .owners = 1,
    };
    /* A strided line is kept short, since the next position may want the same cache lines. */
    long step = th_max(how.size, th_min(kept->axis[0].step[PICKED], TH_CACHE_LINE));
    how.tile.columns = th_min(kept->axis[0].size, TILE_BYTES / (step > how.size ? 4 * step : step));
    long line = how.tile.columns * how.size;
    /* The C library copies long lines faster, as long as they come from the shared cache. */
    how.distant =
        selection->span > (line < LONG_LINE_BYTES ? CACHED_BYTES : th_cpu.cache_bytes / 2);
    how.batch = th_min(th_min(selection->count, TH_MOST_OFFSETS), 4 * TILE_BYTES / line);
    how.batches = th_ceil_div(selection->count, how.batch);
    how.tile.rows = th_max(TILE_BYTES / (line * how.batch), line < TH_CACHE_LINE ? FEWEST_ROWS : 1);

    long tiles = th_loop_tile_count(kept, how.tile), work;
    if (how.ordered)
        share_by_address(&how, tiles);
    if (__builtin_mul_overflow(selection->count * kept->count, 2 * how.size + sizeof(long), &work))
        work = LONG_MAX;
    th_parallel_for(tiles * tasks_per_tile(&how), job->threaded ? work : 0, run_tasks, &how);
}
