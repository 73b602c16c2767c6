/* The functions of THAllocator.h. */
#include "core/mapping.h"

#include "base/memory.h"
#include "legacy/typed.h"

THMapAllocatorContext *THMapAllocatorContext_newWithFd(const char *filename, int fd, int flags)
{
    RETURN(THMapAllocatorContext *, th_mapping_new(&result, filename, fd, flags));
}

THMapAllocatorContext *THMapAllocatorContext_new(const char *filename, int flags)
{
    return THMapAllocatorContext_newWithFd(filename, -1, flags);
}

char *THMapAllocatorContext_filename(THMapAllocatorContext *ctx)
{
    return ctx->filename;
}

int THMapAllocatorContext_fd(THMapAllocatorContext *ctx)
{
    return ctx->fd;
}

ptrdiff_t THMapAllocatorContext_size(THMapAllocatorContext *ctx)
{
    return ctx->size;
}

void THMapAllocatorContext_free(THMapAllocatorContext *ctx)
{
    th_free(ctx);
}

void THRefcountedMapAllocator_incref(THMapAllocatorContext *ctx, void *data)
{
    (void)ctx;
    THAtomicIncrementRef(th_mapping_refcount(data));
}

int THRefcountedMapAllocator_decref(THMapAllocatorContext *ctx, void *data)
{
    (void)ctx;
    return THAtomicDecrementRef(th_mapping_refcount(data));
}
