#include "ops/random.h"

#include "core/overlap.h"
#include "kernels/convert.h"
#include "kernels/random.h"
#include "ops/mersenne.h"
#include "ops/sampling.h"

typedef struct {
    th_source *source;
    th_sampler *sample;
    th_dtype dtype;
    long step;
} filler;

static void fill_run(void *context, char *const *data, th_tile tile)
{
    const filler *fill = context;
    th_batch batch;
    for (long done = 0; done < tile.columns; done += TH_BATCH) {
        long count = th_min(TH_BATCH, tile.columns - done);
        char *dst = data[0] + done * fill->step, *values = (char *)batch.doubles;
        fill->sample(&batch, fill->source, fill->dtype, count);
        if (fill->step == th_item_size(fill->dtype))
            TH_BEST(th_convert)(fill->dtype, dst, batch.dtype, values, count, NULL);
        else
            TH_BEST(th_convert_strided)(fill->dtype, dst, fill->step, batch.dtype, values,
                                        th_item_size(batch.dtype), count);
    }
}

static void run_in_order(th_plan *plan)
{
    const th_loop *loop = &plan->loop;
    th_source *source = plan->details;
    filler fill = {source,
                   source->stream == TH_STREAM_TORCH7 ? th_sample_torch7 : th_sample_pytorch,
                   loop->dtype[0], loop->axis[0].step[0]};
    th_tile row = {loop->axis[0].size, 1};
    th_loop_visit(loop, row, 0, th_loop_tile_count(loop, row), fill_run, &fill);
}

/* Elements left over after the whole blocks are covered by one more, which ends with the tensor. */
static void run_normal_blocks(th_plan *plan)
{
    const th_loop *loop = &plan->loop;
    th_dtype dtype = loop->dtype[0];
    filler fill = {plan->details, th_sample_pytorch_blocks, dtype, th_item_size(dtype)};
    long left_over = loop->count % TH_NORMAL_BLOCK;
    fill_run(&fill, loop->data, (th_tile){loop->count - left_over, 1});
    if (left_over == 0)
        return;

    /* Float and Double tensors are first filled with uniforms, the leftover elements included. */
    uint32_t unused[2 * TH_NORMAL_BLOCK];
    th_draw_many(fill.source->rng, unused, left_over * (th_item_size(dtype) / sizeof *unused));
    char *last = loop->data[0] + (loop->count - TH_NORMAL_BLOCK) * fill.step;
    fill_run(&fill, &last, (th_tile){TH_NORMAL_BLOCK, 1});
}

th_status th_plan_random(th_plan *plan, const th_view *dst, th_source *source)
{
    TH_TRY(th_view_check_reach(dst));
    TH_TRY(th_check_distinct_cells(dst));
    th_plan_init(plan, dst->storage, NULL);
    if (th_view_count(dst) == 0)
        return TH_OK;

    /* PyTorch fills in memory order, Torch7 in index order. */
    bool pytorch = source->stream == TH_STREAM_PYTORCH;
    th_loop_start(&plan->loop, dst);
    if (pytorch)
        th_loop_sort(&plan->loop);
    th_loop_merge(&plan->loop);

    bool in_blocks = pytorch && source->law == TH_NORMAL && plan->loop.count >= TH_NORMAL_BLOCK &&
                     th_view_is_contiguous(dst);
    plan->run = in_blocks ? run_normal_blocks : run_in_order;
    plan->details = source;
    return TH_OK;
}
