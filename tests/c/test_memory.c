/* THAlloc and its relatives, and the garbage collector's hook. */
#include "harness/harness.h"

enum { MIB = 1 << 20 };

TEST(zero_bytes_give_null)
{
    CHECK(!THAlloc(0));
    CHECK(!THRealloc(THAlloc(10), 0));
    THFree(NULL);
}

TEST(blocks_over_5120_bytes_are_aligned_to_64)
{
    for (long bytes = 5121; bytes < 100 * MIB; bytes = bytes * 2 + 1) {
        void *block = THAlloc(bytes);
        CHECK_EQUAL((uintptr_t)block % 64, 0);
        THFree(block);
    }
}

TEST(blocks_mix_with_those_of_libc_and_keep_their_contents)
{
    char *block = strcpy(malloc(5), "kept");
    CHECK_TEXT(block = THRealloc(block, 5 * MIB), "kept");
    free(block);
    block = strcpy(THAlloc(6000), "also");
    CHECK_TEXT(block = realloc(block, 5), "also");
    THFree(block);
}

TEST(impossible_size_is_an_error_that_keeps_the_old_block)
{
    char *block = strcpy(THAlloc(5), "kept");
    RAISES(GENERAL, "-1 bytes", CHECK(!THAlloc(-1)));
    RAISES(GENERAL, "-7 bytes", CHECK(!THRealloc(block, -7)));
    RAISES(GENERAL, "9223372036854775807 bytes", CHECK(!THAlloc(PTRDIFF_MAX)));
    RAISES(GENERAL, "9223372036854775807 bytes", CHECK(!THRealloc(block, PTRDIFF_MAX)));
    CHECK_TEXT(block, "kept");
    THFree(block);
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

TEST(failed_allocation_runs_the_collector_and_tries_again)
{
    int calls = 0;
    THSetGCHandler(count_call, &calls);
    fail_allocation(1, false);
    void *block = THAlloc(100);
    CHECK(block && calls == 1);
    fail_allocation(1, false);
    CHECK((block = THRealloc(block, 200)) && calls == 2);
    THFree(block);
}

TEST(allocation_that_fails_again_after_the_collector_is_an_error)
{
    int calls = 0;
    THSetGCHandler(count_call, &calls);
    RAISES(GENERAL, "100 bytes", calls = 0; fail_allocation(1, true);
           CHECK(!THAlloc(100) && calls == 1));
}

TEST(collector_runs_for_each_256_mib_of_net_growth)
{
    int calls = 0;
    THSetGCHandler(count_call, &calls);
    THHeapUpdate(200 * MIB);
    THHeapUpdate(-100 * MIB);
    THHeapUpdate(150 * MIB);
    THFree(THAlloc(5 * MIB));
    THFree(THAlloc(5 * MIB));
    CHECK_EQUAL(calls, 0);
    THFree(THAlloc(7 * MIB));
    CHECK_EQUAL(calls, 1);
    THHeapUpdate(PTRDIFF_MIN);
    THHeapUpdate(PTRDIFF_MAX);
    CHECK_EQUAL(calls, 2);
}

static void *grow_a_lot(void *context)
{
    THHeapUpdate(1024 * MIB);
    return context;
}

TEST(collector_belongs_to_its_thread_until_cleared)
{
    int calls = 0;
    THSetGCHandler(count_call, &calls);
    run_on_threads(1, grow_a_lot, NULL);
    CHECK_EQUAL(calls, 0);
    grow_a_lot(NULL);
    THSetGCHandler(NULL, NULL);
    grow_a_lot(NULL);
    CHECK_EQUAL(calls, 1);
}

static void free_garbage(void *garbage)
{
    THFloatTensor_free(*(THFloatTensor **)garbage);
    *(THFloatTensor **)garbage = NULL;
}

TEST(collector_may_free_views_of_a_storage_that_is_being_resized)
{
    THFloatTensor *tensor = counting_vector(4);
    for (long nth = 1; nth <= 3; nth++) {
        THFloatTensor_resize1d(tensor, 4);
        THFloatTensor *garbage = THFloatTensor_newNarrow(tensor, 0, 1, 2);
        THSetGCHandler(free_garbage, &garbage);
        fail_allocation(nth, false);
        THFloatTensor_resize2d(tensor, 100 * nth, 4);
        CHECK(!garbage && tensor->storage->refcount == 1);
        CHECK_EQUAL(THFloatTensor_get2d(tensor, 0, 3), 3);
    }
    THSetGCHandler(NULL, NULL);
}
