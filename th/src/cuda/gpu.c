/* Starts the driver and the GPUs, and keeps their contexts and streams in order. */
#include "cuda/gpu.h"

#include "base/memory.h"
#include "core/page_locked.h"
#include "cuda/backend.h"

enum { MAX_GPUS = 64 };

static const struct th_backend backend = {
    .copy = th_cuda_strided_copy,
    .map = th_cuda_map,
    .search = th_cuda_search,
    .reduce = th_cuda_reduce,
    .scan = th_cuda_scan,
    .matmul = th_cuda_matmul,
    .random = th_cuda_random,
    .gather_scatter = th_cuda_gather_scatter,
};

bool th_cuda_forked;
static int count;
static th_error start_failure;
static th_gpu *_Atomic gpus[MAX_GPUS];
static th_gpu *_Atomic first_started;

th_status th_cuda_check(int result, const char *function)
{
    if (result == 0)
        return TH_OK;
    const char *text = NULL;
    th_driver.cuGetErrorString(result, &text);
    return th_fail(result == TH_CUDA_ERROR_OUT_OF_MEMORY ? TH_EDEVICE_FULL : TH_EDEVICE,
                   "CUDA error %d in %s: %s", result, function, text ? text : "unknown error");
}

th_status th_cuda_check_process(void)
{
    if (TH_UNLIKELY(th_cuda_forked))
        return th_fail(TH_EDEVICE, "CUDA cannot be used in a process that was forked after CUDA "
                                   "started; use multiprocessing's 'spawn' start method");
    return TH_OK;
}

static void note_fork(void)
{
    th_cuda_forked = true;
}

static th_status find_gpus(void)
{
    TH_TRY(th_cuda_open(TH_DRIVER));
    int result = th_driver.cuInit(0), found = 0;
    if (result == 0)
        result = th_driver.cuDeviceGetCount(&found);
    if (found == 0) {
        const char *text = NULL;
        th_driver.cuGetErrorString(result, &text);
        return th_fail(TH_EDEVICE, "CUDA is not available: the NVIDIA driver offers no GPU (%s)",
                       text ? text : "unknown error");
    }
    pthread_atfork(NULL, NULL, note_fork);
    count = th_min(found, MAX_GPUS);
    return TH_OK;
}

static void start_driver(void)
{
    if (find_gpus() != TH_OK)
        start_failure = *th_last_error();
}

int th_cuda_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_driver);
    return count;
}

th_status th_cuda_enter(const th_gpu *gpu, void **previous)
{
    TH_TRY(th_cuda_check_process());
    TH_TRY(TH_CU_CALL(cuCtxGetCurrent, previous));
    return *previous == gpu->context ? TH_OK : TH_CU_CALL(cuCtxSetCurrent, gpu->context);
}

/* Other libraries take their current device from the thread's context, and 0 if it has none. */
th_status th_cuda_leave(const th_gpu *gpu, void *previous, th_status status)
{
    if (previous != gpu->context && (previous || gpu->device.index != 0))
        th_driver.cuCtxSetCurrent(previous);
    return status;
}

th_status th_cuda_synchronize(th_device *device)
{
    return TH_IN_CONTEXT(th_gpu_of(device), TH_CU_CALL(cuCtxSynchronize));
}

th_status th_cuda_empty_caches(void)
{
    TH_TRY(th_cuda_check_process());
    for (int i = 0; i < MAX_GPUS; i++)
        if (gpus[i])
            TH_TRY(th_cuda_empty_cache(&gpus[i]->device));
    return TH_OK;
}

static bool register_pages(void *start, size_t bytes)
{
    return TH_IN_CONTEXT(first_started, TH_CU_CALL(cuMemHostRegister, start, bytes,
                                                   TH_CU_MEMHOSTREGISTER_PORTABLE)) == TH_OK;
}

static void unregister_pages(void *start)
{
    for (int i = 0; i < count; i++)
        if (gpus[i])
            th_cuda_synchronize(&gpus[i]->device);
    TH_IN_CONTEXT(first_started, TH_CU_CALL(cuMemHostUnregister, start));
}

static th_status describe(th_gpu *gpu, int index)
{
    int handle, major, minor;
    size_t capacity;
    TH_TRY(TH_CU_CALL(cuDeviceGet, &handle, index));
    TH_TRY(TH_CU_CALL(cuDeviceGetAttribute, &major, TH_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                      handle));
    TH_TRY(TH_CU_CALL(cuDeviceGetAttribute, &minor, TH_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                      handle));
    TH_TRY(TH_CU_CALL(cuDeviceTotalMem, &capacity, handle));
    *gpu = (th_gpu){
        .device = {index, "", th_cuda_new_storage, th_cuda_resize_storage, &backend},
        .architecture = 10 * major + minor,
        .pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .capacity = capacity, .limit = capacity},
        .compiling = PTHREAD_MUTEX_INITIALIZER,
        .handles = PTHREAD_MUTEX_INITIALIZER,
    };
    snprintf(gpu->device.name, sizeof gpu->device.name, "cuda:%d", index);
    TH_TRY(TH_CU_CALL(cuDeviceGetName, gpu->model, sizeof gpu->model - 1, handle));
    return TH_CU_CALL(cuDevicePrimaryCtxRetain, &gpu->context, handle);
}

static th_status start_gpu(int index)
{
    static const th_page_locker locker = {register_pages, unregister_pages};
    th_gpu *gpu;
    TH_TRY(th_alloc(&gpu, sizeof *gpu));
    th_status status = describe(gpu, index);
    if (status != TH_OK) {
        th_free(gpu);
        return status;
    }
    if (!first_started)
        first_started = gpu;
    gpus[index] = gpu;
    th_set_page_locker(&locker);
    return TH_OK;
}

static th_status check_driver(void)
{
    if (th_cuda_count() > 0)
        return th_cuda_check_process();
    *th_last_error() = start_failure;
    return start_failure.status;
}

th_status th_cuda_device(th_device **device, long index)
{
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    TH_TRY(check_driver());
    if (index < 0 || index >= count)
        return th_fail(TH_EDEVICE, "there is no device cuda:%ld, as the last is cuda:%d", index,
                       count - 1);
    if (!gpus[index]) {
        pthread_mutex_lock(&starting);
        th_status status = gpus[index] ? TH_OK : start_gpu(index);
        pthread_mutex_unlock(&starting);
        TH_TRY(status);
    }
    *device = &gpus[index]->device;
    return TH_OK;
}

th_status th_cuda_device_at(th_device **device, const void *address)
{
    int index;
    TH_TRY(check_driver());
    TH_TRY(TH_CU_CALL(cuPointerGetAttribute, &index, TH_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                      th_cuda_address_of(address)));
    return th_cuda_device(device, index);
}

const char *th_cuda_model(const th_device *device)
{
    return th_gpu_of(device)->model;
}

static th_status order_streams(void *later, void *earlier)
{
    void *event;
    TH_TRY(TH_CU_CALL(cuEventCreate, &event, TH_CU_EVENT_DISABLE_TIMING));
    th_status status = TH_CU_CALL(cuEventRecord, event, earlier);
    if (status == TH_OK)
        status = TH_CU_CALL(cuStreamWaitEvent, later, event, 0);
    th_driver.cuEventDestroy(event);
    return status;
}

th_status th_cuda_order_streams(th_device *device, void *later, void *earlier)
{
    return TH_IN_CONTEXT(th_gpu_of(device), order_streams(later, earlier));
}
