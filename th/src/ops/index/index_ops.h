/* The operations that take one index tensor. They need no plan: each checks and then does its work,
 * and a failure changes nothing but a new result.
 *
 * The index is given as a view, and its `dim` is one that the indexed tensor has. A 0-dim operand
 * counts as shape (1,). All but the index have one dtype. Duplicate indices are updated in order,
 * on any number of threads. `src` and the index are read as they were before the call, but the
 * `dst` of a read must overlap neither them nor itself. */
#pragma once

#include "ops/index/advanced.h"

/* index_select, or take if the indices are flat. `dst` has the shape of the result. */
TH_ENGINE th_status th_index_select(const th_view *dst, const th_view *src, th_index index,
                                    th_purpose mode);

/* index_add and index_copy: updates the slices of `dst` that a vector lists with those of `src`. */
TH_ENGINE th_status th_index_update(const th_view *dst, th_index index, const th_view *src,
                                    th_update update);
TH_ENGINE th_status th_index_fill(const th_view *dst, th_index index, const void *value);

/* gather and scatter. Each index stands for the element with its own coordinates, except in `dim`,
 * where it gives the coordinate. `dst` has the shape of the index. */
TH_ENGINE th_status th_gather_along(const th_view *dst, const th_view *src, th_index index,
                                    th_purpose mode);
/* `src` is at least as large as the index. */
TH_ENGINE th_status th_scatter_along(const th_view *dst, th_index index, const th_view *src,
                                     th_update update);
TH_ENGINE th_status th_scatter_value(const th_view *dst, th_index index, const void *value,
                                     th_update update);
