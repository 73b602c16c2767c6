#include "core/zeroed.h"

#include <sys/mman.h>

#include "base/memory.h"

/* The context is the mapping's length. With no malloc, a resize moves the storage to the heap. */
static void unmap(void *length, void *data)
{
    munmap(data, (size_t)length);
}

static THAllocator allocator = {.free = unmap};

bool th_prefers_zero_pages(th_dtype dtype, ptrdiff_t size)
{
    return size >= TH_MMAP_THRESHOLD / th_item_size(dtype) &&
           th_storage_allocator() == &THDefaultAllocator;
}

th_status th_storage_new_zeroed(th_storage **out, th_dtype dtype, ptrdiff_t size)
{
    ptrdiff_t bytes;
    TH_TRY(th_count_bytes(&bytes, size, th_item_size(dtype)));
    /* The kernel aligns a mapping of whole huge pages. */
    size_t length = ((size_t)bytes + TH_HUGE_PAGE - 1) / TH_HUGE_PAGE * TH_HUGE_PAGE;
    void *data = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return th_fail(TH_ENOMEM, "not enough memory for %td bytes", bytes);
    madvise(data, length, MADV_HUGEPAGE);
    th_status status = th_storage_adopt(out, dtype, data, size, &allocator, (void *)length);
    if (status != TH_OK)
        munmap(data, length);
    return status;
}
