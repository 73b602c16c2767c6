// cuDNN's dropout state, which here is the seed over and over.
#include <cudnn.h>

#include <algorithm>

#include "stand_in.h"

using Result = cudnnStatus_t;
static const size_t STATE_BYTES = 4096;

const char *cudnnGetErrorString(cudnnStatus_t)
{
    return "the stand-in refuses";
}

Result cudnnCreate(cudnnHandle_t *handle)
{
    CALLED;
    *handle = (cudnnHandle_t) new int(current_device());
    return CUDNN_STATUS_SUCCESS;
}

Result cudnnDropoutGetStatesSize(cudnnHandle_t, size_t *bytes)
{
    *bytes = STATE_BYTES;
    return CUDNN_STATUS_SUCCESS;
}

Result cudnnCreateDropoutDescriptor(cudnnDropoutDescriptor_t *descriptor)
{
    *descriptor = (cudnnDropoutDescriptor_t) new int;
    return CUDNN_STATUS_SUCCESS;
}

Result cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t descriptor)
{
    delete (int *)descriptor;
    return CUDNN_STATUS_SUCCESS;
}

Result cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t, cudnnHandle_t handle, float,
                                 void *states, size_t bytes, unsigned long long seed)
{
    CALLED;
    if (*(int *)handle != current_device() || bytes < STATE_BYTES ||
        !is_on_device(states, bytes, current_device()))
        return CUDNN_STATUS_BAD_PARAM;
    enqueue({states},
            [=] { std::fill_n((unsigned long long *)states, bytes / sizeof seed, seed); });
    return CUDNN_STATUS_SUCCESS;
}
