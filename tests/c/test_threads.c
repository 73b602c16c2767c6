/* What threads may share, and the pool that copies use. */
#include <sched.h>
#include <unistd.h>

#include "engine.h"
#include "harness/layouts.h"

enum { THREADS = 8, ROUNDS = 2000, PLENTY_OF_WORK = 64 << 20 };

#define CHECK_ATOMICS(Suffix, type, large)                                                         \
    do {                                                                                           \
        type location = 0;                                                                         \
        THAtomicSet##Suffix(&location, large);                                                     \
        CHECK_EQUAL(THAtomicAdd##Suffix(&location, -5), large);                                    \
        CHECK_EQUAL(THAtomicCompareAndSwap##Suffix(&location, large, 1), 0);                       \
        CHECK_EQUAL(THAtomicGet##Suffix(&location), large - 5);                                    \
        CHECK_EQUAL(THAtomicCompareAndSwap##Suffix(&location, large - 5, -large), 1);              \
        CHECK_EQUAL(location, -large);                                                             \
    } while (0)

TEST(add_gives_the_old_value_and_swap_says_whether_it_stored)
{
    CHECK_ATOMICS(, int, INT_MAX);
    CHECK_ATOMICS(Long, long, LONG_MAX);
    CHECK_ATOMICS(Ptrdiff, ptrdiff_t, PTRDIFF_MAX);
}

static struct {
    int references, zeros_seen, freed;
    long added;
    ptrdiff_t swapped;
} tally;

static void *count_up(void *context)
{
    for (int i = 0; i < ROUNDS; i++) {
        THAtomicIncrementRef(&tally.references);
        THAtomicAddLong(&tally.added, 1);
        for (ptrdiff_t old = 0; !THAtomicCompareAndSwapPtrdiff(&tally.swapped, old, old + 1);)
            old = THAtomicGetPtrdiff(&tally.swapped);
    }
    return context;
}

static void *count_down(void *context)
{
    for (int i = 0; i < ROUNDS; i++)
        THAtomicAdd(&tally.zeros_seen, THAtomicDecrementRef(&tally.references));
    return context;
}

TEST(atomic_counters_lose_no_update)
{
    run_on_threads(THREADS, count_up, NULL);
    CHECK(tally.added == THREADS * ROUNDS && tally.swapped == THREADS * ROUNDS);
    run_on_threads(THREADS, count_down, NULL);
    CHECK(tally.references == 0 && tally.zeros_seen == 1);
}

static void free_and_count(void *context, void *block)
{
    THAtomicAdd(context, 1);
    free(block);
}

static void *use_and_release(void *tensors)
{
    for (int i = 0; i < ROUNDS; i++) {
        THIntTensor *shared = ((THIntTensor **)tensors)[i];
        THIntTensor *view = THIntTensor_newWithTensor(shared);
        THIntTensor_retain(shared);
        THIntTensor_free(shared);
        THIntTensor_free(shared);
        CHECK_EQUAL(THIntTensor_get1d(view, 0), i);
        THIntTensor_free(view);
    }
    return NULL;
}

TEST(exactly_one_thread_frees_a_shared_tensor)
{
    THAllocator counting = {.free = free_and_count};
    THIntTensor *tensors[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        THIntStorage *storage =
            THIntStorage_newWithDataAndAllocator(malloc(sizeof(int)), 1, &counting, &tally.freed);
        storage->data[0] = i;
        tensors[i] = THIntTensor_newWithStorage1d(storage, 0, 1, 1);
        tensors[i]->refcount = THREADS;
        THIntStorage_free(storage);
    }
    run_on_threads(THREADS, use_and_release, tensors);
    CHECK_EQUAL(tally.freed, ROUNDS);
}

static void *pin_and_unpin(void *storage)
{
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(th_pin(storage) == TH_OK && (th_storage_flags(storage) & TH_STORAGE_PINNED));
        th_unpin(storage);
    }
    return NULL;
}

TEST(pins_come_and_go_on_any_thread)
{
    THFloatStorage *storage = counting_vector(1)->storage;
    run_on_threads(THREADS, pin_and_unpin, storage);
    CHECK(storage->flag == 7 && storage->refcount == 1);
}

static void read_number(const char *message, void *number)
{
    *(long *)number = atol(message);
}

static void *raise_own_errors(void *context)
{
    long heard;
    THSetErrorHandler(read_number, &heard);
    for (int i = 0; i < ROUNDS; i++) {
        long said = THAtomicAddLong(&tally.added, 1);
        THSetDefaultErrorHandler(read_number, NULL);
        THError("%ld", said);
        CHECK_EQUAL(heard, said);
    }
    return context;
}

TEST(each_thread_hears_only_its_own_errors)
{
    run_on_threads(THREADS, raise_own_errors, NULL);
}

static void expect_thread_count(void *expected)
{
    THInferNumThreads();
    setenv("OMP_NUM_THREADS", "99", true);
    CHECK_EQUAL(THGetNumThreads(), *(int *)expected);
}

TEST(thread_count_defaults_to_the_environment_and_then_the_affinity)
{
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    CHECK(sched_setaffinity(0, sizeof one_core, &one_core) == 0);
    CHECK_EQUAL(THGetNumCores(), 1);

    const char *settings[] = {"3", "5,2", "", "0", "-2", "many"};
    int counts[] = {3, 5, 1, 1, 1, 1};
    for (long i = 0; i < COUNT(counts); i++) {
        setenv("OMP_NUM_THREADS", settings[i], true);
        CHECK_EQUAL(status_of_child(expect_thread_count, &counts[i]), 0);
    }
}

TEST(thread_count_is_as_set_but_at_least_one)
{
    THSetNumThreads(5);
    THInferNumThreads();
    CHECK_EQUAL(THGetNumThreads(), 5);
    THSetNumThreads(-1);
    CHECK_EQUAL(THGetNumThreads(), 1);
}

static void *choose_one_thread(void *inherited)
{
    CHECK_EQUAL(THGetNumThreads(), *(int *)inherited);
    THSetNumThreads(1);
    CHECK_EQUAL(THGetNumThreads(), 1);
    return NULL;
}

TEST(thread_count_belongs_to_its_thread_until_the_process_sets_one)
{
    th_set_thread_count(6);
    THSetNumThreads(5);
    run_on_threads(2, choose_one_thread, &(int){6});
    CHECK_EQUAL(THGetNumThreads(), 5);
    th_set_thread_count(6);
    CHECK_EQUAL(THGetNumThreads(), 6);
}

static void visit(void *visits, long begin, long end)
{
    for (long i = begin; i < end; i++)
        ((char *)visits)[i]++;
}

TEST(pool_visits_each_index_once_whether_its_workers_spin_or_sleep)
{
    for (long count = 0; count < 300; count++) {
        char visits[301] = {0};
        THSetNumThreads(1 + count % 7);
        if (count % 10 == 0)
            usleep(2000);
        th_parallel_for(count, PLENTY_OF_WORK, visit, visits);
        for (long i = 0; i < COUNT(visits); i++)
            CHECK_EQUAL(visits[i], i < count);
    }
}

/* Ends only if THREADS threads are inside it at once. */
static void meet(void *arrivals, long begin, long end)
{
    CHECK_EQUAL(end - begin, 1);
    THAtomicAdd(arrivals, 1);
    for (time_t start = time(NULL); THAtomicGet(arrivals) < THREADS; usleep(100))
        CHECK(time(NULL) - start < 30);
}

static void gather_the_pool(void)
{
    THSetNumThreads(THREADS);
    th_parallel_for(THREADS, PLENTY_OF_WORK, meet, &(int){0});
}

TEST(pool_runs_its_tasks_at_the_same_time)
{
    gather_the_pool();
}

static void visit_a_row_each(void *rows, long begin, long end)
{
    for (long row = begin; row < end; row++)
        th_parallel_for(8, PLENTY_OF_WORK, visit, (char *)rows + 8 * row);
}

TEST(task_may_start_more_parallel_work)
{
    char visits[8 * 8] = {0};
    THSetNumThreads(THREADS);
    th_parallel_for(8, PLENTY_OF_WORK, visit_a_row_each, visits);
    for (long i = 0; i < COUNT(visits); i++)
        CHECK_EQUAL(visits[i], 1);
}

/* Each is large enough to be shared out. */
static void *copy_in_every_way(void *context)
{
    check_copy(vector(FLOAT, 200003, 1), vector(DOUBLE, 200003, 1));
    check_copy(vector(LONG, 200003, 2), vector(INT, 200003, 3));
    check_copy(matrix(DOUBLE, 401, 403), transposed(DOUBLE, 401, 403));
    check_copy(matrix(FLOAT, 3, 150001), transposed(BYTE, 3, 150001));
    check_overlapping_copy(matrix(LONG, 401, 401), transposed(LONG, 401, 401));
    return context;
}

TEST(threaded_copies_match_a_naive_loop_with_and_without_streaming)
{
    THSetNumThreads(3);
    copy_in_every_way(NULL);
    th_cpu.cache_bytes = 1;
    th_cpu.prefers_streaming = th_cpu.can_stream;
    copy_in_every_way(NULL);
}

TEST(several_callers_may_want_the_pool_at_once)
{
    th_set_thread_count(3);
    run_on_threads(3, copy_in_every_way, NULL);
}

/* The thread sanitizer does not follow new threads in the child of a threaded process. */
static void skip_under_the_thread_sanitizer(void)
{
#ifdef UNDER_THREAD_SANITIZER
    skip("the thread sanitizer does not support threads after a fork");
#endif
}

static void work_in_child(void *context)
{
    gather_the_pool();
    copy_in_every_way(context);
}

TEST(child_forked_after_threaded_work_has_a_pool_of_its_own)
{
    skip_under_the_thread_sanitizer();
    gather_the_pool();
    CHECK_EQUAL(status_of_child(work_in_child, NULL), 0);
    gather_the_pool();
}

static void fork_once_all_have_met(void *arrivals, long begin, long end)
{
    meet(arrivals, begin, end);
    if (begin == 0)
        CHECK_EQUAL(status_of_child(work_in_child, NULL), 0);
}

TEST(child_forked_while_the_pool_is_busy_has_a_pool_of_its_own)
{
    skip_under_the_thread_sanitizer();
    THSetNumThreads(THREADS);
    th_parallel_for(THREADS, PLENTY_OF_WORK, fork_once_all_have_met, &(int){0});
}
