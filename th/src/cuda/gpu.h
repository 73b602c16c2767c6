/* What the files of this folder share about one GPU. */
#pragma once

#include <pthread.h>

#include "cuda/cuda.h"
#include "cuda/libraries.h"

enum { TH_CUDA_SIZE_CLASSES = 64 * 8, TH_CUDA_KERNEL_BUCKETS = 1024 };

typedef struct {
    pthread_mutex_t lock;
    th_cuda_usage usage;
    ptrdiff_t capacity, limit;
    struct th_cuda_block *cached[TH_CUDA_SIZE_CLASSES];
} th_cuda_pool;

typedef struct {
    th_device device;
    void *context;
    int architecture; /* 90 for compute capability 9.0 */
    char model[256];
    th_cuda_pool pool;
    pthread_mutex_t compiling;
    struct th_cuda_kernel *_Atomic kernels[TH_CUDA_KERNEL_BUCKETS];
    pthread_mutex_t handles; /* held while either of the next two is made or used */
    void *cublas, *cudnn;
} th_gpu;

static inline th_gpu *th_gpu_of(const th_device *device)
{
    return (th_gpu *)device;
}

static inline th_cuda_address th_cuda_address_of(const void *data)
{
    return (uintptr_t)data;
}

/* Set in the child of a process that had started CUDA. Its locks may be held forever there. */
extern bool th_cuda_forked;
th_status th_cuda_check_process(void);

/* Turns what the driver's `function` gave into a status. */
th_status th_cuda_check(int result, const char *function);

/* Between these, the GPU's context is the thread's. Leaving passes `status` on. */
th_status th_cuda_enter(const th_gpu *gpu, void **previous);
th_status th_cuda_leave(const th_gpu *gpu, void *previous, th_status status);

/* Evaluates a status in the GPU's context. */
#define TH_IN_CONTEXT(gpu, work)                                                                   \
    ({                                                                                             \
        void *previous_;                                                                           \
        th_status entered_ = th_cuda_enter(gpu, &previous_);                                       \
        entered_ == TH_OK ? th_cuda_leave(gpu, previous_, work) : entered_;                        \
    })

#define TH_CU_CALL(function, ...) th_cuda_check(th_driver.function(__VA_ARGS__), #function)

/* Evaluates it again with the cache emptied, if the GPU was full. */
#define TH_RETRY_ON_OOM(gpu, work)                                                                 \
    ({                                                                                             \
        th_status first_ = work;                                                                   \
        first_ == TH_EDEVICE_FULL &&th_cuda_empty_cache(&(gpu)->device) == TH_OK ? work : first_;  \
    })

th_status th_cuda_new_storage(th_storage **out, th_device *device, th_dtype dtype, ptrdiff_t size);
th_status th_cuda_resize_storage(th_storage *storage, th_dtype dtype, ptrdiff_t size);

/* Compiles source that may include the files of cuda/device, and loads its `kernel` into the GPU's
 * context, which is the thread's. */
th_status th_cuda_compile(void **function, th_gpu *gpu, const char *source);
