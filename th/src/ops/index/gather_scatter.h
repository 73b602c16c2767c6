/* gather and scatter on the host. The index has elements, and every view is within its storage.
 * `indexed` has the index's shape except in `dim`, and `values` has that shape exactly. */
#pragma once

#include "ops/index/kernels/update.h"
#include "ops/index/selection.h"

th_status th_gather_scatter_check(const th_view *indexed, th_index index);

/* Scatters `values` into `indexed`, which has elements, or gathers them if `update` is NULL. An
 * index that is out of bounds counts as the first, and makes the result false. */
bool th_gather_scatter(const th_view *indexed, th_index index, const th_view *values,
                       const th_update *update);
