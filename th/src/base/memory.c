#include "base/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/block_cache.h"

enum {
    MAX_UNALIGNED_BYTES = 5120, /* Torch7 aligns larger blocks to a cache line */
    MAX_REALIGNMENTS = 16,
    MIN_HUGE_PAGE_BYTES = 2 * TH_HUGE_PAGE,
    GROWTH_PER_COLLECTION = 256 << 20,
};

static _Thread_local struct {
    void (*collect)(void *data);
    void *data;
    ptrdiff_t growth;
} collector;

/* Saves programs without a garbage collector the thread-local look-up. */
static atomic_bool any_collector;

static bool has_collector(void)
{
    return TH_UNLIKELY(atomic_load_explicit(&any_collector, memory_order_relaxed)) &&
           collector.collect;
}

void th_set_gc_handler(void (*collect)(void *data), void *data)
{
    collector.collect = collect;
    collector.data = data;
    collector.growth = 0;
    atomic_store(&any_collector, true);
}

static bool collect(void)
{
    if (!has_collector())
        return false;
    collector.growth = 0;
    collector.collect(collector.data);
    return true;
}

void th_heap_update(ptrdiff_t bytes)
{
    if (!has_collector())
        return;
    if (bytes >= GROWTH_PER_COLLECTION - collector.growth)
        collect();
    else
        collector.growth = th_max(collector.growth + bytes, 0);
}

/* Faulting a large block in by 4 KiB pages costs several times more than filling it. */
static void advise_huge_pages(void *block, size_t bytes)
{
    if (block && bytes >= MIN_HUGE_PAGE_BYTES) {
        uintptr_t start = (uintptr_t)block & -(uintptr_t)getpagesize();
        madvise((void *)start, (uintptr_t)block + bytes - start, MADV_HUGEPAGE);
    }
}

void th_free_or_cache(void *block)
{
    if ((uintptr_t)block % TH_CACHE_LINE || has_collector() || !th_cache_block(block))
        th_free(block);
}

/* glibc's heap puts a word before each block. Mapped blocks, and other allocators', differ. */
static bool is_in_heap(void *block)
{
    return (malloc_usable_size(block) + sizeof(size_t)) % (2 * sizeof(size_t)) == 0;
}

/* The size to shrink a block to, so that the next one in the heap starts on a cache line. */
static size_t bytes_before_line(void *block)
{
    size_t gap = -(uintptr_t)block % TH_CACHE_LINE;
    return (gap < 4 * sizeof(size_t) ? gap + TH_CACHE_LINE : gap) - sizeof(size_t);
}

static void *aligned(size_t alignment, size_t bytes)
{
    void *block;
    return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
}

/* posix_memalign looks for more room than it gives, so it passes over the block that the last such
 * request freed, and a loop that keeps small results grows the heap by a temporary each time.
 * malloc finds that block. If it starts off a cache line, holding on to its first bytes makes the
 * rest a free block that starts on one. */
static void *malloc_aligned(size_t bytes)
{
    void *held[MAX_REALIGNMENTS], *block;
    int count = 0;
    while ((uintptr_t)(block = malloc(bytes)) % TH_CACHE_LINE != 0) {
        if (count == MAX_REALIGNMENTS || !is_in_heap(block)) {
            free(block);
            block = aligned(TH_CACHE_LINE, bytes);
            break;
        }
        if (!(held[count] = realloc(block, bytes_before_line(block)))) {
            free(block);
            block = NULL;
            break;
        }
        count++;
    }
    while (count > 0)
        free(held[--count]);
    return block;
}

static void *allocate(void *old, size_t bytes)
{
    void *block;
    if (old)
        block = realloc(old, bytes);
    else if (bytes <= MAX_UNALIGNED_BYTES)
        return malloc(bytes);
    else if ((block = th_take_cached_block(bytes)))
        return block;
    else if (bytes < TH_MMAP_THRESHOLD)
        block = malloc_aligned(bytes);
    else
        block = aligned(TH_HUGE_PAGE, bytes);
    advise_huge_pages(block, bytes);
    return block;
}

TH_INLINE th_status reallocate(void *block, void *old, ptrdiff_t bytes)
{
    if (bytes < 0)
        return th_fail(TH_EVALUE, "cannot allocate a negative size, %td bytes", bytes);

    void *fresh = NULL;
    if (bytes == 0) {
        th_free(old);
    } else {
        if (has_collector())
            th_heap_update(bytes - (ptrdiff_t)malloc_usable_size(old));
        fresh = allocate(old, bytes);
        if (!fresh && collect())
            fresh = allocate(old, bytes);
        if (!fresh)
            return th_fail(TH_ENOMEM, "not enough memory for %td bytes", bytes);
    }
    memcpy(block, &fresh, sizeof fresh);
    return TH_OK;
}

th_status th_alloc(void *block, ptrdiff_t bytes)
{
    return reallocate(block, NULL, bytes);
}

th_status th_realloc(void *block, ptrdiff_t bytes)
{
    return reallocate(block, *(void **)block, bytes);
}

void th_free(void *block)
{
    if (has_collector())
        th_heap_update(-(ptrdiff_t)malloc_usable_size(block));
    free(block);
}

th_status th_count_bytes(ptrdiff_t *bytes, ptrdiff_t count, ptrdiff_t item_size)
{
    if (count < 0)
        return th_fail(TH_EVALUE, "a size cannot be negative, got %td", count);
    if (__builtin_mul_overflow(count, item_size, bytes))
        return th_fail(TH_EOVERFLOW, "%td elements of %td bytes overflow the address space", count,
                       item_size);
    return TH_OK;
}

th_status th_alloc_array(void *block, ptrdiff_t count, ptrdiff_t item_size)
{
    ptrdiff_t bytes;
    TH_TRY(th_count_bytes(&bytes, count, item_size));
    return th_alloc(block, bytes);
}
