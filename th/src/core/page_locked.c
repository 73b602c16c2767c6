#include "core/page_locked.h"

#include <sys/mman.h>

#include "base/raise.h"
#include "core/window.h"

/* Each block has pages of its own, since locks on a page do not nest. A header comes first. */
enum { HEADER = TH_CACHE_LINE };

typedef struct {
    size_t length;
    const th_page_locker *locker; /* or NULL, if the system holds the lock */
} header;

static const th_page_locker *_Atomic page_locker;

void th_set_page_locker(const th_page_locker *locker)
{
    page_locker = locker;
}

static th_status lock(const void *start, size_t bytes)
{
    if (mlock(start, bytes) != 0)
        return th_fail(TH_ESYSTEM, "cannot lock %zu bytes in memory (see ulimit -l)", bytes);
    return TH_OK;
}

static th_status allocate(char **block, ptrdiff_t bytes)
{
    size_t length = (size_t)bytes + HEADER;
    char *start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return th_fail(TH_ENOMEM, "not enough memory for %td bytes", bytes);
    madvise(start, length, MADV_HUGEPAGE);
    const th_page_locker *locker = page_locker;
    if (locker && !locker->lock(start, length))
        locker = NULL;
    th_status status = locker ? TH_OK : lock(start, length);
    if (status != TH_OK) {
        munmap(start, length);
        return status;
    }
    *(header *)start = (header){length, locker};
    *block = start + HEADER;
    return TH_OK;
}

static void *page_locked_malloc(void *context, ptrdiff_t bytes)
{
    (void)context;
    char *block = NULL;
    th_raise_if(allocate(&block, bytes));
    return block;
}

static void page_locked_free(void *context, void *block)
{
    (void)context;
    header *start = (header *)((char *)block - HEADER);
    if (start->locker)
        start->locker->unlock(start);
    munmap(start, start->length);
}

static THAllocator page_locked_allocator = {.malloc = page_locked_malloc, .free = page_locked_free};

th_status th_storage_new_page_locked(th_storage **out, th_dtype dtype, ptrdiff_t size)
{
    return th_storage_new_from(out, dtype, size, &page_locked_allocator, NULL);
}

th_status th_storage_page_lock(th_storage *storage, ptrdiff_t offset, ptrdiff_t bytes)
{
    if (bytes > 0)
        TH_TRY(lock(storage->data + offset, bytes));
    th_storage_set_flags(storage, TH_STORAGE_PAGE_LOCKED);
    return TH_OK;
}

static const th_storage *owner_of(const th_storage *storage)
{
    const th_storage *root = th_window_root(storage, &(th_dtype){0});
    return root ? root : storage;
}

bool th_storage_has_page_locker(const th_storage *storage)
{
    storage = owner_of(storage);
    return storage->allocator == &page_locked_allocator &&
           ((header *)(storage->data - HEADER))->locker;
}

bool th_storage_is_page_locked(const th_storage *storage)
{
    storage = owner_of(storage);
    return storage->allocator == &page_locked_allocator ||
           th_storage_flags(storage) & TH_STORAGE_PAGE_LOCKED;
}

void th_page_lock_new_storages(bool locked)
{
    th_set_storage_allocator(locked ? &page_locked_allocator : &THDefaultAllocator);
}
