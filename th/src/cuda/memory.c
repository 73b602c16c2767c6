/* The caching allocator. All work is on one stream, so a freed block can be used again at once. */
#include "base/memory.h"
#include "cuda/gpu.h"

enum { MIN_BLOCK_BYTES = 512, PAGE = 2 << 20, CLASS_BITS = 3 };

typedef struct th_cuda_block {
    struct th_cuda_block *next;
    th_gpu *gpu;
    th_cuda_address address;
    ptrdiff_t bytes;
} block;

/* Eight classes lie between each power of two and the next. */
static int class_of(ptrdiff_t bytes)
{
    int power = 63 - __builtin_clzl(bytes);
    return power << CLASS_BITS | (bytes >> (power - CLASS_BITS) & ((1 << CLASS_BITS) - 1));
}

/* Up to the next class, or to a whole page if that is nearer, so that huge blocks waste little. */
static ptrdiff_t rounded(ptrdiff_t bytes)
{
    long grain = (1L << (63 - __builtin_clzl(bytes))) >> CLASS_BITS;
    grain = th_min(th_max(grain, MIN_BLOCK_BYTES), PAGE);
    return th_ceil_div(bytes, grain) * grain;
}

/* The smallest that fits in the request's class, or else in the next. */
static block *take_cached(th_cuda_pool *pool, ptrdiff_t bytes)
{
    block **best = NULL;
    for (int size_class = class_of(bytes); !best && size_class <= class_of(bytes) + 1; size_class++)
        for (block **link = &pool->cached[size_class]; *link; link = &(*link)->next) {
            if ((*link)->bytes >= bytes && (!best || (*link)->bytes < (*best)->bytes))
                best = link;
            if (best && ((*best)->bytes == bytes || bytes < PAGE))
                break;
        }
    if (!best)
        return NULL;
    block *taken = *best;
    *best = taken->next;
    return taken;
}

static th_status free_cached(th_cuda_pool *pool)
{
    if (pool->usage.reserved > pool->usage.allocated)
        TH_TRY(TH_CU_CALL(cuCtxSynchronize));
    for (int size_class = 0; size_class < TH_CUDA_SIZE_CLASSES; size_class++)
        for (block *cached; (cached = pool->cached[size_class]);) {
            TH_TRY(TH_CU_CALL(cuMemFree, cached->address));
            pool->usage.reserved -= cached->bytes;
            pool->cached[size_class] = cached->next;
            free(cached);
        }
    return TH_OK;
}

static th_status ask_driver(block *fresh, th_cuda_pool *pool)
{
    if (fresh->bytes > pool->limit - pool->usage.reserved)
        return TH_EDEVICE_FULL;
    TH_TRY(TH_CU_CALL(cuMemAlloc, &fresh->address, fresh->bytes));
    pool->usage.reserved += fresh->bytes;
    return TH_OK;
}

static th_status reserve(block *fresh, th_cuda_pool *pool)
{
    th_status status = ask_driver(fresh, pool);
    if (status != TH_EDEVICE_FULL)
        return status;
    TH_TRY(free_cached(pool));
    return ask_driver(fresh, pool);
}

/* This uses plain malloc: th_alloc may run a collector, which would free a block under our lock. */
static th_status take_block(block **out, th_gpu *gpu, ptrdiff_t bytes)
{
    th_cuda_pool *pool = &gpu->pool;
    if (bytes > pool->capacity)
        return TH_EDEVICE_FULL;
    bytes = rounded(bytes);
    if (!(*out = take_cached(pool, bytes))) {
        if (!(*out = malloc(sizeof **out)))
            return th_fail(TH_ENOMEM, "not enough memory to describe a block");
        **out = (block){.gpu = gpu, .bytes = bytes};
        th_status status = TH_IN_CONTEXT(gpu, reserve(*out, pool));
        if (status != TH_OK) {
            free(*out);
            return status;
        }
    }
    pool->usage.allocated += (*out)->bytes;
    return TH_OK;
}

static th_status out_of_memory(const th_gpu *gpu, ptrdiff_t bytes)
{
    const th_cuda_pool *pool = &gpu->pool;
    return th_fail(TH_EDEVICE_FULL,
                   "CUDA out of memory: %s has no room for %td bytes. Tensors hold %td of its %td, "
                   "and the memory fraction allows %td",
                   gpu->device.name, bytes, pool->usage.allocated, pool->capacity, pool->limit);
}

static void release_block(void *context, void *data)
{
    block *cached = context;
    if (!data || th_cuda_forked)
        return;
    th_cuda_pool *pool = &cached->gpu->pool;
    pthread_mutex_lock(&pool->lock);
    cached->next = pool->cached[class_of(cached->bytes)];
    pool->cached[class_of(cached->bytes)] = cached;
    pool->usage.allocated -= cached->bytes;
    pthread_mutex_unlock(&pool->lock);
}

/* A storage's context is its block, or NULL if it is empty. */
static THAllocator allocator = {.free = release_block};

static th_status allocate(block **out, char **data, th_gpu *gpu, th_dtype dtype, ptrdiff_t size)
{
    ptrdiff_t bytes;
    *out = NULL;
    *data = NULL;
    TH_TRY(th_cuda_check_process());
    TH_TRY(th_count_bytes(&bytes, size, th_item_size(dtype)));
    if (bytes == 0)
        return TH_OK;
    pthread_mutex_lock(&gpu->pool.lock);
    th_status status = take_block(out, gpu, bytes);
    if (status == TH_EDEVICE_FULL)
        out_of_memory(gpu, bytes);
    pthread_mutex_unlock(&gpu->pool.lock);
    TH_TRY(status);
    *data = (char *)(uintptr_t)(*out)->address;
    return TH_OK;
}

th_status th_cuda_new_storage(th_storage **out, th_device *device, th_dtype dtype, ptrdiff_t size)
{
    block *fresh;
    char *data;
    TH_TRY(allocate(&fresh, &data, th_gpu_of(device), dtype, size));
    th_status status = th_storage_adopt(out, dtype, data, size, &allocator, fresh);
    if (status == TH_OK)
        th_storage_set_device(*out, device);
    else
        release_block(fresh, data);
    return status;
}

th_status th_cuda_resize_storage(th_storage *storage, th_dtype dtype, ptrdiff_t size)
{
    th_gpu *gpu = th_gpu_of(storage->device);
    block *fresh;
    char *data;
    TH_TRY(allocate(&fresh, &data, gpu, dtype, size));
    size_t kept = th_min(size, storage->size) * th_item_size(dtype);
    th_status status = TH_OK;
    if (kept > 0)
        status = TH_IN_CONTEXT(gpu, TH_CU_CALL(cuMemcpyDtoDAsync, th_cuda_address_of(data),
                                               th_cuda_address_of(storage->data), kept, NULL));
    if (status != TH_OK) {
        release_block(fresh, data);
        return status;
    }
    release_block(storage->allocatorContext, storage->data);
    storage->data = data;
    storage->size = size;
    storage->allocatorContext = fresh;
    return TH_OK;
}

th_cuda_usage th_cuda_memory_usage(th_device *device)
{
    th_cuda_pool *pool = &th_gpu_of(device)->pool;
    pthread_mutex_lock(&pool->lock);
    th_cuda_usage usage = pool->usage;
    pthread_mutex_unlock(&pool->lock);
    return usage;
}

void th_cuda_limit_memory(th_device *device, double fraction)
{
    th_cuda_pool *pool = &th_gpu_of(device)->pool;
    pthread_mutex_lock(&pool->lock);
    pool->limit = fraction * pool->capacity;
    pthread_mutex_unlock(&pool->lock);
}

th_status th_cuda_empty_cache(th_device *device)
{
    th_gpu *gpu = th_gpu_of(device);
    pthread_mutex_lock(&gpu->pool.lock);
    th_status status = TH_IN_CONTEXT(gpu, free_cached(&gpu->pool));
    pthread_mutex_unlock(&gpu->pool.lock);
    return status;
}
