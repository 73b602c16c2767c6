#include "cuda/gpu.h"

static th_status check(int result, const char *function)
{
    if (result == 0)
        return TH_OK;
    return th_fail(TH_EDEVICE, "cuDNN error in %s: %s", function,
                   th_cudnn.cudnnGetErrorString(result));
}

#define CALL(function, ...) check(th_cudnn.function(__VA_ARGS__), #function)

bool th_cuda_has_cudnn(void)
{
    return th_cuda_count() > 0 && !th_cuda_forked && th_cuda_open(TH_CUDNN) == TH_OK;
}

static th_status seed_states(th_gpu *gpu, th_storage *states, float dropout, unsigned long seed)
{
    void *descriptor;
    TH_TRY(CALL(cudnnCreateDropoutDescriptor, &descriptor));
    th_status status = CALL(cudnnSetDropoutDescriptor, descriptor, gpu->cudnn, dropout,
                            states->data, states->size, seed);
    th_cudnn.cudnnDestroyDropoutDescriptor(descriptor);
    return status;
}

static th_status make_state(th_storage **out, th_gpu *gpu, float dropout, unsigned long seed)
{
    size_t bytes;
    if (!gpu->cudnn) {
        void *handle;
        TH_TRY(CALL(cudnnCreate, &handle));
        gpu->cudnn = handle;
    }
    TH_TRY(CALL(cudnnDropoutGetStatesSize, gpu->cudnn, &bytes));
    TH_TRY(th_storage_new_on(out, &gpu->device, TH_Byte, bytes));
    th_status status = seed_states(gpu, *out, dropout, seed);
    if (status != TH_OK)
        th_storage_release(*out);
    return status;
}

th_status th_cuda_dropout_state(th_storage **out, th_device *device, float dropout,
                                unsigned long seed)
{
    th_gpu *gpu = th_gpu_of(device);
    TH_TRY(th_cuda_open(TH_CUDNN));
    pthread_mutex_lock(&gpu->handles);
    th_status status = TH_IN_CONTEXT(gpu, make_state(out, gpu, dropout, seed));
    pthread_mutex_unlock(&gpu->handles);
    return status;
}
