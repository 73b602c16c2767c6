/* What a device does in place of the host's kernels. The operations check, and plan their loops, as
 * they do for the host. Each function queues its work and returns, and has at least one result. */
#pragma once

#include "core/device.h"
#include "ops/index/kernels/update.h"
#include "ops/index/selection.h"
#include "ops/linalg/matmul_job.h"
#include "ops/pointwise/pointwise.h"
#include "ops/random/random.h"
#include "ops/reduce/reduce.h"

struct th_backend {
    /* Copies operand 1, in `from`, to operand 0, in `to`, however they overlap. One of them is on
     * a device. The host's side is finished with on return, unless it may return early. */
    th_status (*transfer)(th_loop *loop, const th_storage *to, const th_storage *from,
                          bool may_return_early);
    /* As th_map_loop, with any overlap. An input in the host's memory is one element. */
    th_status (*map)(th_device *device, th_loop *loop, const th_pointwise *call);
    /* As th_search_loop. It waits for the answer. */
    th_status (*search)(th_device *device, bool *found, bool wanted, th_loop *loop,
                        const th_pointwise *call);
    /* The loops are those of th_panels_sort. Elements are converted straight to `working`. */
    th_status (*reduce)(th_device *device, th_reduction kind, double parameter, th_dtype working,
                        const th_loop *kept, const th_loop *reduced, bool has_values,
                        bool has_positions);
    /* As th_scan. */
    th_status (*scan)(const th_view *dst, const th_view *src, int dim, bool product);
    /* As th_run_product. */
    th_status (*multiply)(th_device *device, th_product_job *job);
    /* For a merged loop, and a source whose parameters do not vary. */
    th_status (*draw)(th_device *device, const th_loop *loop, const th_source *source,
                      bool permutes);
    /* As th_along_check and then th_along_move, with any overlap. `packed` may be one element in
     * the host's memory. */
    th_status (*pick)(const th_view *table, th_index index, const th_view *packed,
                      const th_update *update);
};

/* The backend that copies between two storages, or NULL if both are the host's. */
static inline const struct th_backend *th_backend_between(const th_storage *a, const th_storage *b)
{
    th_device *device = th_storage_device(a) ? th_storage_device(a) : th_storage_device(b);
    return device ? device->backend : NULL;
}
