/* The operations that take one index tensor. They need no plan: each checks and then does its work,
 * and a failure changes nothing but a new result.
 *
 * The index is given as a view, and its `dim` is one that the indexed tensor has. A 0-dim operand
 * counts as size [1]. All but the index have one type. Where positions repeat, they are updated in
 * the index's order on any number of threads. `src` and the index are read as they were before the
 * call, but the `dst` of a read must share no memory with them or within itself. */
#pragma once

#include "ops/index/advanced.h"

/* The slices of `src` that a vector lists, or the elements that flat positions do. `dst` has the
 * shape of the result. */
TH_ENGINE th_status th_index_select(const th_view *dst, const th_view *src, th_index index,
                                    th_purpose purpose);

/* Updates the slices of `dst` that a vector lists with those of `src`. */
TH_ENGINE th_status th_index_update(const th_view *dst, th_index index, const th_view *src,
                                    th_update update);
TH_ENGINE th_status th_index_fill(const th_view *dst, th_index index, const void *value);

/* Here each entry of the index stands for one element: the one with the entry's own coordinates,
 * except in `dim`, where the entry gives the position. `dst` has the shape of the index. */
TH_ENGINE th_status th_gather_along(const th_view *dst, const th_view *src, th_index index,
                                    th_purpose purpose);
/* `src` is at least as large as the index. */
TH_ENGINE th_status th_scatter_along(const th_view *dst, th_index index, const th_view *src,
                                     th_update update);
TH_ENGINE th_status th_scatter_value(const th_view *dst, th_index index, const void *value,
                                     th_update update);
