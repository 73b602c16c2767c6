/* Copies between any two types, layouts and devices. The source is read as it was before the call,
 * however the two overlap. */
#pragma once

#include "core/plan.h"

/* PyTorch's rule: `src` broadcasts to the shape of `dst`. */
TH_ENGINE th_status th_plan_copy(th_plan *plan, const th_view *dst, const th_view *src);
/* Torch7's rule: equal counts, each side in its own row-major order. */
TH_ENGINE th_status th_plan_copy_paired(th_plan *plan, const th_view *dst, const th_view *src);
/* Reverses the dimensions that are marked. `dst` is new memory of the same shape. */
TH_ENGINE th_status th_plan_flip(th_plan *plan, const th_view *dst, const th_view *src,
                                 const int *reversed);
/* `value` is one element of the type of `dst`, whose elements may share cells. */
TH_ENGINE th_status th_plan_fill(th_plan *plan, const th_view *dst, const void *value);

/* Each does its work at once if that costs less than planning it, and says whether it did. */
TH_ENGINE bool th_fill_if_small(const th_view *dst, const void *value);
TH_ENGINE bool th_copy_if_small(const th_view *dst, const th_view *src);

/* Fails unless `src` broadcasts to the shape of `dst`. */
th_status th_check_broadcast(const th_view *src, const th_view *dst);

/* Plan and run in one step. Only a copy between pinned memory and a device can return early. */
TH_ENGINE th_status th_copy(const th_view *dst, const th_view *src, bool may_return_early);
TH_ENGINE th_status th_copy_paired(const th_view *dst, const th_view *src);
/* Makes `copy` a row-major copy on the same device, whose storage the caller must release. */
th_status th_copy_aside(th_view *copy, const th_view *src);
/* The elements of `src` in row-major order, as `dtype`, in a block for the caller to th_free. */
th_status th_copy_out(void *block, th_dtype dtype, const th_view *src);
