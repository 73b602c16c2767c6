/* The functions of the backend, which ops/backend.h describes. */
#pragma once

#include "cuda/launch.h"
#include "ops/backend.h"
#include "ops/index/kernels/update.h"
#include "ops/index/selection.h"
#include "ops/linalg/matmul_job.h"
#include "ops/pointwise/pointwise.h"
#include "ops/random/random.h"
#include "ops/reduce/reduce.h"

th_status th_cuda_strided_copy(th_loop *loop, const th_storage *to, const th_storage *from,
                               bool non_blocking);
th_status th_cuda_map(th_device *device, th_loop *loop, const th_pointwise *call);
th_status th_cuda_search(th_device *device, bool *found, bool wanted, th_loop *loop,
                         const th_pointwise *call);
th_status th_cuda_reduce(th_device *device, int kind, double parameter, th_dtype working,
                         const th_loop *kept, const th_loop *reduced, bool has_values,
                         bool has_indices);
th_status th_cuda_scan(const th_view *dst, const th_view *src, int dim, bool product);
th_status th_cuda_matmul(th_device *device, th_matmul_job *job);
th_status th_cuda_random(th_device *device, const th_loop *loop, const th_random_source *source,
                         bool permutes);
th_status th_cuda_gather_scatter(const th_view *table, th_index index, const th_view *packed,
                                 const th_update *update);
