#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/cpu.h"

enum {
    SPIN_NANOSECONDS = 200 * 1000,
    SPINS_PER_YIELD = 256,
    WORK_PER_CHUNK = 256 << 10,
    MIN_WORK_TO_WAKE = 2 << 20,
};

/* The caller offers a job and may withdraw the offer, so it never waits for a worker that the
 * system has not scheduled. */
typedef enum { IDLE, ASLEEP, OFFERED, WORKING } worker_state;

/* Each thread starts on its own share, which keeps repeated work in that core's cache, and then
 * steals chunks from the others. Worker 0 is the caller. */
typedef struct {
    _Alignas(2 * TH_CACHE_LINE) _Atomic worker_state state;
    atomic_long next;
    long end;
    sem_t wake;
    pthread_t thread;
    cpu_set_t cores; /* that it could run on when it fell asleep */
} worker;

static worker workers[TH_MAX_THREADS];

static struct {
    _Alignas(2 * TH_CACHE_LINE) th_task *task;
    void *context;
    long chunk;
    int threads;
} job;

static struct {
    _Alignas(2 * TH_CACHE_LINE) atomic_flag busy; /* guards the rest, and `job` */
    int started;
    long last_job_time;
} pool = {.busy = ATOMIC_FLAG_INIT};

static atomic_int thread_count; /* 0 until first asked for */

/* A thread's own count holds until the process's is next set. */
static atomic_long generation = 1;
static _Thread_local struct {
    long generation;
    int count;
} local_setting;

static int clamp_count(long count)
{
    return th_max(1, th_min(count, TH_MAX_THREADS));
}

int th_thread_count(void)
{
    if (local_setting.generation == atomic_load_explicit(&generation, memory_order_relaxed))
        return local_setting.count;
    int count = atomic_load_explicit(&thread_count, memory_order_relaxed);
    if (count == 0) {
        const char *setting = getenv("OMP_NUM_THREADS");
        long wanted = setting ? strtol(setting, NULL, 10) : 0;
        atomic_compare_exchange_strong(&thread_count, &count,
                                       clamp_count(wanted > 0 ? wanted : th_core_count()));
        count = atomic_load(&thread_count);
    }
    return count;
}

void th_set_thread_count(long count)
{
    atomic_store(&thread_count, clamp_count(count));
    generation++;
}

void th_set_local_thread_count(long count)
{
    local_setting.generation = generation;
    local_setting.count = clamp_count(count);
}

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* Returns the state that followed `state`, or `state` itself after a short while. */
static worker_state spin_while(worker *worker, worker_state state)
{
    for (int spin = 0; spin < SPINS_PER_YIELD; spin++) {
        worker_state seen = atomic_load_explicit(&worker->state, memory_order_acquire);
        if (seen != state)
            return seen;
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("isb");
#endif
    }
    sched_yield();
    return state;
}

static bool change_state(worker *worker, worker_state from, worker_state to)
{
    return atomic_compare_exchange_strong(&worker->state, &from, to);
}

static void work_from(int own)
{
    for (int turn = 0; turn < job.threads; turn++) {
        worker *share = &workers[(own + turn) % job.threads];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            long begin = atomic_fetch_add_explicit(&share->next, job.chunk, memory_order_relaxed);
            if (begin < share->end)
                job.task(job.context, begin, th_min(begin + job.chunk, share->end));
        }
    }
}

static void sleep_until_offered(worker *own)
{
    if (sched_getaffinity(0, sizeof own->cores, &own->cores) != 0)
        CPU_ZERO(&own->cores);
    if (!change_state(own, IDLE, ASLEEP))
        return;
    while (sem_wait(&own->wake) != 0)
        continue;
    sched_setaffinity(0, sizeof own->cores, &own->cores);
}

/* Left to itself, the system often wakes a thread on its waker's core, where it cannot help. */
static void wake_elsewhere(worker *sleeper)
{
    cpu_set_t others = sleeper->cores;
    CPU_CLR(th_max(sched_getcpu(), 0), &others);
    pthread_setaffinity_np(sleeper->thread, sizeof others, &others); /* refused if there are none */
    sem_post(&sleeper->wake);
}

static void *worker_main(void *argument)
{
    worker *own = argument;
    for (long idle_since = now();;) {
        if (spin_while(own, IDLE) == OFFERED) {
            if (change_state(own, OFFERED, WORKING)) {
                work_from(own - workers);
                atomic_store_explicit(&own->state, IDLE, memory_order_release);
            }
            idle_since = now();
        } else if (now() - idle_since > SPIN_NANOSECONDS) {
            sleep_until_offered(own);
            idle_since = now();
        }
    }
    return NULL;
}

/* Returns how many threads there are, which is fewer than wanted if the system refuses more. */
static int start_workers(int threads)
{
    if (pool.started + 1 >= threads)
        return threads;

    /* Signals belong to the program's own threads. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    while (pool.started + 1 < threads) {
        worker *worker = &workers[pool.started + 1];
        atomic_store(&worker->state, IDLE);
        sem_init(&worker->wake, 0, 0);
        if (pthread_create(&worker->thread, NULL, worker_main, worker) != 0)
            break;
        pthread_setname_np(worker->thread, "pyth-worker");
        pthread_detach(worker->thread);
        pool.started++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return pool.started + 1;
}

/* Waking a thread costs more than a small job, unless more such jobs are coming. */
static bool workers_would_help(long work)
{
    return work >= MIN_WORK_TO_WAKE || now() - pool.last_job_time < SPIN_NANOSECONDS;
}

static void distribute(long count, long work, int threads, th_task *task, void *context)
{
    long share = th_ceil_div(count, threads);
    job.task = task;
    job.context = context;
    job.chunk = th_ceil_div(share, th_max(1, work / threads / WORK_PER_CHUNK));
    job.threads = threads;
    for (int i = 0; i < threads; i++) {
        atomic_store_explicit(&workers[i].next, i * share, memory_order_relaxed);
        workers[i].end = th_min((i + 1) * share, count);
    }

    for (int i = 1; i < threads; i++)
        if (atomic_exchange(&workers[i].state, OFFERED) == ASLEEP)
            wake_elsewhere(&workers[i]);
    work_from(0);
    for (int i = 1; i < threads; i++)
        if (!change_state(&workers[i], OFFERED, IDLE))
            while (spin_while(&workers[i], WORKING) == WORKING)
                continue;
}

void th_parallel_for(long count, long work, th_task *task, void *context)
{
    long useful = th_min(count, work / TH_WORK_PER_THREAD);
    int threads = useful < 2 ? 1 : th_min(useful, th_thread_count());
    if (threads < 2 || atomic_flag_test_and_set_explicit(&pool.busy, memory_order_acquire)) {
        task(context, 0, count);
        return;
    }
    if (workers_would_help(work))
        distribute(count, work, start_workers(threads), task, context);
    else
        task(context, 0, count);
    pool.last_job_time = now();
    atomic_flag_clear_explicit(&pool.busy, memory_order_release);
}

/* A forked child has none of its parent's threads. */
static void forget_workers(void)
{
    pool.started = 0;
    atomic_flag_clear(&pool.busy);
}

__attribute__((constructor)) static void register_fork_handlers(void)
{
    pthread_atfork(NULL, NULL, forget_workers);
}
