#include "ops/sort/slices.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/scratch.h"
#include "base/threads.h"
#include "ops/copy/strided_copy.h"

enum {
    /* Strided slices are copied a tile at a time, so that whole cache lines are used. */
    TILE_BYTES = 128 << 10,
    MAX_TILE_BYTES = 8 << 20,
    SLICES_PER_WIDE_TILE = 16,
    WORK_PER_ELEMENT = 32,
    LONG_SLICE = 1 << 15,
    STACK_SCRATCH_COUNT = 512,
};

typedef struct {
    long length;
    long step;
    long bytes;  /* of a contiguous slice */
    long staged; /* the offset of a tile's copy in a worker's memory, or -1 if it needs none */
} slice_layout;

typedef struct {
    const th_slice_method *method;
    const th_loop *loop; /* over the slices */
    slice_layout slice[TH_SORT_OPERANDS];
    th_tile tile;
    long tiles;
    long workers;
    atomic_long next_tile;
    char *memory;
    long worker_bytes;
} slice_job;

typedef struct {
    const slice_job *job;
    char *memory; /* the method's scratch, then the staged tiles */
} worker;

static void copy_tile(const slice_job *job, int operand, char *data, char *copy, th_tile tile)
{
    const slice_layout *slice = &job->slice[operand];
    th_dtype dtype = job->loop->dtype[operand];
    th_dim axes[] = {{slice->length, slice->step},
                     {tile.columns, job->loop->axis[0].step[operand]},
                     {tile.rows, job->loop->axis[1].step[operand]}};
    int contiguous = operand != TH_SOURCE;
    th_loop loop;
    loop.operands = 2;
    loop.rank = 0;
    loop.count = 1;
    loop.data[contiguous] = copy;
    loop.data[!contiguous] = data;
    loop.dtype[0] = loop.dtype[1] = dtype;
    for (int a = 0; a < 3; loop.count *= axes[a++].size) {
        if (axes[a].size == 1)
            continue;
        th_axis *axis = &loop.axis[loop.rank++];
        *axis = (th_axis){.size = axes[a].size};
        axis->step[contiguous] = loop.count * th_item_size(dtype);
        axis->step[!contiguous] = axes[a].stride;
    }
    th_strided_copy(&loop);
}

static void run_tile(void *context, char *const *data, th_tile tile)
{
    const worker *self = context;
    const slice_job *job = self->job;
    const th_slice_method *method = job->method;
    struct {
        char *first;
        long column, row;
    } at[TH_SORT_OPERANDS] = {0};
    for (int i = 0; i < job->loop->operands; i++) {
        const slice_layout *slice = &job->slice[i];
        bool staged = slice->staged >= 0;
        at[i].first = staged ? self->memory + slice->staged : data[i];
        at[i].column = staged ? slice->bytes : job->loop->axis[0].step[i];
        at[i].row = staged ? slice->bytes * tile.columns : job->loop->axis[1].step[i];
    }

    if (job->slice[TH_SOURCE].staged >= 0)
        copy_tile(job, TH_SOURCE, data[TH_SOURCE], at[TH_SOURCE].first, tile);
    th_sort_slice slice = {
        .src = {{job->loop->dtype[TH_SOURCE], method->descending},
                .count = job->slice[TH_SOURCE].length},
        .results = job->slice[TH_INDICES].length,
    };
    for (long row = 0; row < tile.rows; row++)
        for (long column = 0; column < tile.columns; column++) {
#define SLICE_OF(i) (at[i].first + row * at[i].row + column * at[i].column)
            slice.src.data = SLICE_OF(TH_SOURCE);
            slice.indices = (int64_t *)SLICE_OF(TH_INDICES);
            slice.values = at[TH_VALUES].first ? SLICE_OF(TH_VALUES) : NULL;
            method->function(&slice, self->memory, method);
        }
    for (int i = TH_INDICES; i < job->loop->operands; i++)
        if (job->slice[i].staged >= 0)
            copy_tile(job, i, data[i], at[i].first, tile);
}

/* Each task owns one worker's memory, and claims tiles until none is left. */
static void run_worker(void *context, long begin, long end)
{
    slice_job *job = context;
    worker self = {job, job->memory + begin * job->worker_bytes};
    if (end - begin == job->workers) {
        th_loop_visit(job->loop, job->tile, 0, job->tiles, run_tile, &self);
        return;
    }
    for (long tile; (tile = atomic_fetch_add(&job->next_tile, 1)) < job->tiles;)
        th_loop_visit(job->loop, job->tile, tile, tile + 1, run_tile, &self);
}

static void find_slices(th_sort_slices *slices, const th_sort_operands *operands)
{
    const th_view *views[] = {operands->src, operands->indices, operands->values};
    th_loop *loop = &slices->loop;
    loop->operands = operands->values ? TH_SORT_OPERANDS : TH_VALUES;
    loop->rank = 0;
    loop->count = 1;
    for (int i = 0; i < loop->operands; i++) {
        loop->data[i] = th_view_data(views[i]);
        loop->dtype[i] = views[i]->dtype;
    }
    for (int d = operands->src->rank - 1; d >= 0; d--) {
        th_axis axis = {.size = operands->src->dim[d].size};
        for (int i = 0; i < loop->operands; i++)
            axis.step[i] = th_item_size(views[i]->dtype) *
                           (views[i]->dim[d].size > 1 ? views[i]->dim[d].stride : 1);
        if (d == operands->dim) {
            slices->along = axis;
        } else if (axis.size > 1) {
            loop->axis[loop->rank++] = axis;
            loop->count *= axis.size;
        }
    }
    slices->results = operands->indices->dim[operands->dim].size;
    th_loop_sort(loop);
    th_loop_merge(loop);
}

static void start_job(slice_job *job, const th_sort_slices *slices, const th_slice_method *method)
{
    job->method = method;
    job->loop = &slices->loop;
    atomic_init(&job->next_tile, 0);
    for (int i = 0; i < slices->loop.operands; i++) {
        long size = th_item_size(slices->loop.dtype[i]), step = slices->along.step[i];
        long length = i == TH_SOURCE ? slices->along.size : slices->results;
        job->slice[i] = (slice_layout){length, step, length * size, step == size ? -1 : 0};
    }
}

static void split_into_tiles(slice_job *job)
{
    const th_loop *loop = job->loop;
    long bytes = 0;
    bool staged = false;
    for (int i = 0; i < loop->operands; i++) {
        bytes += job->slice[i].bytes;
        staged |= job->slice[i].staged >= 0;
    }
    long slices = TILE_BYTES / bytes;
    if (staged && slices < SLICES_PER_WIDE_TILE)
        slices = th_min(SLICES_PER_WIDE_TILE, MAX_TILE_BYTES / bytes);
    slices = th_max(1, th_min(slices, loop->count / job->workers));
    job->tile.columns = th_min(slices, loop->axis[0].size);
    job->tile.rows = th_min(slices / job->tile.columns, loop->axis[1].size);
    job->tiles = th_loop_tile_count(loop, job->tile);

    job->worker_bytes = th_round_to_cache_line(8 * job->method->scratch_count);
    for (int i = 0; i < loop->operands; i++)
        if (job->slice[i].staged >= 0) {
            job->slice[i].staged = job->worker_bytes;
            job->worker_bytes +=
                th_round_to_cache_line(job->slice[i].bytes * job->tile.columns * job->tile.rows);
        }
}

th_status th_for_each_slice(const th_sort_operands *operands, const th_slice_method *method)
{
    long length = operands->src->dim[operands->dim].size;
    if (th_view_count(operands->indices) == 0)
        return TH_OK;
    /* Only a stride of 0 allows such a slice, whose size in bytes would overflow. */
    if (length > LONG_MAX / 256)
        return th_fail(TH_ENOMEM, "not enough memory to sort %ld elements", length);

    th_sort_slices found;
    find_slices(&found, operands);
    if (method->selects_ranks && th_sort_short_slices(&found, method))
        return TH_OK;

    slice_job job;
    start_job(&job, &found, method);
    long slices = found.loop.count, threads = th_thread_count();
    long work = th_min(slices * length, LONG_MAX / 256) * WORK_PER_ELEMENT;
    long workers = th_max(1, th_min(th_min(slices, threads), work / TH_WORK_PER_THREAD));
    if (method->is_parallel && length >= LONG_SLICE && 2 * slices <= threads)
        workers = 1;
    job.workers = workers;
    split_into_tiles(&job);

    int64_t small_memory[STACK_SCRATCH_COUNT];
    bool is_small = workers == 1 && job.worker_bytes <= (long)sizeof small_memory;
    char *block = NULL;
    if (!is_small)
        TH_TRY(th_alloc_array(&block, workers, job.worker_bytes));
    job.memory = block ? block : (char *)small_memory;
    th_parallel_for(workers, work, run_worker, &job);
    if (block)
        th_free(block);
    return TH_OK;
}
