#include "ops/reduce/accumulate.h"

#include "core/element.h"
#include "core/parallel.h"
#include "ops/reduce/staging.h"

enum {
    FLATTENED_COLUMNS = 256,
    MIN_FLATTENED_ROWS = 16,
    SERIAL_PREFIX = 1024, /* elements that any and all check before waking threads */
};

typedef struct {
    const th_reduction_tile *tile;
    const th_pass *pass;
    th_accumulators acc;
} tile_job;

th_pass th_minmax_pass(th_dtype dtype, bool is_min)
{
    th_key_map key_map = {.mask = -1, .flip = is_min ? -1 : 0};
    if (th_is_floating(dtype)) {
        /* Subtracting the offset wraps the NaNs below the lowest infinity round to the top. */
        key_map.sign_magnitude = true;
        key_map.offset = (1L << (th_dtypes[dtype].digits - 1)) - 1;
    } else if (th_dtypes[dtype].kind != TH_SIGNED) {
        key_map.flip ^= th_min_key(th_item_size(dtype));
    }
    return (th_pass){.op = {TH_ACC_MAX, dtype, key_map}};
}

th_pass th_abs_minmax_pass(th_dtype dtype, bool is_min)
{
    th_pass pass = th_minmax_pass(dtype, is_min);
    pass.op.key_map.sign_magnitude = false;
    pass.op.key_map.mask = ~th_min_key(th_item_size(dtype));
    return pass;
}

void th_minmax_as_doubles(double *dst, const th_reduction_tile *tile, th_pass pass,
                          const th_accumulators *acc)
{
    th_dtype dtype = pass.op.dtype;
    th_accumulate_tile(tile, &pass, &(th_accumulators){acc->values, acc->extras, NULL});
    TH_WIDEST(th_keys_to_elements)(&pass.op, acc->values, acc->values, tile->width);
    th_copy_1d(TH_Double, dst, sizeof *dst, dtype, acc->values, th_item_size(dtype), tile->width);
}

static long value_size(const th_acc_op *op)
{
    return th_acc_uses_keys(op) ? th_item_size(op->dtype) : 8 * th_accs_per_result(op->dtype);
}

static bool has_extras(const th_acc_op *op)
{
    return op->kind == TH_ACC_ARGMAX || th_acc_is_compensated(op->kind, op->dtype);
}

static th_accumulators offset_by(const th_acc_op *op, const th_accumulators *acc, long first)
{
    return (th_accumulators){(char *)acc->values + first * value_size(op),
                             (long *)acc->extras + first * th_accs_per_result(op->dtype),
                             acc->centers ? acc->centers + first : NULL};
}

static void initialize_complex(const th_acc_op *op, const th_accumulators *acc, long count)
{
    TH_WIDEST(th_fill_accumulators)(8, acc->values, 2 * count, 0);
    TH_WIDEST(th_fill_accumulators)(8, acc->extras, 2 * count, 0);
    for (long i = 0; op->kind == TH_ACC_PRODUCT && i < count; i++)
        ((double *)acc->values)[2 * i] = 1;
}

static void initialize(const th_acc_op *op, const th_accumulators *acc, long count)
{
    if (th_is_complex(op->dtype)) {
        initialize_complex(op, acc, count);
        return;
    }
    th_element initial = {0};
    if (th_acc_uses_keys(op))
        initial.integer = th_min_key(value_size(op));
    else if (op->kind == TH_ACC_PRODUCT)
        initial = op->dtype == TH_Long ? (th_element){.integer = 1} : (th_element){.floating = 1};
    TH_WIDEST(th_fill_accumulators)(value_size(op), acc->values, count, initial.integer);
    if (has_extras(op))
        TH_WIDEST(th_fill_accumulators)(8, acc->extras, count, 0);
}

static void compensate(const th_acc_op *op, const th_accumulators *acc, long count)
{
    if (th_acc_is_compensated(op->kind, op->dtype))
        TH_WIDEST(th_add_finite)(acc->values, acc->extras, count * th_accs_per_result(op->dtype));
}

static void run_kernel(const th_acc_op *op, const th_accumulators *acc, const th_block *block)
{
    if (th_acc_uses_keys(op))
        TH_WIDEST(th_accumulate_keys)(op, acc, block);
    else
        TH_WIDEST(th_accumulate_sums)(op, acc, block);
}

static bool can_short_circuit(const tile_job *job)
{
    const th_acc_op *op = &job->pass->op;
    return op->key_map.short_circuits && job->tile->width == 1 &&
           th_load_bits(value_size(op), job->acc.values) >= op->key_map.stop_key;
}

/* Combines `rows` partial results into each of the job's accumulators. The indices in row n lack an
 * offset of n * index_step. */
static void merge(const tile_job *job, const th_accumulators *partials, long rows, long index_step)
{
    const th_acc_op *op = &job->pass->op;
    long size = value_size(op), width = job->tile->width;
    if (op->kind == TH_ACC_ARGMAX) {
        for (long row = 0, part = 0; row < rows; row++)
            for (long i = 0; i < width; i++, part++) {
                char *best = (char *)job->acc.values + i * size;
                long *index = (long *)job->acc.extras + i;
                long at = ((long *)partials->extras)[part] + row * index_step;
                int64_t key = th_load_bits(size, (char *)partials->values + part * size);
                int64_t theirs = th_lowest_tie(&op->key_map, size, key);
                int64_t ours = th_lowest_tie(&op->key_map, size, th_load_bits(size, best));
                if (theirs > ours || (theirs == ours && at < *index)) {
                    th_store_bits(size, best, key);
                    *index = at;
                }
            }
        return;
    }
    th_acc_op combiner = {op->kind, op->dtype, {.mask = -1}};
    if (!th_acc_uses_keys(op)) {
        combiner.kind = op->kind == TH_ACC_PRODUCT ? TH_ACC_PRODUCT : TH_ACC_SUM;
        combiner.dtype = op->dtype == TH_Long ? TH_Long : th_promote(op->dtype, TH_Double);
        if (!has_extras(op))
            TH_WIDEST(th_fill_accumulators)(8, job->acc.extras, width * size / 8, 0);
    }
    run_kernel(&combiner, &job->acc,
               &(th_block){partials->values, width * size, rows, width, true, 0, 0});
}

typedef struct {
    const tile_job *job;
    long step;
} staging;

static void accumulate_batch(const void *context, th_block *batch, long first_acc, char *buffer)
{
    const staging *staged = context;
    const th_pass *pass = staged->job->pass;
    if (can_short_circuit(staged->job))
        return;
    th_dtype to = pass->op.dtype, from = staged->job->tile->tiling->kept.dtype[TH_TILE_INPUT];
    th_accumulators acc = offset_by(&pass->op, &staged->job->acc, first_acc);
    th_block source = *batch;
    if (pass->map == TH_MAP_EXP)
        th_stage_centered(to, buffer, from, batch, staged->step, acc.centers);
    else
        th_stage(to, buffer, from, batch, staged->step);
    if (pass->map)
        TH_WIDEST(th_map_in_place)(pass->map, to, buffer, batch->rows * batch->columns,
                                   pass->power);
    if (pass->saves)
        th_unstage(from, (char *)((uintptr_t)source.data + pass->save_offset), source.pitch,
                   staged->step, to, batch);
    run_kernel(&pass->op, &acc, batch);
}

static bool reads_directly(const tile_job *job, long step, long columns)
{
    th_dtype dtype = job->tile->tiling->kept.dtype[TH_TILE_INPUT];
    bool adjacent = step == th_item_size(dtype) || columns == 1;
    return adjacent && th_pass_reads(job->pass, dtype);
}

static void accumulate_block(const tile_job *job, const th_block *block, long step)
{
    if (reads_directly(job, step, block->columns))
        run_kernel(&job->pass->op, &job->acc, block);
    else
        th_visit_batches(job->pass->op.dtype, block, step, accumulate_batch, &(staging){job, step});
}

/* Narrow rows without gaps between them are flattened `factor` at a time, to fill the vectors. */
static TH_NOINLINE void accumulate_flattened(const tile_job *job, const th_block *block, long step,
                                             long factor)
{
    TH_ACC_BUFFER(FLATTENED_COLUMNS) buffer;
    double centers[FLATTENED_COLUMNS + TH_ACC_PADDING] = {0};
    long width = block->columns, columns = factor * width;
    for (long i = 0; job->acc.centers && i < columns; i++)
        centers[i] = i < width ? job->acc.centers[i] : centers[i - width];
    tile_job wide = {job->tile, job->pass, {buffer.values, buffer.extras, centers}};
    th_block part = *block;
    part.pitch *= factor, part.index_step *= factor;
    part.rows /= factor, part.columns = columns;
    initialize(&job->pass->op, &wide.acc, columns);
    accumulate_block(&wide, &part, step);
    compensate(&job->pass->op, &wide.acc, columns);
    merge(job, &wide.acc, factor, block->index_step);

    long done = part.rows * factor;
    if (done < block->rows)
        accumulate_block(job,
                         &(th_block){block->data + done * block->pitch, block->pitch,
                                     block->rows - done, width, true,
                                     block->index + done * block->index_step, block->index_step},
                         step);
}

static void accumulate_span(const tile_job *job, const char *src, long length, long index)
{
    const th_tiling *tiling = job->tile->tiling;
    long step, width = job->tile->width;
    th_block block = th_block_of_span(job->tile, src, length, index, &step);
    bool narrow = tiling->across && tiling->kept.axis[0].size < TH_NARROW_TILE_WIDTH;
    if (narrow && block.pitch == width * step) {
        long columns = width * th_accs_per_result(job->pass->op.dtype);
        long factor = FLATTENED_COLUMNS >> (64 - __builtin_clzl((columns - 1) | 1));
        if (length >= MIN_FLATTENED_ROWS * factor) {
            accumulate_flattened(job, &block, step, factor);
            return;
        }
    }
    accumulate_block(job, &block, step);
}

/* Takes each result's elements from `begin` to `end`, in the order of the reduced axes. */
static void accumulate_range(const tile_job *job, long begin, long end)
{
    const th_loop *reduced = &job->tile->tiling->reduced;
    while (begin < end && !can_short_circuit(job)) {
        const char *src = job->tile->data[TH_TILE_INPUT];
        long index = 0, length = end - begin, rest = begin;
        for (int a = 0; a < reduced->rank; a++) {
            const th_axis *axis = &reduced->axis[a];
            long at = rest < axis->size ? rest : rest % axis->size;
            rest = rest < axis->size ? 0 : rest / axis->size;
            src += at * axis->step[TH_TILE_INPUT];
            index += at * axis->step[TH_TILE_INDICES];
            length = a == 0 ? th_min(length, axis->size - at) : length;
        }
        accumulate_span(job, src, length, index);
        begin += length;
    }
}

/* The job's accumulators are those of all the chunks, one after another. */
static void accumulate_chunks(void *context, long begin, long end)
{
    const tile_job *job = context;
    const th_acc_op *op = &job->pass->op;
    const th_tiling *tiling = job->tile->tiling;
    TH_ACC_BUFFER(TH_MAX_ACCS) buffer;
    tile_job local = {job->tile, job->pass, {buffer.values, buffer.extras, job->acc.centers}};
    long width = job->tile->width;
    for (long chunk = begin; chunk < end; chunk++) {
        long first = chunk * tiling->chunk;
        initialize(op, &local.acc, width);
        accumulate_range(&local, first,
                         first + th_min(tiling->chunk, tiling->reduced.count - first));
        compensate(op, &local.acc, width);
        th_accumulators partial = offset_by(
            op, &(th_accumulators){job->acc.values, job->acc.extras, NULL}, chunk * width);
        memcpy(partial.values, buffer.values, width * value_size(op));
        if (op->kind == TH_ACC_ARGMAX)
            memcpy(partial.extras, buffer.extras, width * sizeof(long));
    }
}

/* Whether the chunks are parts of one span too large for the cache, and can be a block's rows. */
static bool chunks_are_rows(const tile_job *job)
{
    const th_tiling *tiling = job->tile->tiling;
    const th_acc_op *op = &job->pass->op;
    long step = tiling->reduced.axis[0].step[TH_TILE_INPUT];
    return job->tile->width == 1 && !tiling->across && tiling->reduced.rank == 1 &&
           reads_directly(job, step, tiling->chunk) &&
           th_exceeds_core_cache(tiling->reduced.count * step) && op->kind != TH_ACC_ARGMAX &&
           !op->key_map.short_circuits && !job->acc.centers;
}

/* As accumulate_chunks, for TH_STREAMS chunks at a time. */
static void accumulate_chunk_streams(void *context, long begin, long end)
{
    const tile_job *job = context;
    const th_acc_op *op = &job->pass->op;
    const th_tiling *tiling = job->tile->tiling;
    TH_ACC_BUFFER(2 * TH_STREAMS) buffer;
    th_accumulators local = {buffer.values, buffer.extras, NULL};
    long pitch = tiling->chunk * th_item_size(op->dtype), size = value_size(op);
    for (long chunk = begin * TH_STREAMS; chunk < end * TH_STREAMS; chunk += TH_STREAMS) {
        if ((chunk + TH_STREAMS) * tiling->chunk > tiling->reduced.count) {
            accumulate_chunks(context, chunk, th_ceil_div(tiling->reduced.count, tiling->chunk));
            return;
        }
        const char *src = job->tile->data[TH_TILE_INPUT] + chunk * pitch;
        initialize(op, &local, TH_STREAMS);
        run_kernel(op, &local, &(th_block){src, pitch, TH_STREAMS, tiling->chunk, false, 0, 0});
        compensate(op, &local, TH_STREAMS);
        memcpy((char *)job->acc.values + chunk * size, buffer.values, TH_STREAMS * size);
    }
}

static TH_NOINLINE void accumulate_in_chunks(const tile_job *job)
{
    const th_tiling *tiling = job->tile->tiling;
    if (job->pass->op.key_map.short_circuits && job->tile->width == 1) {
        accumulate_range(job, 0, th_min(SERIAL_PREFIX, tiling->chunk));
        if (can_short_circuit(job))
            return;
    }
    /* Only argmax keeps its chunks' extras, and the rest may be deep in the stack. */
    _Alignas(TH_CACHE_LINE) double values[TH_MAX_CHUNK_ACCS + TH_ACC_PADDING];
    long indices[job->pass->op.kind == TH_ACC_ARGMAX ? TH_MAX_CHUNK_ACCS : 1];
    void *extras = job->pass->op.kind == TH_ACC_ARGMAX ? (void *)indices : values;
    tile_job chunks = {job->tile, job->pass, {values, extras, job->acc.centers}};
    long count = th_ceil_div(tiling->reduced.count, tiling->chunk);
    long size = th_item_size(tiling->kept.dtype[TH_TILE_INPUT]);
    long work = th_work(tiling->reduced.count * job->tile->width, size);
    if (chunks_are_rows(job))
        th_parallel_for(th_ceil_div(count, TH_STREAMS), work, accumulate_chunk_streams, &chunks);
    else
        th_parallel_for(count, work, accumulate_chunks, &chunks);
    merge(job, &chunks.acc, count, 0);
}

void th_accumulate_tile(const th_reduction_tile *tile, const th_pass *pass,
                        const th_accumulators *acc)
{
    tile_job job = {tile, pass, *acc};
    initialize(&pass->op, acc, tile->width);
    if (tile->tiling->chunk < tile->tiling->reduced.count)
        accumulate_in_chunks(&job);
    else
        accumulate_range(&job, 0, tile->tiling->reduced.count);
    compensate(&pass->op, acc, tile->width);
}
