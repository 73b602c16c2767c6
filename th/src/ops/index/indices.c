#include "ops/index/indices.h"

#include <stdatomic.h>

#include "base/threads.h"
#include "core/cursor.h"
#include "core/element.h"
#include "ops/copy/strided_copy.h"

enum { BATCH = 2048 };

const char *th_load_index_span(long *buffer, th_dtype dtype, const char *src, long step, long count)
{
    if (dtype == TH_Long && (step == sizeof(long) || count == 1))
        return src;
    th_copy_1d(TH_Long, buffer, sizeof(long), dtype, src, step, count);
    return (const char *)buffer;
}

const char *th_load_indices(long *buffer, const th_loop *loop, long first, long count)
{
    th_cursor cursor;
    th_cursor_start(&cursor, loop, first);
    for (long done = 0; done < count;) {
        th_strided_span span = th_cursor_next(&cursor, count - done);
        const char *start = loop->data[0] + span.offset;
        if (span.count == count)
            return th_load_index_span(buffer, loop->dtype[0], start, span.step, count);
        th_copy_1d(TH_Long, buffer + done, sizeof(long), loop->dtype[0], start, span.step,
                   span.count);
        done += span.count;
    }
    return (const char *)buffer;
}

typedef struct {
    const th_loop *loop;
    th_bounds bounds;
    atomic_bool out_of_bounds;
} check_job;

static void check_batches(void *context, long begin, long end)
{
    check_job *job = context;
    _Alignas(TH_CACHE_LINE) long buffer[BATCH];
    for (long first = begin * BATCH; first < end * BATCH; first += BATCH) {
        long count = th_min(BATCH, job->loop->count - first);
        const char *indices = th_load_indices(buffer, job->loop, first, count);
        if (!TH_WIDEST(th_indices_in_bounds)(indices, count, &job->bounds))
            atomic_store(&job->out_of_bounds, true);
    }
}

static th_status fail_out_of_bounds(long index, th_bounds bounds, int shown_dim)
{
    const char *hint = bounds.base ? "; indices count from 1"
                       : index < 0 && !bounds.wrap && bounds.size
                           ? "; indices cannot be negative here"
                           : "";
    if (shown_dim == TH_NO_DIM)
        return th_fail(TH_EINDEX, "index %ld is out of bounds for %ld elements%s", index,
                       bounds.size, hint);
    return th_fail(TH_EINDEX, "index %ld is out of bounds for dimension %d with size %ld%s", index,
                   shown_dim, bounds.size, hint);
}

th_status th_check_indices(const th_loop *loop, th_bounds bounds, int shown_dim)
{
    check_job job = {loop, bounds, false};
    th_parallel_for(th_ceil_div(loop->count, BATCH), th_loop_work(loop), check_batches, &job);
    if (!atomic_load(&job.out_of_bounds))
        return TH_OK;
    for (long i = 0, buffer; i < loop->count; i++) {
        long index = th_load_bits(sizeof(long), th_load_indices(&buffer, loop, i, 1));
        if (index < 0 && th_exceeds_int64(loop->dtype[0]))
            return th_fail(TH_EINDEX, "index %lu is out of bounds", (unsigned long)index);
        if (!th_index_in_bounds(index, bounds))
            return fail_out_of_bounds(index, bounds, shown_dim);
    }
    return TH_OK; /* another thread has corrected it meanwhile */
}
