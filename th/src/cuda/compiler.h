#pragma once

#include "cuda/gpu.h"

/* Compiles source that may include the files of cuda/device, and loads its `kernel` into the GPU's
 * context, which is the thread's. */
th_status th_cuda_compile(void **function, th_gpu *gpu, const char *source);
