/* A small pool of worker threads. Tasks never fail and never raise. */
#pragma once

#include "base/compiler.h"

enum {
    TH_MAX_THREADS = 1024,
    /* Work is counted in bytes of memory traffic. Less than this is not worth a thread. */
    TH_WORK_PER_THREAD = 64 << 10,
};

/* The caller's. The default is OMP_NUM_THREADS, or else the cores that the process may use. */
TH_ENGINE int th_thread_count(void);
/* For every thread, whatever it chose before. Counts are clamped to 1..TH_MAX_THREADS. */
TH_ENGINE void th_set_thread_count(long count);
/* For the calling thread alone. */
void th_set_local_thread_count(long count);

typedef void th_task(void *context, long begin, long end);

/* Calls `task` on disjoint ranges that cover 0..count, and returns when all are done. The caller
 * works too, and does everything itself if the pool is busy. */
void th_parallel_for(long count, long work, th_task *task, void *context);
