/* A dense view as planes of positions. */
#pragma once

#include "core/view.h"

typedef struct {
    long planes, positions;
    long inner; /* the elements in a position: the channels if they come last, and otherwise 1 */
} th_plane_layout;

static inline th_plane_layout th_plane_layout_of(const th_view *view, int dims, bool channels_last)
{
    long positions = 1, inner = channels_last ? view->dim[1].size : 1;
    for (int d = view->rank - dims; d < view->rank; d++)
        positions *= view->dim[d].size;
    return (th_plane_layout){th_view_count(view) / (positions * inner), positions, inner};
}
