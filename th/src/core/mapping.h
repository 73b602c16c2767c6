/* Memory-mapped storages, of a file or POSIX shared memory. Defines THMapAllocator and
 * THRefcountedMapAllocator. */
#pragma once

#include "core/storage.h"

struct THMapAllocatorContext_ {
    int flags;      /* TH_ALLOCATOR_MAPPED_* */
    int fd;         /* -1 when none is held */
    ptrdiff_t size; /* bytes mapped */
    char filename[];
};

th_status th_mapping_new(THMapAllocatorContext **out, const char *filename, int fd, int flags);

/* A fixed-size storage of `size` elements, or of all the whole elements in the file if 0. */
TH_ENGINE th_status th_storage_map(th_storage **out, th_dtype dtype, const char *filename,
                                   ptrdiff_t size, int flags);

/* The descriptor that a shared mapping keeps open, or -1 for any other storage. */
TH_ENGINE int th_storage_shared_file(const th_storage *storage);

/* The reference count that THRefcountedMapAllocator keeps ahead of `data`. */
int *th_mapping_refcount(void *data);
