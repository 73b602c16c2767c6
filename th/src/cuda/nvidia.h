/* What we use of NVIDIA's libraries, so that building needs none of their headers. Handles are
 * opaque pointers and enumerations are ints. A test compares each line with the headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef unsigned long long th_cuda_address;

/* The result, the name in NVIDIA's header, the suffix of its symbol, and the parameters. */
#define TH_DRIVER_FUNCTIONS(X)                                                                     \
    X(int, cuInit, , unsigned)                                                                     \
    X(int, cuDriverGetVersion, , int *)                                                            \
    X(int, cuGetErrorString, , int, const char **)                                                 \
    X(int, cuDeviceGetCount, , int *)                                                              \
    X(int, cuDeviceGet, , int *, int)                                                              \
    X(int, cuDeviceGetName, , char *, int, int)                                                    \
    X(int, cuDeviceGetAttribute, , int *, int, int)                                                \
    X(int, cuDeviceTotalMem, _v2, size_t *, int)                                                   \
    X(int, cuDevicePrimaryCtxRetain, , void **, int)                                               \
    X(int, cuCtxGetCurrent, , void **)                                                             \
    X(int, cuCtxSetCurrent, , void *)                                                              \
    X(int, cuCtxSynchronize, , void)                                                               \
    X(int, cuMemAlloc, _v2, th_cuda_address *, size_t)                                             \
    X(int, cuMemFree, _v2, th_cuda_address)                                                        \
    X(int, cuMemHostRegister, _v2, void *, size_t, unsigned)                                       \
    X(int, cuMemHostUnregister, , void *)                                                          \
    X(int, cuPointerGetAttribute, , void *, int, th_cuda_address)                                  \
    X(int, cuMemcpyHtoD, _v2, th_cuda_address, const void *, size_t)                               \
    X(int, cuMemcpyDtoH, _v2, void *, th_cuda_address, size_t)                                     \
    X(int, cuMemcpyHtoDAsync, _v2, th_cuda_address, const void *, size_t, void *)                  \
    X(int, cuMemcpyDtoHAsync, _v2, void *, th_cuda_address, size_t, void *)                        \
    X(int, cuMemcpyDtoDAsync, _v2, th_cuda_address, th_cuda_address, size_t, void *)               \
    X(int, cuMemcpyPeer, , th_cuda_address, void *, th_cuda_address, void *, size_t)               \
    X(int, cuModuleLoadData, , void **, const void *)                                              \
    X(int, cuModuleGetFunction, , void **, void *, const char *)                                   \
    X(int, cuLaunchKernel, , void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
      unsigned, void *, void **, void **)                                                          \
    X(int, cuEventCreate, , void **, unsigned)                                                     \
    X(int, cuEventRecord, , void *, void *)                                                        \
    X(int, cuEventDestroy, _v2, void *)                                                            \
    X(int, cuStreamWaitEvent, , void *, void *, unsigned)

#define TH_NVRTC_FUNCTIONS(X)                                                                      \
    X(const char *, nvrtcGetErrorString, , int)                                                    \
    X(int, nvrtcGetNumSupportedArchs, , int *)                                                     \
    X(int, nvrtcGetSupportedArchs, , int *)                                                        \
    X(int, nvrtcCreateProgram, , void **, const char *, const char *, int, const char *const *,    \
      const char *const *)                                                                         \
    X(int, nvrtcDestroyProgram, , void **)                                                         \
    X(int, nvrtcCompileProgram, , void *, int, const char *const *)                                \
    X(int, nvrtcGetProgramLogSize, , void *, size_t *)                                             \
    X(int, nvrtcGetProgramLog, , void *, char *)                                                   \
    X(int, nvrtcGetCUBINSize, , void *, size_t *)                                                  \
    X(int, nvrtcGetCUBIN, , void *, char *)                                                        \
    X(int, nvrtcGetPTXSize, , void *, size_t *)                                                    \
    X(int, nvrtcGetPTX, , void *, char *)

#define TH_CUBLAS_FUNCTIONS(X)                                                                     \
    X(const char *, cublasGetStatusString, , int)                                                  \
    X(int, cublasCreate, _v2, void **)                                                             \
    X(int, cublasSetMathMode, , void *, int)                                                       \
    X(int, cublasGemmEx_64, , void *, int, int, int64_t, int64_t, int64_t, const void *,           \
      const void *, int, int64_t, const void *, int, int64_t, const void *, void *, int, int64_t,  \
      int, int)                                                                                    \
    X(int, cublasGemmStridedBatchedEx_64, , void *, int, int, int64_t, int64_t, int64_t,           \
      const void *, const void *, int, int64_t, long long, const void *, int, int64_t, long long,  \
      const void *, void *, int, int64_t, long long, int64_t, int, int)

#define TH_CUDNN_FUNCTIONS(X)                                                                      \
    X(const char *, cudnnGetErrorString, , int)                                                    \
    X(int, cudnnCreate, , void **)                                                                 \
    X(int, cudnnDropoutGetStatesSize, , void *, size_t *)                                          \
    X(int, cudnnCreateDropoutDescriptor, , void **)                                                \
    X(int, cudnnDestroyDropoutDescriptor, , void *)                                                \
    X(int, cudnnSetDropoutDescriptor, , void *, void *, float, void *, size_t, unsigned long long)

/* Every library's status for success is 0. */
#define TH_NVIDIA_CONSTANTS(X)                                                                     \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                                      \
    X(CU_MEMHOSTREGISTER_PORTABLE, 1)                                                              \
    X(CU_EVENT_DISABLE_TIMING, 2)                                                                  \
    X(CUDA_R_32F, 0)                                                                               \
    X(CUDA_R_64F, 1)                                                                               \
    X(CUDA_R_16F, 2)                                                                               \
    X(CUDA_R_16BF, 14)                                                                             \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3)                                                               \
    X(CUBLAS_OP_N, 0)                                                                              \
    X(CUBLAS_OP_T, 1)                                                                              \
    X(CUBLAS_GEMM_DEFAULT, -1)                                                                     \
    X(CUBLAS_COMPUTE_32F, 68)                                                                      \
    X(CUBLAS_COMPUTE_64F, 70)                                                                      \
    X(CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16)

#define TH_NVIDIA_CONSTANT(name, value) TH_##name = value,
enum { TH_NVIDIA_CONSTANTS(TH_NVIDIA_CONSTANT) };
