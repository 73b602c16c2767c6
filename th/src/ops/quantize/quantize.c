#include "ops/quantize/quantize.h"

#include "base/threads.h"

/* Threads take whole batches, so that they seldom write to one cache line. */
enum { BATCH = 1024 };

typedef struct {
    const th_quantizer *quantizer;
    bool quantizing;
    void *integers, *floats;
    long count;
} job;

static void convert_batches(void *context, long begin, long end)
{
    const job *job = context;
    TH_BEST(th_quantize_range)(job->quantizer, job->quantizing, job->integers, job->floats,
                               begin * BATCH, th_min(end * BATCH, job->count));
}

void th_quantize(const th_view *dst, const th_view *src, const th_quantizer *quantizer)
{
    long count = th_view_count(src);
    if (count == 0)
        return;
    bool quantizing = src->dtype == TH_Float;
    job job = {quantizer, quantizing, th_view_data(quantizing ? dst : src),
               th_view_data(quantizing ? src : dst), count};
    long work = count * (th_item_size(dst->dtype) + th_item_size(src->dtype));
    th_parallel_for(th_ceil_div(count, BATCH), work, convert_batches, &job);
}
