/* A step is cut into tiles of sequences and hidden units. A tile's products and gates run together,
 * so the threads meet once a step, and each keeps its own part of the weight in its cache. */
#include "ops/recurrent/recurrence.h"

#include "base/threads.h"
#include "ops/copy/copy.h"
#include "ops/recurrent/kernels/gates.h"
#include "simd/dot_products.h"
#include "simd/microkernel.h"

enum {
    TILE_SEQUENCES = 2 * TH_GEMM_ROWS,
    DEPTH = 128, /* of one product, whose panel then fits the first-level cache */
};

typedef struct {
    long row, size;
} step;

typedef struct job job;
struct job {
    const th_recurrence *layer;
    void (*run_tile)(const job *, th_step_tile);
    th_dtype dtype;
    long item, gates;
    long tile_units, unit_tiles, sequence_tiles, shares;
    th_storage *panels; /* the weight as [unit tile][gate][width][tile_units], or NULL */
    step current, last; /* in the order in which they run */
    bool descending;
};

/* Packs `count` tiles of `units` each, from tile `first` on. Going forward, a unit is a row of the
 * weight, and going backward a column. */
static th_status pack_tiles(const job *job, bool backward, long first, long count, long units)
{
    const long width = job->layer->width, panel = width * job->tile_units;
    const long unit_stride = backward ? 1 : width, depth_stride = backward ? width : 1;
    const long sizes[] = {count, job->gates, width, units};
    const long to[] = {job->gates * panel, panel, job->tile_units, 1};
    const long from[] = {job->tile_units * unit_stride, width * width, depth_stride, unit_stride};
    th_view dst, src;
    th_view_init(&dst, job->dtype, job->panels);
    th_view_copy(&src, job->layer->weight);
    dst.rank = src.rank = 4;
    dst.offset += first * to[0];
    src.offset += first * from[0];
    for (int d = 0; d < 4; d++) {
        dst.dim[d] = (th_dim){sizes[d], to[d]};
        src.dim[d] = (th_dim){sizes[d], from[d]};
    }
    return count && units ? th_copy(&dst, &src, false) : TH_OK;
}

static th_status pack_weight(job *job, bool backward)
{
    const long width = job->layer->width, whole = width / job->tile_units;
    TH_TRY(th_storage_new(&job->panels, job->dtype,
                          job->unit_tiles * job->gates * width * job->tile_units));
    TH_TRY(pack_tiles(job, backward, 0, whole, job->tile_units));
    return pack_tiles(job, backward, whole, 1, width % job->tile_units);
}

static bool repays_packing(const th_recurrence *layer, bool backward)
{
    if (backward)
        return layer->steps > 1 && layer->rows >= 32;
    if (layer->batch >= 4)
        return layer->rows >= 96;
    /* Otherwise so few rows give a panel too few sums to hide their latency. */
    bool is_one_row = layer->batch == 1 && layer->weight->dtype == TH_Float;
    return th_cpu.isa >= (is_one_row ? TH_ISA_AVX2 : TH_ISA_AVX512) && layer->steps >= 32;
}

static const char *panel_of(const job *job, const th_step_tile *tile, long gate)
{
    long first_row = tile->first_unit * job->gates + gate * job->tile_units;
    return job->panels->data + first_row * job->layer->width * job->item;
}

static void multiply(const job *job, th_gemm gemm)
{
    for (long left = gemm.k; left > 0; left -= DEPTH) {
        gemm.k = th_min(left, DEPTH);
        TH_WIDEST(th_gemm_block)(job->dtype, &gemm);
        gemm.a = (const char *)gemm.a + gemm.k * job->item;
        gemm.b = (const char *)gemm.b + gemm.k * gemm.b_row * job->item;
        gemm.accumulate = true;
    }
}

static void multiply_gate(const job *job, const th_step_tile *tile, long gate)
{
    const th_recurrence *layer = job->layer;
    const long width = layer->width, item = job->item, unit = tile->first_unit;
    const long m = tile->end_sequence - tile->first_sequence, n = tile->end_unit - unit;
    const long history = (tile->history_row + tile->first_sequence) * width;
    const bool is_separate = layer->kind == TH_GRU && gate == 2;
    const long stride = is_separate ? width : job->gates * width;
    const long in_gates = (tile->row + tile->first_sequence) * stride + gate * width;
    char *result = (is_separate ? layer->extra + history * item : layer->gates + in_gates * item);
    const char *previous = layer->previous + history * item;
    result += unit * item;
    if (job->panels) {
        multiply(job, (th_gemm){m, n, width, .a = previous, .a_row = width, .a_column = 1,
                                .b = panel_of(job, tile, gate), .b_row = job->tile_units,
                                .c = result, .c_row = stride, .accumulate = !is_separate});
        return;
    }
    const char *weight = th_view_data(layer->weight) + (gate * width + unit) * width * item;
    TH_WIDEST(th_dot_products)(&(th_dot_products_args){
        job->dtype, m, n, width, result, previous, weight, is_separate ? NULL : result,
        .result_stride = stride, .input_stride = width, .weight_stride = width,
        .addend_stride = stride});
}

/* Points the tile at a step, and says whether that has any of its sequences. */
static bool clip_to_step(const job *job, th_step_tile *tile, step step)
{
    tile->row = step.row;
    tile->history_row = job->layer->keeps_history ? step.row : 0;
    tile->end_sequence = th_min(tile->first_sequence + TILE_SEQUENCES, step.size);
    return tile->first_sequence < tile->end_sequence;
}

static void forward_tile(const job *job, th_step_tile tile)
{
    clip_to_step(job, &tile, job->current);
    for (long i = 0; i < job->gates; i++)
        multiply_gate(job, &tile, job->descending ? job->gates - 1 - i : i);
    TH_WIDEST(th_gates_forward)(job->layer, &tile);
}

/* The last step's product is left until now, since it reads the gates of every tile. */
static void backward_tile(const job *job, th_step_tile tile)
{
    const th_recurrence *layer = job->layer;
    const long width = layer->width, item = job->item, depth = job->gates * width;
    if (clip_to_step(job, &tile, job->last)) {
        const char *columns = th_view_data(layer->weight) + tile.first_unit * item;
        multiply(job,
                 (th_gemm){
                     .m = tile.end_sequence - tile.first_sequence,
                     .n = tile.end_unit - tile.first_unit,
                     .k = depth,
                     .a = layer->grad_hidden_term + (tile.row + tile.first_sequence) * depth * item,
                     .a_row = depth,
                     .a_column = 1,
                     .b = job->panels ? panel_of(job, &tile, 0) : columns,
                     .b_row = job->panels ? job->tile_units : width,
                     .c = layer->hidden + (tile.first_sequence * width + tile.first_unit) * item,
                     .c_row = width,
                     .accumulate = true,
                 });
    }
    if (clip_to_step(job, &tile, job->current))
        TH_WIDEST(th_gates_backward)(layer, &tile);
}

/* Every other step descends, and so begins with the weights that are still in the cache. */
static void run_shares(void *context, long begin, long end)
{
    const job *job = context;
    const long tiles = job->unit_tiles * job->sequence_tiles;
    const long first = tiles * begin / job->shares, last = tiles * end / job->shares - 1;
    for (long i = first; i <= last; i++) {
        long index = job->descending ? first + last - i : i;
        long unit = index / job->sequence_tiles * job->tile_units;
        job->run_tile(job, (th_step_tile){
                               .first_sequence = index % job->sequence_tiles * TILE_SEQUENCES,
                               .first_unit = unit,
                               .end_unit = th_min(unit + job->tile_units, job->layer->width),
                           });
    }
}

static void run_step(job *job, step next, bool backward)
{
    const th_recurrence *layer = job->layer;
    job->last = job->current;
    job->current = next;
    job->descending = !job->descending;
    const long row_bytes = layer->width * job->item;
    const long sequences = backward ? th_max(next.size, job->last.size) : next.size;
    if (!backward)
        memcpy(layer->previous + (layer->keeps_history ? next.row : 0) * row_bytes, layer->hidden,
               next.size * row_bytes);
    job->sequence_tiles = th_ceil_div(sequences, TILE_SEQUENCES);
    job->shares = th_min(job->unit_tiles * job->sequence_tiles, th_thread_count());
    /* The weight comes from a cache, and each read of it serves several sequences. */
    const long work = job->gates * layer->width * row_bytes * (sequences + 1) / 8;
    th_parallel_for(job->shares, work, run_shares, job);
}

static void run_steps(job *job, bool backward)
{
    const th_recurrence *layer = job->layer;
    const bool from_last = layer->reverse != backward;
    for (long i = 0, done = 0; i < layer->steps; i++) {
        long size = layer->batch_sizes[from_last ? layer->steps - 1 - i : i];
        run_step(job, (step){from_last ? layer->rows - done - size : done, size}, backward);
        done += size;
    }
    if (backward)
        run_step(job, (step){0, 0}, true);
}

static th_status run(const th_recurrence *layer, bool backward)
{
    job job = {
        .layer = layer,
        .run_tile = backward ? backward_tile : forward_tile,
        .dtype = layer->weight->dtype,
        .item = th_item_size(layer->weight->dtype),
        .gates = th_gate_count(layer->kind),
    };
    job.tile_units = TH_GEMM_PANEL_BYTES / job.item;
    job.unit_tiles = th_ceil_div(layer->width, job.tile_units);
    th_status status = repays_packing(layer, backward) ? pack_weight(&job, backward) : TH_OK;
    if (status == TH_OK)
        run_steps(&job, backward);
    th_storage_release(job.panels);
    return status;
}

th_status th_recurrence_forward(const th_recurrence *layer)
{
    return run(layer, false);
}

th_status th_recurrence_backward(const th_recurrence *layer)
{
    return run(layer, true);
}
