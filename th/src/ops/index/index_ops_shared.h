/* What the files behind ops/index/index_ops.h share. */
#pragma once

#include "ops/index/index_ops.h"

/* Makes `copy` the same view, but of shape (1,) if it is 0-dim. */
static inline th_view *th_at_least_1d(th_view *copy, const th_view *view)
{
    th_view_copy(copy, view);
    if (copy->rank == 0)
        copy->dim[copy->rank++] = (th_dim){1, 1};
    return copy;
}

/* Likewise for an index, which must not have more dimensions. */
static inline th_status th_index_as_vector(th_view *vector, th_index *index)
{
    index->view = th_at_least_1d(vector, index->view);
    if (vector->rank > 1)
        return th_fail(TH_EINDEX, "the index must be a vector, got shape %s",
                       th_view_text(vector).str);
    return TH_OK;
}

/* index_select and the updates, once the shapes have been checked. */
th_status th_take_slices(const th_view *dst, const th_view *src, th_index index, th_purpose mode);
th_status th_put_slices(const th_view *dst, th_index index, const th_view *src, th_update update);
/* Either of those on a device. `update` is NULL for a read. */
th_status th_move_slices_on_device(const th_view *indexed, th_index index, const th_view *slices,
                                   const th_update *update);

/* Below, the index has elements, and every view is within its storage. `indexed` has the index's
 * shape except in `dim`, and `values` has that shape exactly. */

th_status th_gather_scatter_check(const th_view *indexed, th_index index);

/* Scatters `values` into `indexed`, which has elements, or gathers them if `update` is NULL. An
 * index that is out of bounds counts as the first, and makes the result false. */
bool th_gather_scatter(const th_view *indexed, th_index index, const th_view *values,
                       const th_update *update);
