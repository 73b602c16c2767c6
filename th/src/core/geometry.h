/* View operations, shared by the Torch7 and Python interfaces. Each checks dimensions and indices
 * by its own rules first; these fail only where a shape does not fit or a number overflows. */
#pragma once

#include "core/view.h"

static inline void th_view_transpose(th_view *view, int a, int b)
{
    th_dim saved = view->dim[a];
    view->dim[a] = view->dim[b];
    view->dim[b] = saved;
}

/* `length` slices along `dim`, `step` apart. */
TH_ENGINE th_status th_view_slice(th_view *view, int dim, long start, long length, long step);
/* Keeps one slice and removes `dim`. */
TH_ENGINE void th_view_select(th_view *view, int dim, long index);
/* Removes every dimension of size 1. */
TH_ENGINE void th_view_squeeze(th_view *view);
TH_ENGINE th_status th_view_unsqueeze(th_view *view, int dim);
/* Windows of `size` slices, `step` apart. The window is the new last dimension. */
TH_ENGINE th_status th_view_unfold(th_view *view, int dim, long size, long step);
TH_ENGINE th_status th_view_diagonal(th_view *view, long offset, int a, int b);

/* Below, `shape` is a view of which only the sizes are read. */

/* Broadcasts dimensions of size 1 and adds leading ones. A size of -1 keeps what is there. */
TH_ENGINE th_status th_view_expand(th_view *view, const th_view *shape);
/* Broadcasts `shape` with `other`, in place. */
TH_ENGINE th_status th_shape_broadcast(th_view *shape, const th_view *other);
/* Infers the one size that may be -1, and checks that `shape` holds `count` elements. */
TH_ENGINE th_status th_shape_infer(th_view *shape, long count);
/* Turns `shape`, of equal count, into a view of `source` in the same row-major order. Returns false
 * if no strides can do that. */
TH_ENGINE bool th_view_reshape(th_view *shape, const th_view *source);
