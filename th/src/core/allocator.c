#include "core/allocator.h"

#include "base/memory.h"
#include "base/raise.h"

static void *heap_realloc(void *context, void *block, ptrdiff_t bytes)
{
    (void)context;
    return th_raise_if(th_realloc(&block, bytes)) ? NULL : block;
}

static void *heap_malloc(void *context, ptrdiff_t bytes)
{
    return heap_realloc(context, NULL, bytes);
}

static void heap_free(void *context, void *block)
{
    (void)context;
    th_free(block);
}

THAllocator THDefaultAllocator = {heap_malloc, heap_realloc, heap_free};

typedef struct {
    THAllocator *allocator;
    void *context;
    void *block;
    ptrdiff_t bytes;
} request;

static void call_malloc(void *argument)
{
    request *call = argument;
    call->block = call->allocator->malloc(call->context, call->bytes);
}

static void call_realloc(void *argument)
{
    request *call = argument;
    call->block = call->allocator->realloc(call->context, call->block, call->bytes);
}

static void call_free(void *argument)
{
    request *call = argument;
    call->allocator->free(call->context, call->block);
}

static th_status call_foreign(void **block, void (*function)(void *), request call)
{
    TH_TRY(th_catch(function, &call));
    if (!call.block && call.bytes > 0)
        return th_fail(TH_ENOMEM, "the storage's allocator has no memory for %td bytes",
                       call.bytes);
    *block = call.block;
    return TH_OK;
}

th_status th_allocator_malloc(void **block, THAllocator *allocator, void *context, ptrdiff_t bytes)
{
    if (!allocator || !allocator->malloc)
        return th_fail(TH_EVALUE, "cannot allocate %td bytes: the allocator has no malloc", bytes);
    if (allocator->malloc == heap_malloc)
        return th_alloc(block, bytes);
    return call_foreign(block, call_malloc, (request){allocator, context, NULL, bytes});
}

th_status th_allocator_realloc(void **block, THAllocator *allocator, void *context,
                               ptrdiff_t old_bytes, ptrdiff_t bytes)
{
    if (allocator && allocator->realloc == heap_realloc)
        return th_realloc(block, bytes);
    if (allocator && allocator->realloc)
        return call_foreign(block, call_realloc, (request){allocator, context, *block, bytes});

    void *old = *block;
    TH_TRY(th_allocator_malloc(block, allocator, context, bytes));
    if (old_bytes > 0 && bytes > 0)
        memcpy(*block, old, th_min(old_bytes, bytes));
    th_allocator_free(old, allocator, context);
    return TH_OK;
}

void th_allocator_free(void *block, THAllocator *allocator, void *context)
{
    if (!allocator || !allocator->free)
        return;
    if (allocator->free == heap_free) {
        th_free_or_cache(block);
        return;
    }
    /* Freeing cannot be undone, so an error from it is dropped. It must not replace the error that
     * our caller may be cleaning up after. */
    th_error pending = *th_last_error();
    if (th_catch(call_free, &(request){allocator, context, block, 0}) != TH_OK)
        *th_last_error() = pending;
}
