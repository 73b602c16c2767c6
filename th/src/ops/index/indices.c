#include "ops/index/indices.h"

#include <stdatomic.h>

#include "base/threads.h"
#include "core/cursor.h"
#include "core/element.h"
#include "ops/copy/kernels/convert.h"

enum { BATCH = 2048 };

static void widen(long *buffer, th_dtype dtype, const char *run, long step, long count)
{
    if (step == th_item_size(dtype))
        TH_BEST(th_convert)(TH_Long, (char *)buffer, dtype, run, count, NULL);
    else
        TH_BEST(th_convert_strided)(TH_Long, (char *)buffer, sizeof(long), dtype, run, step, count);
}

const char *th_load_position_run(long *buffer, th_dtype dtype, const char *run, long step,
                                 long count)
{
    if (dtype == TH_Long && (step == sizeof(long) || count == 1))
        return run;
    widen(buffer, dtype, run, step, count);
    return (const char *)buffer;
}

const char *th_load_positions(long *buffer, const th_loop *entries, long first, long count)
{
    th_cursor cursor;
    th_cursor_start(&cursor, entries, first);
    for (long done = 0; done < count;) {
        th_run run = th_cursor_next(&cursor, count - done);
        const char *start = entries->data[0] + run.offset;
        if (run.count == count)
            return th_load_position_run(buffer, entries->dtype[0], start, run.step, count);
        widen(buffer + done, entries->dtype[0], start, run.step, run.count);
        done += run.count;
    }
    return (const char *)buffer;
}

typedef struct {
    const th_loop *entries;
    th_bounds bounds;
    atomic_bool suspect;
} inspection;

static void inspect_batches(void *context, long begin, long end)
{
    inspection *job = context;
    _Alignas(TH_CACHE_LINE) long buffer[BATCH];
    for (long first = begin * BATCH; first < end * BATCH; first += BATCH) {
        long count = th_min(BATCH, job->entries->count - first);
        const char *positions = th_load_positions(buffer, job->entries, first, count);
        if (!TH_WIDEST(th_positions_fit)(positions, count, &job->bounds))
            atomic_store(&job->suspect, true);
    }
}

static th_status refuse(long position, th_bounds bounds, int shown_dim)
{
    const char *hint = bounds.base ? "; positions count from 1"
                       : position < 0 && !bounds.wrap && bounds.size
                           ? "; positions cannot be negative here"
                           : "";
    if (shown_dim == TH_NO_DIM)
        return th_fail(TH_EINDEX, "%ld is out of range for %ld elements%s", position, bounds.size,
                       hint);
    return th_fail(TH_EINDEX, "%ld is out of range for dimension %d of size %ld%s", position,
                   shown_dim, bounds.size, hint);
}

th_status th_check_positions(const th_loop *entries, th_bounds bounds, int shown_dim)
{
    inspection job = {entries, bounds, false};
    th_parallel_for(th_ceil_div(entries->count, BATCH), th_loop_work(entries), inspect_batches,
                    &job);
    if (!atomic_load(&job.suspect))
        return TH_OK;
    for (long i = 0, buffer; i < entries->count; i++) {
        long position = th_load_bits(sizeof(long), th_load_positions(&buffer, entries, i, 1));
        if (!th_position_fits(position, bounds))
            return refuse(position, bounds, shown_dim);
    }
    return TH_OK; /* another thread has mended it meanwhile */
}
