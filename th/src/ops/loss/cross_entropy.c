/* The backward pass takes the softmax afresh, while each row is in the cache. That needs no more
 * exponentials than saved log-probabilities would, and none of their memory. */
#include "ops/loss/cross_entropy.h"

#include "core/parallel.h"
#include "ops/loss/kernels/softmax.h"

enum { TILE_ELEMENTS = 4096 };

/* A position is what has one target. A run is `length` positions at equal steps in the input. */
typedef struct {
    const th_class_loss *loss;
    th_dtype dtype;
    const char *input, *weight, *grad;
    const long *target;
    char *dst;
    long ignore_index, classes, positions, inner;
    long length, tile_size, tiles_per_run, tiles, work;
    double total_weight, scale;
} job;

typedef struct {
    th_logit_tile logits;
    long first, offset;            /* of its first position, among the targets and in the input */
    long chosen[TH_MAX_POSITIONS]; /* the offset of each target's element in the input */
    double weights[TH_MAX_POSITIONS];
} tile;

static inline double weight_of(const job *job, long label)
{
    if (label == job->ignore_index || label < 0 || label >= job->classes)
        return 0;
    return job->weight ? th_get_real(job->dtype, job->weight, label) : 1;
}

static th_status sum_weights(job *job)
{
    double total = 0;
    for (long i = 0; i < job->positions; i++) {
        long label = job->target[i];
        if ((label < 0 || label >= job->classes) && label != job->ignore_index)
            return th_fail(TH_EINDEX, "target %ld is out of range for %ld classes", label,
                           job->classes);
        total += weight_of(job, label);
    }
    job->total_weight = total;
    return TH_OK;
}

static th_status plan(job *job, const th_view *dst, const th_class_loss *loss)
{
    job->loss = loss;
    job->dtype = dst->dtype;
    job->dst = th_data_or_null(dst);
    job->input = th_data_or_null(loss->input);
    job->weight = th_data_or_null(loss->weight);
    job->target = (const long *)th_data_or_null(loss->target);
    job->ignore_index = loss->ignore_index;
    job->classes = loss->input->dim[1].size;
    job->positions = th_view_count(loss->target);
    job->inner = job->positions ? job->positions / loss->input->dim[0].size : 1;
    job->length = job->inner > 1 ? job->inner : job->positions;

    /* Long rows go a few at a time, so that even a small batch is shared among threads. */
    job->tile_size = TH_MAX_POSITIONS;
    if (loss->from_logits && job->inner == 1 && job->classes > TH_MAX_SHORT_ROW)
        job->tile_size = th_min(TH_MAX_POSITIONS, th_ceil_div(TILE_ELEMENTS, job->classes));
    job->tiles_per_run = th_ceil_div(job->length, job->tile_size);
    job->tiles = job->positions ? job->positions / job->length * job->tiles_per_run : 0;
    job->work = th_work(th_view_count(loss->from_logits ? loss->input : loss->target), 8);
    return sum_weights(job);
}

TH_INLINE void read_tile(tile *tile, const job *job, long index)
{
    long run = index / job->tiles_per_run, start = index % job->tiles_per_run * job->tile_size;
    long step = job->inner > 1 ? 1 : job->classes;
    long count = th_min(job->tile_size, job->length - start);
    tile->first = run * job->length + start;
    tile->offset = run * job->length * job->classes + start * step;
    const char *data = job->input ? job->input + tile->offset * th_item_size(job->dtype) : NULL;
    tile->logits = (th_logit_tile){job->dtype, data, count, job->classes, job->inner};
    for (long i = 0; i < count; i++) {
        long label = job->target[tile->first + i];
        tile->weights[i] = weight_of(job, label);
        tile->chosen[i] = tile->offset + i * step + (tile->weights[i] ? label * job->inner : 0);
    }
}

static double forward_tiles(const void *context, long begin, long end)
{
    const job own = *(const job *)context, *job = &own; /* which no store can alias */
    double smoothing = job->loss->smoothing, total = 0;
    for (long index = begin; index < end; index++) {
        tile tile;
        th_logit_statistics found;
        read_tile(&tile, job, index);
        bool from_logits = job->loss->from_logits && job->classes;
        if (from_logits)
            TH_WIDEST(th_measure_logits)(&found, &tile.logits, tile.weights, smoothing > 0);
        for (long i = 0; i < tile.logits.count; i++) {
            double loss = 0;
            if (tile.weights[i]) {
                double chosen = th_get_real(job->dtype, job->input, tile.chosen[i]);
                loss = from_logits ? found.maxima[i] - chosen : -chosen;
                if (smoothing > 0)
                    loss = (smoothing < 1 ? (1 - smoothing) * loss : 0) +
                           smoothing * (found.maxima[i] - found.sums[i] / job->classes);
                loss = tile.weights[i] * (from_logits ? loss + found.logs[i] : loss);
            }
            if (job->loss->reduction == TH_LOSS_NONE)
                th_set_real(job->dtype, job->dst, tile.first + i, loss);
            total += loss * job->scale;
        }
    }
    return total;
}

th_status th_class_loss_forward(const th_view *dst, const th_class_loss *loss)
{
    job job;
    TH_TRY(plan(&job, dst, loss));
    job.scale = th_term_scale(loss->reduction, job.positions);
    double total = th_parallel_sum(job.tiles, job.work, forward_tiles, &job);
    if (loss->reduction == TH_LOSS_MEAN)
        total /= job.total_weight * job.scale;
    if (loss->reduction != TH_LOSS_NONE)
        th_set_real(job.dtype, job.dst, 0, total);
    return TH_OK;
}

static void backward_tiles(void *context, long begin, long end)
{
    const job own = *(const job *)context, *job = &own;
    const th_class_loss *loss = job->loss;
    for (long index = begin; index < end; index++) {
        tile tile;
        read_tile(&tile, job, index);
        double scales[TH_MAX_POSITIONS];
        for (long i = 0; i < tile.logits.count; i++) {
            long at = loss->reduction == TH_LOSS_NONE ? tile.first + i : 0;
            double grad = th_get_real(job->dtype, job->grad, at);
            scales[i] = tile.weights[i] ? tile.weights[i] * job->scale * grad : 0;
        }
        if (loss->from_logits)
            TH_WIDEST(th_scaled_softmax)(job->dst + tile.offset * th_item_size(job->dtype),
                                         &tile.logits, scales, loss->smoothing / job->classes);
        for (long i = 0; i < tile.logits.count; i++) {
            /* Rounded as the softmax's scale was, so that a certain prediction gives 0. */
            double share = scales[i] * (1 - loss->smoothing);
            share = job->dtype == TH_Float ? (float)share : share;
            double softmax =
                loss->from_logits ? th_get_real(job->dtype, job->dst, tile.chosen[i]) : 0;
            th_set_real(job->dtype, job->dst, tile.chosen[i], softmax - share);
        }
    }
}

th_status th_class_loss_backward(const th_view *dst, const th_view *grad, const th_class_loss *loss)
{
    job job;
    TH_TRY(plan(&job, dst, loss));
    job.grad = th_data_or_null(grad);
    job.scale = loss->reduction == TH_LOSS_MEAN ? 1 / job.total_weight : 1;
    if (job.dst)
        th_parallel_for(job.tiles, job.work, backward_tiles, &job);
    return TH_OK;
}
