/* Opens NVIDIA's libraries on first use. A table is filled once its library has opened. */
#pragma once

#include "base/error.h"
#include "cuda/nvidia.h"

#define TH_NVIDIA_POINTER(Result, name, suffix, ...) Result (*name)(__VA_ARGS__);

extern struct th_driver {
    TH_DRIVER_FUNCTIONS(TH_NVIDIA_POINTER)
} th_driver;
extern struct th_nvrtc {
    TH_NVRTC_FUNCTIONS(TH_NVIDIA_POINTER)
} th_nvrtc;
extern struct th_cublas {
    TH_CUBLAS_FUNCTIONS(TH_NVIDIA_POINTER)
} th_cublas;
extern struct th_cudnn {
    TH_CUDNN_FUNCTIONS(TH_NVIDIA_POINTER)
} th_cudnn;

typedef enum { TH_DRIVER, TH_NVRTC, TH_CUBLAS, TH_CUDNN, TH_NVIDIA_LIBRARIES } th_nvidia_library;

/* The driver comes first, since the others must be no newer. */
th_status th_cuda_open(th_nvidia_library library);
