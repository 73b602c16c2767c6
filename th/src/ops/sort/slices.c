#include "ops/sort/slices.h"

#include "base/scratch.h"
#include "core/parallel.h"
#include "ops/copy/strided_copy.h"

enum {
    /* Strided slices are copied a tile at a time, so that whole cache lines are used. */
    TILE_BYTES = 128 << 10,
    MAX_TILE_BYTES = 8 << 20,
    SLICES_PER_WIDE_TILE = 16,
    WORK_PER_ELEMENT = 32,
    LONG_SLICE = 1 << 15,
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
    const th_axis *outer = job->loop->axis;
    bool reads = operand == TH_SOURCE;
    th_axis axes[] = {{.size = slice->length}, {.size = tile.columns}, {.size = tile.rows}};
    for (long a = 0, dense = th_item_size(dtype); a < 3; dense *= axes[a++].size) {
        axes[a].step[reads] = a == 0 ? slice->step : outer[a - 1].step[operand];
        axes[a].step[!reads] = dense;
    }
    th_copy_nd(dtype, reads ? copy : data, dtype, reads ? data : copy, axes, 3);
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
        .method = method,
        .scratch = self->memory,
    };
    for (long row = 0; row < tile.rows; row++)
        for (long column = 0; column < tile.columns; column++) {
#define SLICE_OF(i) (at[i].first + row * at[i].row + column * at[i].column)
            slice.src.data = SLICE_OF(TH_SOURCE);
            slice.indices = (int64_t *)SLICE_OF(TH_INDICES);
            slice.values = at[TH_VALUES].first ? SLICE_OF(TH_VALUES) : NULL;
            method->function(&slice);
        }
    for (int i = TH_INDICES; i < job->loop->operands; i++)
        if (job->slice[i].staged >= 0)
            copy_tile(job, i, data[i], at[i].first, tile);
}

static void run_tiles(void *context, char *memory, long begin, long end)
{
    const slice_job *job = context;
    th_loop_visit(job->loop, job->tile, begin, end, run_tile, &(worker){job, memory});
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

static void split_into_tiles(slice_job *job, long workers)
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
    slices = th_max(1, th_min(slices, loop->count / workers));
    job->tile.columns = th_min(slices, loop->axis[0].size);
    job->tile.rows = th_min(slices / job->tile.columns, loop->axis[1].size);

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

    slice_job job = {method, .loop = &found.loop};
    for (int i = 0; i < found.loop.operands; i++) {
        long size = th_item_size(found.loop.dtype[i]), step = found.along.step[i];
        long count = i == TH_SOURCE ? length : found.results;
        job.slice[i] = (slice_layout){count, step, count * size, step == size ? -1 : 0};
    }
    long slices = found.loop.count, threads = th_thread_count();
    long work = th_work(slices * length, WORK_PER_ELEMENT);
    long workers = th_max(1, th_min(th_min(slices, threads), work / TH_WORK_PER_THREAD));
    if (method->is_parallel && length >= LONG_SLICE && 2 * slices <= threads)
        workers = 1;
    split_into_tiles(&job, workers);
    return th_parallel_with_scratch(th_loop_tile_count(job.loop, job.tile), workers > 1 ? work : 0,
                                    job.worker_bytes, run_tiles, &job);
}
