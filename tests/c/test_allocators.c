/* Storages whose memory comes from the caller's own allocator. */
#include "harness/harness.h"

static struct {
    enum { WORKS, GIVES_NULL, RAISES_ERROR } mood;
    int mallocs, reallocs, frees;
    ptrdiff_t last_request;
} ledger;

static bool grants(void *context, ptrdiff_t bytes)
{
    CHECK(context == &ledger);
    ledger.last_request = bytes;
    THArgCheck(ledger.mood != RAISES_ERROR, 9, "the pool is closed");
    return ledger.mood == WORKS;
}

static void *pool_malloc(void *context, ptrdiff_t bytes)
{
    ledger.mallocs++;
    return grants(context, bytes) && bytes > 0 ? malloc(bytes) : NULL;
}

static void *pool_realloc(void *context, void *block, ptrdiff_t bytes)
{
    ledger.reallocs++;
    return grants(context, bytes) ? realloc(block, bytes) : NULL;
}

static void pool_free(void *context, void *block)
{
    ledger.frees++;
    free(block);
    grants(context, 0);
}

static THAllocator pool = {pool_malloc, pool_realloc, pool_free};
static THAllocator pool_without_realloc = {pool_malloc, NULL, pool_free};

static THIntStorage *new_sevens(THAllocator *allocator, long size)
{
    THIntStorage *storage = THIntStorage_newWithAllocator(size, allocator, &ledger);
    THIntStorage_fill(storage, 7);
    return storage;
}

#define CHECK_CALLS(...)                                                                           \
    CHECK_LONGS(LONGS(ledger.mallocs, ledger.reallocs, ledger.frees), 3, __VA_ARGS__)

TEST(allocator_is_asked_in_bytes_for_each_step_of_a_storages_life)
{
    THIntStorage *storage = new_sevens(&pool, 3);
    CHECK_EQUAL(ledger.last_request, 12);
    THIntStorage_resize(storage, 5);
    CHECK(ledger.last_request == 20 && storage->data[2] == 7);
    THIntStorage_free(storage);
    CHECK_CALLS(1, 1, 1);
}

TEST(without_realloc_a_resize_allocates_copies_and_frees)
{
    THIntStorage *storage = new_sevens(&pool_without_realloc, 3);
    THIntStorage_resize(storage, 50);
    CHECK(storage->size == 50 && storage->data[2] == 7);
    THIntStorage_resize(storage, 2);
    CHECK(storage->size == 2 && storage->data[1] == 7);
    THIntStorage_resize(storage, 0);
    THIntStorage_resize(storage, 4);
    THIntStorage_free(storage);
    CHECK_CALLS(5, 0, 5);
}

TEST(size_zero_still_calls_malloc_and_free)
{
    THIntStorage_free(new_sevens(&pool, 0));
    CHECK_CALLS(1, 0, 1);
}

TEST(impossible_size_never_reaches_the_allocator)
{
    THIntStorage *storage = STORAGE(new_sevens(&pool, 3));
    RAISES(GENERAL, "overflow", CHECK(!THIntStorage_newWithAllocator(1L << 61, &pool, &ledger)));
    RAISES(GENERAL, "-1", CHECK(!THIntStorage_newWithAllocator(-1, &pool, &ledger)));
    RAISES(GENERAL, "overflow", THIntStorage_resize(storage, (1L << 62) + 1));
    CHECK_CALLS(1, 0, 0);
}

static void check_refusals(int mood, int argument, const char *text)
{
    THIntStorage *movable = STORAGE(new_sevens(&pool, 3));
    THIntStorage *copied = STORAGE(new_sevens(&pool_without_realloc, 3));
    THIntTensor *tensor = TENSOR(THIntTensor_newWithStorage1d(movable, 0, 3, 1));
    ledger.mood = mood;
    RAISES(argument, text, CHECK(!THIntStorage_newWithAllocator(6, &pool, &ledger)));
    RAISES(argument, text, THIntStorage_resize(movable, 6));
    RAISES(argument, text, THIntStorage_resize(copied, 6));
    RAISES(argument, text, THIntTensor_resize2d(tensor, 2, 3));
    RAISES(argument, text, CHECK(!THIntTensor_newWithStorage2d(copied, 0, 2, -1, 3, -1)));
    CHECK_EQUAL(ledger.frees, 0);
    ledger.mood = WORKS;
}

TEST(null_from_the_allocator_is_an_error_that_keeps_the_old_block)
{
    check_refusals(GIVES_NULL, GENERAL, "24 bytes");
}

TEST(error_from_the_allocator_reaches_the_handler_with_nothing_held)
{
    check_refusals(RAISES_ERROR, 9, "the pool is closed");
}

TEST(error_from_the_allocators_free_does_not_stop_a_release)
{
    THIntStorage *storage = new_sevens(&pool, 3);
    ledger.mood = RAISES_ERROR;
    THIntStorage_free(storage);
    CHECK_CALLS(1, 0, 1);
}

TEST(missing_allocator_is_an_error)
{
    RAISES(GENERAL, "allocator", CHECK(!THIntStorage_newWithAllocator(1, NULL, NULL)));
    RAISES(GENERAL, "malloc", CHECK(!THIntStorage_newWithAllocator(1, &(THAllocator){0}, NULL)));
}

TEST(adopted_data_goes_back_to_its_allocator_only_with_freemem)
{
    int kept[2];
    THIntStorage *borrowing = THIntStorage_newWithDataAndAllocator(kept, 2, &pool, &ledger);
    THIntStorage_clearFlag(borrowing, TH_STORAGE_FREEMEM);
    THIntStorage_free(borrowing);
    CHECK_CALLS(0, 0, 0);
    THIntStorage_free(THIntStorage_newWithDataAndAllocator(malloc(8), 2, &pool, &ledger));
    CHECK_CALLS(0, 0, 1);
}

TEST(swapped_block_goes_back_to_its_own_allocator)
{
    THIntStorage *pooled = new_sevens(&pool, 3), *plain = THIntStorage_newWithSize(2);
    THIntStorage_swap(pooled, plain);
    THIntStorage_free(pooled);
    CHECK_CALLS(1, 0, 0);
    THIntStorage_free(plain);
    CHECK_CALLS(1, 0, 1);
}

TEST(default_allocator_can_be_called_directly)
{
    char *block = strcpy(THDefaultAllocator.malloc(NULL, 5), "kept");
    RAISES(GENERAL, "-1", CHECK(!THDefaultAllocator.realloc(NULL, block, -1)));
    CHECK_TEXT(block = THDefaultAllocator.realloc(NULL, block, 9000), "kept");
    THDefaultAllocator.free(NULL, block);
}
