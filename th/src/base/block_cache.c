#include "base/block_cache.h"

#include <malloc.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/memory.h"

static bool fits(void *block, size_t bytes)
{
    size_t size = malloc_usable_size(block);
    return size >= bytes && size - bytes < bytes / 8;
}

/* A training step frees far more blocks than are worth caching, and glibc would trim its heap after
 * each step. So the first bytes of the highest freed block stay allocated, as an anchor, and malloc
 * reuses all that lies below. It is too large for glibc's per-thread cache, which would keep it. */
enum { ANCHOR_BYTES = 4096 - sizeof(size_t), MAX_ANCHORED_TOTAL = 256 << 20 };
static struct {
    void *anchor;
    size_t freed;  /* with no anchor in place, up to MAX_ANCHORED_TOTAL */
    size_t credit; /* how much of that was requested again, and so may be freed below an anchor */
    size_t largest_request;
} heap;

static void drop_anchor(void)
{
    free(heap.anchor);
    heap.anchor = NULL;
}

static void note_request(size_t bytes)
{
    /* The margin is for blocks that are larger than was asked. */
    heap.credit = th_min(heap.credit + bytes + bytes / 8, heap.freed);
    /* What cannot use the memory below the anchor would add to it. */
    if (bytes > heap.largest_request || bytes >= TH_MMAP_THRESHOLD)
        drop_anchor();
    if (bytes < TH_MMAP_THRESHOLD)
        heap.largest_request = th_max(heap.largest_request, bytes);
}

static void free_or_anchor(void *block)
{
    size_t size = malloc_usable_size(block);
    uintptr_t address = (uintptr_t)block;
    if (size > heap.credit) {
        heap.freed = th_min(heap.freed + size, MAX_ANCHORED_TOTAL);
        heap.credit = 0;
        drop_anchor();
    } else {
        heap.credit -= size;
        /* The block right after the anchor is left alone, or the anchor would creep upwards. */
        bool is_highest = address > (uintptr_t)heap.anchor + 2 * ANCHOR_BYTES;
        void *anchor =
            is_highest && address < (uintptr_t)sbrk(0) ? realloc(block, ANCHOR_BYTES) : NULL;
        if (anchor) {
            drop_anchor();
            heap.anchor = anchor;
            return;
        }
    }
    free(block);
}

/* glibc trims its heap when two blocks of the largest size so far are free at its top, so a loop
 * with two results would fault both in each time. The limit is the most that glibc itself leaves
 * there. A thread that finds this cache busy does without it, and without the anchor. */
enum { MEDIUM_BLOCKS = 4, MIN_MEDIUM_BYTES = 128 << 10, MAX_MEDIUM_TOTAL = 2 * TH_MMAP_THRESHOLD };
static struct {
    atomic_flag busy;
    bool overflowed; /* since the last request */
    int count;
    size_t total;
    void *blocks[MEDIUM_BLOCKS];
} medium = {.busy = ATOMIC_FLAG_INIT};

static atomic_bool caches_medium;

void th_cache_medium_blocks(void)
{
    atomic_store(&caches_medium, true);
}

static void flush_medium(void)
{
    while (medium.count > 0)
        free_or_anchor(medium.blocks[--medium.count]);
    medium.total = 0;
}

/* Frees them all if none fits, so that they never add to a request. */
static void *take_medium(size_t bytes)
{
    if (atomic_flag_test_and_set(&medium.busy))
        return NULL;
    void *block = NULL;
    for (int i = medium.count - 1; i >= 0 && !block; i--)
        if (fits(medium.blocks[i], bytes)) {
            block = medium.blocks[i];
            medium.blocks[i] = medium.blocks[--medium.count];
            medium.total -= malloc_usable_size(block);
        }
    if (!block) {
        flush_medium();
        note_request(bytes);
    }
    medium.overflowed = false;
    atomic_flag_clear(&medium.busy);
    return block;
}

/* When many are freed in a row it keeps none, since one could stop the whole heap shrinking. */
static bool keep_medium(void *block, size_t size)
{
    if (atomic_flag_test_and_set(&medium.busy))
        return false;
    medium.overflowed |= medium.count == MEDIUM_BLOCKS || medium.total + size > MAX_MEDIUM_TOTAL;
    if (medium.overflowed) {
        flush_medium();
        free_or_anchor(block);
    } else {
        medium.blocks[medium.count++] = block;
        medium.total += size;
    }
    atomic_flag_clear(&medium.busy);
    return true;
}

/* malloc gives very large blocks back to the system, and faulting a new one in costs more than
 * computing it. Two are enough for the temporaries of an expression. */
enum { LARGE_BLOCKS = 2, MAX_LARGE_BYTES = 160 << 20 };
static void *_Atomic large[LARGE_BLOCKS];

/* Frees those that do not fit, so that caching them never adds to a large request. */
static void *take_large(size_t bytes)
{
    for (int i = 0; i < LARGE_BLOCKS; i++) {
        void *block = atomic_exchange(&large[i], NULL);
        if (fits(block, bytes))
            return block;
        free(block);
    }
    return NULL;
}

void *th_take_cached_block(size_t bytes)
{
    void *block = bytes >= MIN_MEDIUM_BYTES ? take_medium(bytes) : NULL;
    return block || bytes < TH_MMAP_THRESHOLD ? block : take_large(bytes);
}

bool th_cache_block(void *block)
{
    size_t size = malloc_usable_size(block);
    if (size < TH_MMAP_THRESHOLD)
        return size >= MIN_MEDIUM_BYTES && atomic_load(&caches_medium) && keep_medium(block, size);
    if (size > MAX_LARGE_BYTES || (uintptr_t)block % TH_HUGE_PAGE)
        return false;
    for (int i = 0; i < LARGE_BLOCKS && block; i++)
        block = atomic_exchange(&large[i], block);
    free(block);
    return true;
}
