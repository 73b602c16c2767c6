/* Each reduction tile is read three times, mostly from the cache: for its maxima, for the sums of
 * exp(x - max), and to write the result. Softmax saves the exponentials in the output meanwhile. */
#include "ops/reduce/softmax.h"

#include "base/threads.h"
#include "ops/reduce/accumulate.h"
#include "ops/reduce/staging.h"

typedef struct {
    char *dst;
    const char *src;
    th_dtype dtype;
    bool logarithm;
} softmax;

typedef struct {
    const softmax *job;
    const th_reduction_tile *tile;
    const double *maxima;
    const double *scales; /* the logarithms of the sums, or their reciprocals */
    long step;
} output_job;

static void write_batch(const void *context, th_block *batch, long first, char *buffer)
{
    const output_job *output = context;
    const softmax *job = output->job;
    char *dst = job->dst + (batch->data - job->src);
    long pitch = batch->pitch;
    bool direct = output->step == th_item_size(job->dtype);
    if (job->logarithm) {
        th_stage_centered(job->dtype, buffer, job->dtype, batch, output->step,
                          output->maxima + first);
    } else {
        batch->data = dst;
        if (!direct)
            th_stage(job->dtype, buffer, job->dtype, batch, output->step);
    }
    TH_WIDEST(th_apply_broadcast)(job->logarithm ? TH_BROADCAST_SUB : TH_BROADCAST_MUL, job->dtype,
                                  direct ? dst : buffer, direct ? pitch : batch->pitch, batch,
                                  output->scales + first);
    if (!direct)
        th_unstage(job->dtype, dst, pitch, output->step, job->dtype, batch);
}

static void write_chunks(void *context, long begin, long end)
{
    output_job output = *(const output_job *)context;
    const th_tiling *tiling = output.tile->tiling;
    long first = begin * tiling->chunk,
         length = th_min(end * tiling->chunk, tiling->reduced.count) - first;
    const char *src =
        output.tile->data[TH_TILE_INPUT] + first * tiling->reduced.axis[0].step[TH_TILE_INPUT];
    th_block block = th_block_of_span(output.tile, src, length, 0, &output.step);
    th_visit_batches(output.job->dtype, &block, output.step, write_batch, &output);
}

static void normalize(const void *context, const th_reduction_tile *tile)
{
    const softmax *job = context;
    TH_ACC_BUFFER(TH_MAX_ACCS) buffer;
    _Alignas(TH_CACHE_LINE) double maxima[TH_MAX_ACCS + TH_ACC_PADDING];
    th_accumulators acc = {buffer.values, buffer.extras, maxima};
    th_minmax_as_doubles(maxima, tile, th_minmax_pass(job->dtype, false), &acc);

    th_pass pass = {.op = {.kind = TH_ACC_SUM, .dtype = job->dtype},
                    .map = TH_MAP_EXP,
                    .saves = !job->logarithm,
                    .save_offset = (uintptr_t)job->dst - (uintptr_t)job->src};
    th_accumulate_tile(tile, &pass, &acc);
    th_map_kind logarithm = job->dtype == TH_Float ? TH_MAP_FLOAT_LOG : TH_MAP_LOG;
    TH_WIDEST(th_map_in_place)(job->logarithm ? logarithm : TH_MAP_RECIPROCAL, TH_Double,
                               buffer.values, tile->width, 0);

    long length = tile->tiling->reduced.count;
    th_parallel_for(th_ceil_div(length, tile->tiling->chunk),
                    2 * length * tile->width * th_item_size(job->dtype), write_chunks,
                    &(output_job){job, tile, maxima, buffer.values, 0});
}

void th_softmax(const th_view *dst, const th_view *src, int dim, bool logarithm)
{
    if (th_view_count(src) == 0)
        return;
    bool reduced[TH_MAX_RANK];
    for (int d = 0; d < src->rank; d++)
        reduced[d] = d == dim;
    softmax job = {th_view_data(dst), th_view_data(src), src->dtype, logarithm};
    th_tiling tiling;
    th_tiling_start(&tiling, NULL, NULL, src, reduced);
    th_tiling_split(&tiling, false, true);
    th_tiling_run(&tiling, normalize, &job);
}
