/* What libTH tells a tracker of writes. tests/autograd/test_writes_from_c.py sweeps every
 * function against the real tracker. */
#include "core/write_tracking.h"
#include "harness/harness.h"

/* One span is tracked. The lock guards all these. */
static th_span tracked, last_written;
static long lookups, writes, moves, losses;

static th_span gap_around(th_span bytes)
{
    lookups++;
    return bytes.end <= tracked.begin   ? (th_span){0, tracked.begin}
           : tracked.end <= bytes.begin ? (th_span){tracked.end, UINTPTR_MAX}
                                        : (th_span){0, 0};
}

static void written(const th_view *view, th_span bytes)
{
    CHECK((uintptr_t)th_view_data(view) == bytes.begin);
    last_written = bytes;
    writes++;
}

static void moved(const th_storage *storage, bool kept)
{
    (void)storage;
    ++*(kept ? &moves : &losses);
}

static void track(const float *begin, long count)
{
    static const th_write_tracker tracker = {gap_around, written, moved};
    th_lock_tracker();
    tracked = (th_span){(uintptr_t)begin, (uintptr_t)(begin + count)};
    th_set_write_tracker(begin ? &tracker : NULL);
    th_unlock_tracker();
}

TEST(untracked_memory_is_looked_up_once_until_more_is_tracked)
{
    float locations[100] = {0};
    track(locations + 40, 20);
    for (long i = 0; i < 40; i++) {
        THFloatVector_fill(locations + i, 1, 1);
        THFloatVector_cadd(locations + 60 + i, locations, locations + 50, 1, 1);
    }
    CHECK(lookups == 2 && writes == 0);

    track(locations + 30, 30);
    THFloatBlas_scal(3, 2, locations + 26, -2);
    CHECK(writes == 1 && last_written.begin == (uintptr_t)(locations + 26));
    CHECK(last_written.end == (uintptr_t)(locations + 31));

    track(NULL, 0);
    THFloatVector_fill(locations, 1, 100);
    CHECK(lookups == 3 && writes == 1);
}

TEST(a_call_that_fails_reports_no_write)
{
    THFloatTensor *x = counting_matrix(20, 20), *row = counting_vector(20);
    THLongTensor *index = TENSOR(THLongTensor_newWithStorage1d(SIZES(1, 21), 0, 2, 1));
    track(x->storage->data, 400);
    RAISES(GENERAL, "inconsistent", THFloatTensor_cadd(x, x, 1, row));
    RAISES(GENERAL, "21", THFloatTensor_indexFill(x, 0, index, 1));
    RAISES(GENERAL, "negative", THFloatStorage_resize(x->storage, -1));
    CHECK(writes == 0 && moves == 0 && losses == 0);

    index->storage->data[1] = 20;
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_indexFill(x, 0, index, 1));
    CHECK_EQUAL(writes, 2); /* one for each slice */
    track(NULL, 0);
}

TEST(growing_a_tensor_only_moves_its_elements)
{
    THFloatTensor *x = counting_vector(4);
    track(x->storage->data, 4);
    THFloatTensor_resize1d(x, 5000);
    CHECK(moves == 1 && losses == 0 && writes == 0);
    THFloatStorage_resize(x->storage, 6000);
    CHECK_EQUAL(losses, 1);
    track(NULL, 0);
}

enum { WRITERS = 4, ROUNDS = 2000 };
static float rows[WRITERS][8];

/* Only the first row is tracked, over and over. */
static void *write_own_row(void *next)
{
    float *row = rows[THAtomicAdd(next, 1)];
    for (int i = 0; i < ROUNDS; i++) {
        THFloatVector_adds(row, row, 1, 8);
        if (i % 16 == 0)
            track(rows[0], 8);
    }
    return NULL;
}

TEST(threads_report_while_the_tracked_memory_changes)
{
    track(rows[0], 8);
    run_on_threads(WRITERS, write_own_row, &(int){0});
    CHECK_EQUAL(writes, ROUNDS);
    track(NULL, 0);
}

static void write_to_the_first_row(void *unused)
{
    (void)unused;
    long before = writes;
    THFloatVector_fill(rows[0], 0, 8);
    CHECK_EQUAL(writes, before + 1);
}

static void *write_or_fork(void *next)
{
    int own = THAtomicAdd(next, 1);
    for (int i = 0; i < (own ? 50 * ROUNDS : 10); i++)
        if (own)
            THFloatVector_adds(rows[own], rows[own], 1, 8);
        else
            CHECK_EQUAL(status_of_child(write_to_the_first_row, NULL), 0);
    return NULL;
}

TEST(a_child_forked_while_others_report_finds_the_lock_free)
{
    track(rows[0], WRITERS * 8);
    run_on_threads(WRITERS, write_or_fork, &(int){0});
    track(NULL, 0);
}
