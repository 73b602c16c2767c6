#include "ops/quantize/quantize.h"

#include "base/threads.h"

/* Threads take whole batches, so that they seldom write to one cache line. */
enum { BATCH = 1024 };

typedef struct {
    const th_quantizer *quantizer;
    bool to_integers;
    void *integers, *floats;
    long count;
} job;

static void convert_batches(void *context, long begin, long end)
{
    const job *job = context;
    TH_BEST(th_quantize_range)(job->quantizer, job->to_integers, job->integers, job->floats,
                               begin * BATCH, th_min(end * BATCH, job->count));
}

void th_quantize(const th_view *dst, const th_view *src, const th_quantizer *quantizer)
{
    long count = th_view_count(src);
    if (count == 0)
        return;
    bool to_integers = src->dtype == TH_Float;
    job job = {quantizer, to_integers, th_view_data(to_integers ? dst : src),
               th_view_data(to_integers ? src : dst), count};
    long work = count * (th_item_size(dst->dtype) + th_item_size(src->dtype));
    th_parallel_for(th_ceil_div(count, BATCH), work, convert_batches, &job);
}
