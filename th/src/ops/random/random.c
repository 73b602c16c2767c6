#include "ops/random/random.h"

#include "core/overlap.h"
#include "ops/backend.h"
#include "ops/random/kernels/random.h"
#include "ops/random/mt19937.h"
#include "ops/random/sampling.h"

/* Samples are drawn as float, double or int64, and converted. A complex tensor comes as the real
 * view of its parts. */
_Static_assert(TH_NON_INTEGER_COUNT == 7, "the samplers need code for a new dtype");

typedef struct {
    th_random_source *source;
    th_sampler *sample;
    th_dtype dtype;
    long step, row_step;
} filler;

/* The fast path: float32 `rand` needs no rounding or conversion, so it skips the batches. */
static bool is_float_rand(const filler *fill, const char *data)
{
    const th_random_source *source = fill->source;
    return source->stream == TH_STREAM_PYTORCH && source->distribution == TH_UNIFORM &&
           source->a == 0 && source->b == 1 && fill->dtype == TH_Float &&
           fill->step == sizeof(float) && (uintptr_t)data % sizeof(float) == 0;
}

/* So does a mask of bytes, such as dropout's, if it is long enough to repay packing the state. */
static bool is_mask(const filler *fill, long count)
{
    const th_random_source *source = fill->source;
    return source->stream == TH_STREAM_PYTORCH && source->distribution == TH_BERNOULLI &&
           !source->array_a.data && fill->step == 1 && count >= _MERSENNE_STATE_N / 4;
}

static void fill_span(void *context, char *const *data, th_tile tile)
{
    const filler *fill = context;
    if (is_float_rand(fill, data[0])) {
        th_draw_floats((float *)data[0], fill->source->rng, tile.columns, 0, 1);
        return;
    }
    if (is_mask(fill, tile.columns) &&
        th_draw_mask(fill->source->rng, (uint8_t *)data[0], tile.columns, fill->source->a))
        return;
    th_batch batch;
    for (long done = 0; done < tile.columns; done += TH_BATCH) {
        long count = th_min(TH_BATCH, tile.columns - done);
        fill->sample(&batch, fill->source, fill->dtype, count);
        th_copy_1d(fill->dtype, data[0] + done * fill->step, fill->step, batch.dtype, batch.doubles,
                   th_item_size(batch.dtype), count);
    }
}

static filler filler_of(th_random_source *source, th_dtype dtype, long step)
{
    bool torch7 = source->stream == TH_STREAM_TORCH7;
    return (filler){source, torch7 ? th_sample_torch7 : th_sample_pytorch, dtype, step, 0};
}

void th_random_fill(char *data, th_dtype dtype, long count, th_random_source *source)
{
    filler fill = filler_of(source, dtype, th_item_size(dtype));
    fill_span(&fill, &data, (th_tile){count, 1});
}

/* Several short rows share one batch, which is written a column at a time. */
static void fill_short_rows(void *context, char *const *data, th_tile tile)
{
    const filler *fill = context;
    th_batch batch;
    fill->sample(&batch, fill->source, fill->dtype, tile.columns * tile.rows);
    long size = th_item_size(batch.dtype);
    for (long column = 0; column < tile.columns; column++)
        th_copy_1d(fill->dtype, data[0] + column * fill->step, fill->row_step, batch.dtype,
                   (char *)batch.doubles + column * size, tile.columns * size, tile.rows);
}

static void visit_in_order(const th_loop *loop, th_random_source *source, long rows,
                           th_tile_function *function)
{
    filler fill = filler_of(source, loop->dtype[0], loop->axis[0].step[0]);
    fill.row_step = loop->axis[1].step[0];
    th_tile tile = {loop->axis[0].size, rows};
    th_loop_visit(loop, tile, 0, th_loop_tile_count(loop, tile), function, &fill);
}

static void fill_in_order(const th_loop *loop, th_random_source *source)
{
    long columns = loop->axis[0].size;
    if (columns < loop->axis[1].size && columns < TH_BATCH / columns)
        visit_in_order(loop, source, TH_BATCH / columns, fill_short_rows);
    else
        visit_in_order(loop, source, 1, fill_span);
}

/* Elements left over after the full blocks are covered by one more, which ends with the tensor. */
static void fill_normal_blocks(const th_loop *loop, th_random_source *source)
{
    th_dtype dtype = loop->dtype[0];
    filler fill = {source, th_sample_pytorch_blocks, dtype, th_item_size(dtype), 0};
    long left_over = loop->count % TH_NORMAL_BLOCK;
    fill_span(&fill, loop->data, (th_tile){loop->count - left_over, 1});
    if (left_over == 0)
        return;

    /* Float and Double tensors are first filled with uniforms, the leftover elements included. */
    uint32_t unused[2 * TH_NORMAL_BLOCK];
    th_draw_many(fill.source->rng, unused, left_over * (th_item_size(dtype) / sizeof *unused));
    char *last = loop->data[0] + (loop->count - TH_NORMAL_BLOCK) * fill.step;
    fill_span(&fill, &last, (th_tile){TH_NORMAL_BLOCK, 1});
}

/* Both streams multiply and add as separate tensor operations, each rounding to the type. */
static void scale_and_shift(void *context, char *const *data, th_tile tile)
{
    const filler *fill = context;
    th_random_source *source = fill->source;
    double values[TH_BATCH], operands[TH_BATCH], mean = source->a;
    th_round_to(fill->dtype, &mean, 1);
    for (long done = 0; done < tile.columns; done += TH_BATCH) {
        long count = th_min(TH_BATCH, tile.columns - done);
        char *dst = data[0] + done * fill->step;
        th_copy_1d(TH_Double, values, sizeof *values, fill->dtype, dst, fill->step, count);
        if (source->array_b.data) {
            th_next_parameters(operands, &source->array_b, count);
            TH_BEST(th_combine)(TH_COMBINE_MUL, values, operands, 0, count);
            th_round_to(fill->dtype, values, count);
        }
        if (source->array_a.data)
            th_next_parameters(operands, &source->array_a, count);
        TH_BEST(th_combine)(TH_COMBINE_ADD, values, source->array_a.data ? operands : NULL, mean,
                            count);
        th_copy_1d(fill->dtype, dst, fill->step, TH_Double, values, sizeof *values, count);
    }
}

static void run_with(th_plan *plan, void (*fill)(const th_loop *, th_random_source *))
{
    th_random_source *source = plan->details;
    if (source->distribution != TH_NORMAL || !(source->array_a.data || source->array_b.data)) {
        fill(&plan->loop, source);
        return;
    }
    th_random_source standard = {source->rng, source->stream, TH_NORMAL,
                                 .b = source->array_b.data ? 1 : source->b};
    fill(&plan->loop, &standard);
    visit_in_order(&plan->loop, source, 1, scale_and_shift);
}

static void run_in_order(th_plan *plan)
{
    run_with(plan, fill_in_order);
}

static void run_normal_blocks(th_plan *plan)
{
    run_with(plan, fill_normal_blocks);
}

th_status th_random_on_device(const th_view *dst, const th_random_source *source, bool permutes)
{
    th_loop loop;
    th_loop_start(&loop, dst);
    th_loop_sort(&loop);
    th_loop_merge(&loop);
    return th_view_device(dst)->backend->random(th_view_device(dst), &loop, source, permutes);
}

th_status th_plan_random(th_plan *plan, const th_view *dst, th_random_source *source)
{
    TH_TRY(th_view_check_bounds(dst));
    TH_TRY(th_check_no_internal_overlap(dst));
    th_plan_init(plan, dst->storage, NULL);
    if (th_view_count(dst) == 0)
        return TH_OK;
    if (th_view_device(dst))
        return th_random_on_device(dst, source, false);

    bool pytorch = source->stream == TH_STREAM_PYTORCH;
    th_loop_start(&plan->loop, dst);
    if (pytorch)
        th_loop_sort(&plan->loop);
    th_loop_merge(&plan->loop);

    bool in_blocks = pytorch && source->distribution == TH_NORMAL &&
                     plan->loop.count >= TH_NORMAL_BLOCK && th_view_is_contiguous(dst);
    plan->run = in_blocks ? run_normal_blocks : run_in_order;
    plan->details = source;
    return TH_OK;
}

th_status th_check_param_range(th_param_array parameters, long count, const char *name, double low,
                               double high)
{
    double values[TH_BATCH];
    for (long done = 0; done < count; done += TH_BATCH) {
        long taken = th_min(TH_BATCH, count - done);
        th_next_parameters(values, &parameters, taken);
        long outside = TH_BEST(th_first_outside)(values, taken, low, high);
        if (outside < taken)
            return th_fail(TH_EVALUE, "every %s must be from %g to %g, got %.17g", name, low, high,
                           values[outside]);
    }
    return TH_OK;
}

unsigned long th_integer_range(th_dtype dtype, int bits)
{
    int digits = th_dtypes[dtype].digits;
    return digits < bits ? (1UL << digits) + th_is_floating(dtype) : 1UL << bits;
}
