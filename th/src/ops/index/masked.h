/* masked_select, masked_fill, masked_scatter and nonzero. A mask selects the elements where it is
 * not zero, and broadcasts to the tensor's shape. It and `src` are read as they were before the
 * call. A failure changes nothing. */
#pragma once

#include "ops/index/selection.h"

/* Torch7 allows a mask only 0 and 1. */
typedef enum { TH_ANY_FLAGS, TH_ONLY_ONES } th_flag_rule;

/* `mask` covers the first dimensions of `indexed`. */
th_status th_select_marked(th_selection *selection, const th_view *indexed, const th_view *mask,
                           th_flag_rule rule);

/* These make `result` a view of a new storage, which the caller must release. */
TH_ENGINE th_status th_masked_select(th_view *result, const th_view *src, const th_view *mask);
/* A row of coordinates for each nonzero element, in row-major order. The columns are contiguous. */
TH_ENGINE th_status th_nonzero(th_view *result, const th_view *mask);

TH_ENGINE th_status th_masked_fill(const th_view *dst, const th_view *mask, const void *value,
                                   th_flag_rule rule);
/* The selected elements take the first ones of `src`, each side in its own row-major order. */
TH_ENGINE th_status th_masked_scatter(const th_view *dst, const th_view *mask, const th_view *src,
                                      th_flag_rule rule);
