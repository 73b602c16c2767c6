#include "ops/loss/pointwise.h"

#include <stdatomic.h>

#include "core/parallel.h"

typedef struct {
    th_loss_span whole;
    char *dst;
    double scale;
    atomic_bool *out_of_range;
} job;

static th_loss_span whole_span(const th_pointwise_loss *loss)
{
    return (th_loss_span){.kind = loss->kind,
                          .dtype = loss->input->dtype,
                          .input = th_data_or_null(loss->input),
                          .target = th_data_or_null(loss->target),
                          .positive = th_data_or_null(loss->positive),
                          .threshold = loss->threshold,
                          .count = th_view_count(loss->input)};
}

static long span_count(const th_loss_span *whole)
{
    return th_ceil_div(whole->count, TH_MAX_LOSS_SPAN);
}

static long work_of(const th_loss_span *whole)
{
    bool has_logs = whole->kind == TH_BINARY_ENTROPY || whole->kind == TH_BINARY_ENTROPY_OF_LOGITS;
    return th_work(whole->count, th_item_size(whole->dtype) * (has_logs ? 6 : 1));
}

/* Describes one span, and returns where its results go, if anywhere. */
static char *read_span(th_loss_span *span, const job *job, long index)
{
    *span = job->whole;
    long first = index * TH_MAX_LOSS_SPAN, offset = first * th_item_size(span->dtype);
    span->input += offset, span->target += offset, span->positive += offset;
    span->count = th_min(TH_MAX_LOSS_SPAN, span->count - first);
    return job->dst ? job->dst + offset : NULL;
}

static double forward_spans(const void *context, long begin, long end)
{
    const job *job = context;
    double total = 0;
    for (long index = begin; index < end; index++) {
        th_loss_span span;
        char *dst = read_span(&span, job, index);
        total += TH_WIDEST(th_span_losses)(dst, &span, job->scale);
        if (span.kind == TH_BINARY_ENTROPY && !TH_WIDEST(th_span_has_probabilities)(&span))
            atomic_store(job->out_of_range, true);
    }
    return total;
}

static th_status check_probabilities(const th_loss_span *whole, const char *data, const char *name)
{
    for (long i = 0; i < whole->count; i++) {
        double value = th_get_real(whole->dtype, data, i);
        if (!(value >= 0 && value <= 1))
            return th_fail(TH_EVALUE, "%s must lie between 0 and 1, got %.*g", name,
                           whole->dtype == TH_Float ? 9 : 17, value);
    }
    return TH_OK;
}

th_status th_pointwise_loss_forward(const th_view *dst, const th_pointwise_loss *loss,
                                    th_loss_reduction reduction)
{
    atomic_bool out_of_range = false;
    th_loss_span whole = whole_span(loss);
    job job = {whole, reduction == TH_LOSS_NONE ? th_data_or_null(dst) : NULL,
               th_term_scale(reduction, whole.count), &out_of_range};
    double total = th_parallel_sum(span_count(&whole), work_of(&whole), forward_spans, &job);
    if (out_of_range) {
        TH_TRY(check_probabilities(&whole, whole.input, "input"));
        TH_TRY(check_probabilities(&whole, whole.target, "target"));
    }
    if (reduction == TH_LOSS_MEAN)
        total /= whole.count * job.scale;
    if (reduction != TH_LOSS_NONE)
        th_set_real(dst->dtype, th_view_data(dst), 0, total);
    return TH_OK;
}

static void slope_spans(void *context, long begin, long end)
{
    const job *job = context;
    for (long index = begin; index < end; index++) {
        th_loss_span span;
        char *dst = read_span(&span, job, index);
        TH_WIDEST(th_span_slopes)(dst, &span, job->scale);
    }
}

void th_pointwise_loss_slopes(const th_view *dst, const th_pointwise_loss *loss, double scale)
{
    job job = {whole_span(loss), th_data_or_null(dst), scale, NULL};
    if (job.dst)
        th_parallel_for(span_count(&job.whole), work_of(&job.whole), slope_spans, &job);
}
