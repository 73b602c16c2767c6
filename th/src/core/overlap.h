/* Memory overlap, within a view (internal) or between two. It goes by address, so it sees through
 * two storages that borrow the same bytes. */
#pragma once

#include "core/loop.h"

/* Fails exactly if the view is read-only, or if two of its elements share a memory location. */
TH_ENGINE th_status th_check_no_internal_overlap(const th_view *view);

/* False only if a view, whose bounds have been checked, has no internal overlap. It is true too
 * for the rare strides that interleave without overlapping. */
bool th_may_overlap_internally(const th_view *view);

/* For a sorted loop: true if each step of operand 0 clears all the axes inside it, which rules out
 * internal overlap. */
bool th_loop_is_nested(const th_loop *loop);

/* False only if `operand` certainly shares no byte with operand 0. */
bool th_loop_may_overlap(const th_loop *loop, int operand);
/* True if `operand` has the addresses of operand 0, element for element. */
bool th_loop_fully_overlaps(const th_loop *loop, int operand);

/* The address just past the last element of a view that has some. */
TH_INLINE uintptr_t th_view_end(const th_view *view)
{
    long last = 0;
    for (int d = 0; d < view->rank; d++)
        last += (view->dim[d].size - 1) * view->dim[d].stride;
    return (uintptr_t)th_view_data(view) + (last + 1) * th_item_size(view->dtype);
}

/* False only if two views, whose bounds have been checked, certainly share no byte. */
TH_ENGINE bool th_views_may_overlap(const th_view *a, const th_view *b);
