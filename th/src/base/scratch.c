#include "base/scratch.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/threads.h"

enum { CHUNKS_PER_THREAD = 16, MAX_ON_STACK = 4096 };

typedef struct {
    th_scratch_task *task;
    void *context;
    char *memory;
    long bytes, count, chunk;
    _Alignas(TH_CACHE_LINE) atomic_long next;
} job;

static void run_on_stack(void *context, long begin, long end)
{
    job *shared = context;
    _Alignas(TH_CACHE_LINE) char scratch[MAX_ON_STACK];
    shared->task(shared->context, scratch, begin, end);
}

/* Takes one thread's scratch memory, and runs chunks until none is left. */
static void run_on_heap(void *context, long thread, long end)
{
    (void)end;
    job *shared = context;
    char *scratch = shared->memory + thread * shared->bytes;
    long begin;
    while ((begin = atomic_fetch_add(&shared->next, shared->chunk)) < shared->count)
        shared->task(shared->context, scratch, begin, th_min(begin + shared->chunk, shared->count));
}

th_status th_parallel_with_scratch(long count, long work, long bytes, th_scratch_task *task,
                                   void *context)
{
    job shared = {task, context, .bytes = th_round_to_cache_line(bytes), .count = count};
    if (bytes <= MAX_ON_STACK) {
        th_parallel_for(count, work, run_on_stack, &shared);
        return TH_OK;
    }
    long threads = th_max(1, th_min(th_min(count, work / TH_WORK_PER_THREAD), th_thread_count()));
    shared.chunk = th_ceil_div(count, threads * CHUNKS_PER_THREAD);
    char *block;
    TH_TRY(th_alloc_array(&block, threads, shared.bytes + TH_CACHE_LINE));
    /* Vector code can round differently at another alignment. */
    shared.memory = block + -(uintptr_t)block % TH_CACHE_LINE;
    th_parallel_for(threads, work, run_on_heap, &shared);
    th_free(block);
    return TH_OK;
}
