/* The operations that take a mask, which marks the elements where it is not zero. Each checks and
 * then does its work, and a failure changes nothing. The mask broadcasts to the tensor's shape, and
 * it and `src` are read as they were before the call. */
#pragma once

#include "core/view.h"

/* These make `result` a view of a new storage, which the caller must release. */
TH_ENGINE th_status th_masked_select(th_view *result, const th_view *src, const th_view *mask);
/* A row of coordinates for each marked element, in row-major order. The columns are dense. */
TH_ENGINE th_status th_nonzero(th_view *result, const th_view *mask);

TH_ENGINE th_status th_masked_fill(const th_view *dst, const th_view *mask, const void *value);
/* The marked elements take the first ones of `src`, each side in its own row-major order. */
TH_ENGINE th_status th_masked_scatter(const th_view *dst, const th_view *mask, const th_view *src);
