/* The linker sends the program's calls to these wrappers, and their __real_ calls to libc. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "harness.h"

enum { DESCRIPTORS_SEARCHED = 64 };

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *block, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
int __real_posix_memalign(void **block, size_t alignment, size_t bytes);
void __real_free(void *block);
void *__real_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset);
int __real_munmap(void *address, size_t bytes);

static long blocks, mappings;
static long countdown;
static bool is_lasting, has_failed;

/* Relaxed, or counting would order the threads and hide their races from the sanitizer. */
static long add(long *counter, long amount)
{
    return __atomic_add_fetch(counter, amount, __ATOMIC_RELAXED);
}

void fail_allocation(long nth, bool lasting)
{
    countdown = nth;
    is_lasting = lasting;
    has_failed = false;
}

bool allocation_has_failed(void)
{
    return has_failed;
}

static bool must_fail(void)
{
    if (!(has_failed && is_lasting) && (countdown == 0 || --countdown > 0))
        return false;
    errno = ENOMEM;
    return has_failed = true;
}

static void *counted(void *block)
{
    add(&blocks, block != NULL);
    return block;
}

void *__wrap_malloc(size_t bytes)
{
    if (must_fail())
        return NULL;
    /* Aligning a block takes more calls in some states of the heap, and trials must all agree. */
    void *block;
    if (countdown > 0 && __real_posix_memalign(&block, 64, bytes) == 0)
        return counted(block);
    return counted(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return must_fail() ? NULL : counted(__real_calloc(count, bytes));
}

void *__wrap_realloc(void *block, size_t bytes)
{
    if (must_fail())
        return NULL;
    void *moved = __real_realloc(block, bytes);
    return block ? moved : counted(moved);
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    return must_fail() ? NULL : counted(__real_aligned_alloc(alignment, bytes));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes)
{
    int error = must_fail() ? ENOMEM : __real_posix_memalign(block, alignment, bytes);
    add(&blocks, error == 0);
    return error;
}

void __wrap_free(void *block)
{
    add(&blocks, -(block != NULL));
    __real_free(block);
}

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    if (must_fail())
        return MAP_FAILED;
    void *mapped = __real_mmap(address, bytes, protection, flags, fd, offset);
    add(&mappings, mapped != MAP_FAILED);
    return mapped;
}

int __wrap_munmap(void *address, size_t bytes)
{
    int result = __real_munmap(address, bytes);
    add(&mappings, -(result == 0));
    return result;
}

resources resources_held(void)
{
    resources held = {.blocks = add(&blocks, 0), .mappings = add(&mappings, 0)};
    for (int fd = 0; fd < DESCRIPTORS_SEARCHED; fd++)
        held.descriptors += fcntl(fd, F_GETFD) != -1;
    return held;
}

void check_resources(const char *where, resources before)
{
    resources now = resources_held();
    check_equal(where, "the number of heap blocks", now.blocks, before.blocks);
    check_equal(where, "the number of open descriptors", now.descriptors, before.descriptors);
    check_equal(where, "the number of mappings", now.mappings, before.mappings);
}
