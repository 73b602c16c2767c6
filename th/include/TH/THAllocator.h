/* Where a storage's memory comes from: the heap, a mapped file, or the caller's own functions. */
#ifndef TH_ALLOCATOR_H
#define TH_ALLOCATOR_H

#include "THGeneral.h"

/* `realloc` may be NULL. The other two are called for 0 bytes as well. */
typedef struct THAllocator {
    void *(*malloc)(void *context, ptrdiff_t bytes);
    void *(*realloc)(void *context, void *block, ptrdiff_t bytes);
    void (*free)(void *context, void *block);
} THAllocator;

TH_API THAllocator THDefaultAllocator;

/* With neither SHARED nor SHAREDMEM a mapping is private: writes never reach the file. */
#define TH_ALLOCATOR_MAPPED_SHARED 1    /* write through; create or extend the file */
#define TH_ALLOCATOR_MAPPED_SHAREDMEM 2 /* likewise, in POSIX shared memory removed on free */
#define TH_ALLOCATOR_MAPPED_EXCLUSIVE 4 /* the name must be new */
#define TH_ALLOCATOR_MAPPED_NOCREATE 8  /* the name must exist */
#define TH_ALLOCATOR_MAPPED_KEEPFD 16   /* keep the descriptor open until free */
#define TH_ALLOCATOR_MAPPED_FROMFD 32   /* map the context's descriptor, and take it over */
#define TH_ALLOCATOR_MAPPED_UNLINK 64   /* remove the name as soon as it is mapped */

/* A context serves one mapping. Freeing the mapped block frees it too; after a failed
 * allocation it is still the caller's. */
typedef struct THMapAllocatorContext_ THMapAllocatorContext;

TH_API THMapAllocatorContext *THMapAllocatorContext_new(const char *filename, int flags);
TH_API THMapAllocatorContext *THMapAllocatorContext_newWithFd(const char *filename, int fd,
                                                              int flags);
TH_API char *THMapAllocatorContext_filename(THMapAllocatorContext *ctx);
TH_API int THMapAllocatorContext_fd(THMapAllocatorContext *ctx);
TH_API ptrdiff_t THMapAllocatorContext_size(THMapAllocatorContext *ctx);
TH_API void THMapAllocatorContext_free(THMapAllocatorContext *ctx);

TH_API THAllocator THMapAllocator;

/* Shared memory that counts its users across processes. The last to leave removes the name. */
TH_API THAllocator THRefcountedMapAllocator;
TH_API void THRefcountedMapAllocator_incref(THMapAllocatorContext *ctx, void *data);
TH_API int THRefcountedMapAllocator_decref(THMapAllocatorContext *ctx, void *data);

#endif
