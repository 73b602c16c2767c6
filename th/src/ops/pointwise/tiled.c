/* Kernels take only contiguous or constant rows of one dtype. Any other operand is packed, a tile
 * at a time, into a buffer that stays in the L1 cache. */
#include "ops/pointwise/tiled.h"

#include <stdatomic.h>

#include "core/parallel.h"
#include "ops/copy/kernels/convert.h"
#include "ops/copy/kernels/move.h"
#include "ops/copy/strided_copy.h"

enum {
    BUFFER_BYTES = TH_TILE_BYTES + TH_CACHE_LINE,
    SEGMENT_BYTES = 32768, /* of a long row that needs no buffer */
    GATHERED_BYTES = 2048, /* small, so that gathering and computing stay interleaved */
    TRANSPOSED_ROW_BYTES = 256,
    MAX_FLATTENED_ROW_BYTES = 512,
    MIN_STREAMED_ROW_BYTES = 2048,
    PREFETCH_BYTES = 4096,
    MIN_TILE = 256, /* elements; under this, a tile costs more to set up than to compute */
};

typedef struct {
    th_dtype type; /* what the kernel wants */
    long size;
    enum {
        DIRECT,   /* the kernel uses it in place */
        CONSTANT, /* along each row, so one line stands for the row */
        PACKED,
    } access;
    bool rounded; /* it must be rounded to the call's half-precision dtype */
    bool usable;  /* it is aligned, and of the kernel's type */
    bool nested;  /* its strides along a row are those of the job's `nest` */
} arg;

typedef struct {
    const th_pointwise *call;
    const th_loop *loop;
    const th_loop *nest; /* the short axes that the loop's first stands for, if several */
    arg args[TH_MAX_OPERANDS];
    th_tile tile;
    int shift;
    bool flat; /* the rows are so short that the kernel takes a whole tile as one */
    const th_cache_hints *hints;
    const bool *wanted; /* NULL unless this is a search */
    atomic_bool found;
} job;

typedef struct {
    job *job;
    char (*buffers)[BUFFER_BYTES];
    struct {
        const char *source;
        th_tile tile;
    } packed[TH_MAX_OPERANDS]; /* what each buffer holds */
} worker;

static void round_to_half(th_dtype half, char *floats, long count)
{
    _Alignas(TH_CACHE_LINE) char halves[TH_TILE_BYTES / 2];
    TH_BEST(th_convert)(half, halves, TH_Float, floats, count, NULL);
    TH_BEST(th_convert)(TH_Float, floats, half, halves, count, NULL);
}

/* Copies a tile of an input into its buffer, or of the result out of its buffer. */
static void copy_tile(const job *job, int operand, char *data, char *buffer, th_tile tile)
{
    static const th_cache_hints reading = {.src_ahead = PREFETCH_BYTES};
    const th_loop *loop = job->loop;
    const arg *arg = &job->args[operand];
    int own = operand != 0, other = !own;
    long column = loop->axis[0].step[operand], row = loop->axis[1].step[operand];
    th_loop copy;
    copy.count = tile.columns * tile.rows;
    copy.data[own] = data, copy.dtype[own] = loop->dtype[operand];
    copy.data[other] = buffer, copy.dtype[other] = arg->type;
    bool contiguous_rows = tile.rows == 1 || row == tile.columns * column;
    if (arg->nested) {
        copy.operands = 2;
        copy.rank = job->nest->rank + (tile.rows > 1);
        for (long a = 0, dense = arg->size; a < copy.rank; dense *= copy.axis[a++].size) {
            bool inner = a < job->nest->rank;
            copy.axis[a] = (th_axis){.size = inner ? job->nest->axis[a].size : tile.rows};
            copy.axis[a].step[own] = inner ? job->nest->axis[a].step[operand] : row;
            copy.axis[a].step[other] = dense;
        }
        th_strided_copy(&copy);
    } else if (contiguous_rows && column == th_item_size(copy.dtype[own])) {
        const th_cache_hints *hints = job->hints;
        if (hints && operand > 0)
            hints = hints->src_ahead ? &reading : NULL;
        TH_BEST(th_convert)(copy.dtype[0], copy.data[0], copy.dtype[1], copy.data[1], copy.count,
                            hints);
    } else if (contiguous_rows && column && operand > 0 && copy.dtype[own] == arg->type) {
        TH_BEST(th_pack_strided)(arg->size, buffer, data, column, copy.count);
    } else if (column == 0 && operand > 0 && copy.dtype[own] == arg->type) {
        th_repeat_each(arg->size, buffer, tile.columns * arg->size, data, row, tile.rows);
    } else {
        copy.operands = 2;
        copy.rank = 1 + (tile.rows > 1);
        copy.axis[0] = (th_axis){.size = tile.columns};
        copy.axis[1] = (th_axis){.size = tile.rows};
        copy.axis[0].step[own] = column, copy.axis[0].step[other] = arg->size;
        copy.axis[1].step[own] = row, copy.axis[1].step[other] = arg->size * tile.columns;
        th_strided_copy(&copy);
    }
}

/* Fills one line of the buffer for each of `rows` elements. */
static void splat_rows(const job *job, int operand, char *data, char *buffer, long rows)
{
    const arg *arg = &job->args[operand];
    th_dtype own = job->loop->dtype[operand];
    long step = job->loop->axis[1].step[operand];
    th_element converted[TH_TILE_BYTES / TH_CACHE_LINE];
    if (own != arg->type || arg->rounded) {
        TH_BEST(th_convert_strided)(arg->type, (char *)converted, arg->size, own, data, step, rows);
        data = (char *)converted, step = arg->size;
        if (arg->rounded)
            round_to_half(job->call->dtype, data, rows);
    }
    th_repeat_each(arg->size, buffer, arg->size << job->shift, data, step, rows);
}

/* A broadcast input is often in its buffer already. */
static void pack(worker *self, int operand, char *data, th_tile tile)
{
    const arg *arg = &self->job->args[operand];
    char *buffer = self->buffers[operand];
    th_tile cached = self->packed[operand].tile;
    if (self->packed[operand].source == data && tile.rows <= cached.rows &&
        tile.columns == cached.columns)
        return;
    self->packed[operand].source = data;
    self->packed[operand].tile = tile;
    if (arg->access == CONSTANT) {
        splat_rows(self->job, operand, data, buffer, tile.rows);
        return;
    }
    copy_tile(self->job, operand, data, buffer, tile);
    if (arg->rounded)
        round_to_half(self->job->call->dtype, buffer, tile.columns * tile.rows);
}

static void map_tile(void *context, char *const *data, th_tile tile)
{
    worker *self = context;
    job *job = self->job;
    const th_loop *loop = job->loop;
    if (job->wanted && job->found)
        return;
    if (tile.rows > 1 && !job->flat && tile.columns >> job->shift == 0) {
        /* The partial tile at the edge of a transposed input. */
        char *row[TH_MAX_OPERANDS];
        for (long r = 0; r < tile.rows; r++) {
            for (int i = 0; i < loop->operands; i++)
                row[i] = data[i] + r * loop->axis[1].step[i];
            map_tile(self, row, (th_tile){tile.columns, 1});
        }
        return;
    }

    long count = tile.columns * tile.rows;
    th_map_block block;
    block.rows = job->flat ? 1 : tile.rows;
    block.strided = false;
    block.hints = job->args[0].access == DIRECT ? job->hints : NULL;
    for (int i = 0; i < loop->operands; i++) {
        const arg *arg = &job->args[i];
        long line = arg->size << job->shift, row = loop->axis[1].step[i];
        block.data[i] = arg->access == DIRECT ? data[i] : self->buffers[i];
        block.line_step[i] = arg->access == CONSTANT ? 0 : line;
        if (arg->access == DIRECT) {
            block.row_step[i] = row;
            continue;
        }
        bool repeats = i > 0 && row == 0 && (!job->flat || arg->access == CONSTANT);
        long columns = arg->access == CONSTANT ? 1 << job->shift : tile.columns;
        block.row_step[i] = repeats ? 0 : columns * arg->size;
        if (i > 0)
            pack(self, i, data[i], (th_tile){columns, repeats ? 1 : tile.rows});
    }
    th_map_columns(job->call, &block, job->flat ? count : tile.columns);

    if (job->wanted) {
        if (memchr(self->buffers[0], *job->wanted, count))
            job->found = true;
    } else if (job->args[0].access == PACKED) {
        if (job->args[0].rounded)
            round_to_half(job->call->dtype, self->buffers[0], count);
        copy_tile(job, 0, data[0], self->buffers[0], tile);
    }
}

static void map_tiles(void *context, long begin, long end)
{
    _Alignas(TH_CACHE_LINE) char buffers[((job *)context)->loop->operands][BUFFER_BYTES];
    worker self = {.job = context, .buffers = buffers};
    th_loop_visit(self.job->loop, self.job->tile, begin, end, map_tile, &self);
    if (self.job->hints && self.job->hints->stream)
        th_stream_fence();
}

static void classify_operand(job *job, int operand)
{
    const th_loop *loop = job->loop;
    const th_pointwise *call = job->call;
    arg *arg = &job->args[operand];
    th_dtype own = loop->dtype[operand];
    long column = loop->axis[0].step[operand], row = loop->axis[1].step[operand];
    bool exact = operand > 0 && call->exact_scalars && call->inputs[operand - 1]->rank == 0;
    arg->type = th_operand_type(call, operand);
    arg->size = th_item_size(arg->type);
    arg->rounded = th_kernel_type(call->dtype) != call->dtype && arg->type == TH_Float &&
                   own != call->dtype && !exact;
    arg->usable =
        own == arg->type && !arg->rounded && !((uintptr_t)loop->data[operand] & (arg->size - 1));
    for (int a = 1; job->nest && a < job->nest->rank; a++) {
        const th_axis *axis = &job->nest->axis[a];
        arg->nested |= axis->step[operand] != axis[-1].size * axis[-1].step[operand];
    }
    bool uniform = !arg->nested && (!job->flat || row == loop->axis[0].size * column);
    arg->access = !uniform                             ? PACKED
                  : column == 0 && operand > 0         ? CONSTANT
                  : column == arg->size && arg->usable ? DIRECT
                                                       : PACKED;
}

/* Packing is worth it for rows under a line, and for somewhat longer ones if it is done once. */
static bool should_flatten(const th_loop *loop, int shift, long size, bool streaming)
{
    long columns = loop->axis[0].size;
    bool cheap = true;
    for (int i = 0; i < loop->operands; i++) {
        long row = loop->axis[1].step[i];
        cheap &= row == 0 || row == columns * loop->axis[0].step[i];
    }
    long max_bytes = streaming ? MIN_STREAMED_ROW_BYTES : MAX_FLATTENED_ROW_BYTES;
    return loop->rank > 1 && (columns >> shift == 0 || (cheap && columns * size < max_bytes));
}

/* Where the first two axes make a tiny tile, the leading axes become one, and `nest` keeps them. */
static bool nest_short_axes(th_loop *loop, th_loop *nest, long size)
{
    if (loop->rank < 3 || loop->axis[0].size * loop->axis[1].size >= MIN_TILE)
        return false;
    long columns = 1;
    for (nest->rank = 0; nest->rank + 1 < loop->rank; nest->rank++) {
        if (columns * loop->axis[nest->rank].size > TH_TILE_BYTES / size)
            break;
        columns *= (nest->axis[nest->rank] = loop->axis[nest->rank]).size;
    }
    loop->axis[0].size = columns;
    loop->rank -= nest->rank - 1;
    memmove(&loop->axis[1], &loop->axis[nest->rank], (loop->rank - 1) * sizeof *loop->axis);
    return true;
}

static th_tile choose_tile(const job *job, long size, bool transposed, bool streaming)
{
    const th_loop *loop = job->loop;
    long bytes = SEGMENT_BYTES, columns = loop->axis[0].size;
    for (int i = 0; i < loop->operands; i++)
        if (job->args[i].access == PACKED) {
            bool gathered =
                !transposed && !job->flat && loop->axis[0].step[i] > th_item_size(loop->dtype[i]);
            bytes = th_min(bytes, gathered ? GATHERED_BYTES : TH_TILE_BYTES);
        }
    long capacity = bytes >> __builtin_ctz(size), max_rows = TH_TILE_BYTES / (size << job->shift);
    if (loop->rank <= 1 || (streaming && !job->flat))
        return (th_tile){capacity, 1};
    if (transposed && !job->flat)
        columns = th_min(columns, th_max(th_max(TRANSPOSED_ROW_BYTES / size, 1 << job->shift),
                                         capacity / loop->axis[1].size & -TH_CACHE_LINE));
    columns = th_min(columns, capacity);
    long rows = job->flat ? capacity / columns : th_min(capacity / columns, max_rows);
    return (th_tile){columns, rows > 16 ? rows & -16 : rows};
}

/* SIMD gathers win for small elements that lie close, and for a lone operand of 4 bytes. */
static bool should_map_strided(const job *job)
{
    const th_pointwise *call = job->call;
    int cost = 0;
    for (int i = 0; i < job->loop->operands; i++) {
        long size = job->args[i].size, step = job->loop->axis[0].step[i];
        if (!job->args[i].usable)
            return false;
        if (step != size && step != 0)
            cost += size >= 8 || step > 4 * size || (i == 0 && size == 4) ? 2 : size == 4;
    }
    return cost >= 2 && call->op->traits.has_strided_loop && call->op->traits.inputs <= 2 &&
           !job->wanted;
}

/* Streaming gains nothing in place, where each line has been read already. */
static bool could_stream(const job *job, long work)
{
    bool stream = th_should_stream(work, th_thread_count()) && !job->wanted;
    for (int i = 1; i < job->loop->operands; i++)
        stream &= job->loop->data[i] != job->loop->data[0];
    return stream;
}

bool th_map_loop(th_loop *loop, const th_pointwise *call, const bool *wanted)
{
    job job = {.call = call, .loop = loop, .shift = th_line_shift(call), .wanted = wanted};
    long work = th_loop_work(loop), size = th_item_size(th_kernel_type(call->dtype));
    size = th_max(size, th_item_size(th_operand_type(call, 0)));
    th_loop nest;
    job.nest = nest_short_axes(loop, &nest, size) ? &nest : NULL;
    bool transposed = false;
    for (int i = 1; i < loop->operands && !transposed && !job.nest; i++)
        transposed = th_loop_move_densest_axis(loop, i);
    bool stream = could_stream(&job, work);
    job.flat = job.nest || should_flatten(loop, job.shift, size, stream);
    stream &= job.flat || (!transposed && loop->axis[0].size * size >= MIN_STREAMED_ROW_BYTES);
    for (int i = 0; i < loop->operands; i++)
        classify_operand(&job, i);
    job.tile = choose_tile(&job, size, transposed, stream);

    long ahead = th_exceeds_core_cache(work) && !th_cpu.has_fast_prefetcher ? PREFETCH_BYTES : 0;
    th_cache_hints hints = {stream, stream ? 0 : ahead, ahead};
    job.hints = stream || ahead ? &hints : NULL;
    long cost = th_min(th_max(work, loop->count), LONG_MAX / 16) * call->op->traits.cost;
    if (!transposed && !job.flat && should_map_strided(&job)) {
        job.tile.columns = th_min(loop->axis[0].size, SEGMENT_BYTES / size);
        th_parallel_tiles(loop, job.tile, cost, th_map_strided, &(th_strided_job){loop, call});
    } else {
        th_parallel_for(th_loop_tile_count(loop, job.tile), cost, map_tiles, &job);
    }
    return job.found;
}
