/* NVIDIA's GPUs as devices. All work goes to the default stream of each one's primary context,
 * which PyTorch and CuPy use too. Any thread may call these. */
#pragma once

#include "core/device.h"

/* Folders to look in for libraries before the system's. The list ends with NULL, and must last. */
TH_ENGINE void th_cuda_search_in(const char *const *folders);

/* Returns 0 where CUDA cannot start. */
TH_ENGINE int th_cuda_count(void);
/* Starts a GPU if need be. From then on, new page-locked memory is registered with the driver. */
TH_ENGINE th_status th_cuda_device(th_device **device, long index);
/* The GPU that has an address of someone else's. */
TH_ENGINE th_status th_cuda_device_at(th_device **device, const void *address);
TH_ENGINE const char *th_cuda_model(const th_device *device);

TH_ENGINE th_status th_cuda_synchronize(th_device *device);
/* Makes later work on one stream wait for what is on another now. NULL is the default stream. */
TH_ENGINE th_status th_cuda_order_streams(th_device *device, void *later, void *earlier);

typedef struct {
    ptrdiff_t allocated; /* in blocks that storages hold */
    ptrdiff_t reserved;  /* that and the cache */
} th_cuda_usage;

TH_ENGINE th_cuda_usage th_cuda_memory_usage(th_device *device);
/* Caps later reservations. What is held already stays. */
TH_ENGINE void th_cuda_limit_memory(th_device *device, double fraction);
th_status th_cuda_empty_cache(th_device *device);
/* Of every GPU that has started. */
TH_ENGINE th_status th_cuda_empty_caches(void);

TH_ENGINE bool th_cuda_has_cudnn(void);
/* Makes a storage of bytes. */
TH_ENGINE th_status th_cuda_dropout_state(th_storage **out, th_device *device, float dropout,
                                          unsigned long seed);
