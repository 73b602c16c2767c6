/* A device's kernels. Each operation checks its operands and plans its loops as for the host, and
 * then calls one of these, which queues the work and returns. A result is never empty. */
#pragma once

#include "core/device.h"
#include "core/loop.h"

/* Only declared, so that no family sees another through this file. */
typedef struct th_index th_index;
typedef struct th_matmul_job th_matmul_job;
typedef struct th_pointwise th_pointwise;
typedef struct th_random_source th_random_source;
typedef struct th_update th_update;

struct th_backend {
    /* Copies operand 1, in `from`, to operand 0, in `to`, however they overlap. One of them is on
     * a device. The host's memory is free again on return, unless the copy is non-blocking. */
    th_status (*copy)(th_loop *loop, const th_storage *to, const th_storage *from,
                      bool non_blocking);
    /* A pointwise operation, with any overlap. An input in the host's memory is one element. */
    th_status (*map)(th_device *device, th_loop *loop, const th_pointwise *call);
    /* Whether a pointwise test gives `wanted` anywhere. It waits for the answer. */
    th_status (*search)(th_device *device, bool *found, bool wanted, th_loop *loop,
                        const th_pointwise *call);
    /* `kind` is a th_reduction. The loops are those of ops/reduce/tiling.h. Elements are converted
     * straight to `working`. */
    th_status (*reduce)(th_device *device, int kind, double parameter, th_dtype working,
                        const th_loop *kept, const th_loop *reduced, bool has_values,
                        bool has_indices);
    /* A cumulative sum or product. */
    th_status (*scan)(const th_view *dst, const th_view *src, int dim, bool product);
    /* A batch of matmuls. */
    th_status (*matmul)(th_device *device, th_matmul_job *job);
    /* A random fill, for a merged loop and a source whose parameters do not vary. */
    th_status (*random)(th_device *device, const th_loop *loop, const th_random_source *source,
                        bool permutes);
    /* A gather, or with `update` a scatter, with any overlap. It checks the indices. `packed` has
     * their shape, and may be one element in the host's memory. */
    th_status (*gather_scatter)(const th_view *table, th_index index, const th_view *packed,
                                const th_update *update);
};
