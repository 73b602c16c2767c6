/* Parallel work for which each thread needs memory of its own. */
#pragma once

#include "base/error.h"

typedef void th_scratch_task(void *context, char *scratch, long begin, long end);

/* Like th_parallel_for, but a task has `bytes` of scratch memory. It fails before any task runs. */
th_status th_parallel_with_scratch(long count, long work, long bytes, th_scratch_task *task,
                                   void *context);

static inline long th_round_to_cache_line(long bytes)
{
    return th_ceil_div(bytes, TH_CACHE_LINE) * TH_CACHE_LINE;
}
