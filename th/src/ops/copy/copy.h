/* Copies between any two dtypes, layouts and devices. The source is read as it was before the call,
 * however the two overlap. */
#pragma once

#include "core/plan.h"

/* PyTorch's rule: `src` broadcasts to the shape of `dst`. */
TH_ENGINE th_status th_plan_copy(th_plan *plan, const th_view *dst, const th_view *src);
/* Torch7's rule: equal element counts, each side in its own row-major order. */
TH_ENGINE th_status th_plan_copy_paired(th_plan *plan, const th_view *dst, const th_view *src);
/* Flips each dimension d for which `reversed[d]` is set. `dst` is new memory of the same shape. */
TH_ENGINE th_status th_plan_flip(th_plan *plan, const th_view *dst, const th_view *src,
                                 const int *reversed);
/* `value` is one element of the dtype of `dst`, which may have internal overlap. */
TH_ENGINE th_status th_plan_fill(th_plan *plan, const th_view *dst, const void *value);

/* Fast paths for small contiguous operands, which skip planning. False means nothing was done. */
TH_ENGINE bool th_try_fast_fill(const th_view *dst, const void *value);
TH_ENGINE bool th_try_fast_copy(const th_view *dst, const th_view *src);

/* Fails unless `src` broadcasts to the shape of `dst`. */
th_status th_check_broadcast(const th_view *src, const th_view *dst);

/* Plan and run in one step. Only a copy between pinned memory and a device can return early. */
TH_ENGINE th_status th_copy(const th_view *dst, const th_view *src, bool may_return_early);
TH_ENGINE th_status th_copy_paired(const th_view *dst, const th_view *src);
/* Each makes a contiguous view of a new storage on the same device, which the caller releases. */
th_status th_empty_like(th_view *view, const th_view *like, th_dtype dtype);
th_status th_contiguous_clone(th_view *copy, const th_view *src);
/* The elements of `src` in row-major order, as `dtype`, in a block for the caller to th_free. */
th_status th_copy_to_new_buffer(void *block, th_dtype dtype, const th_view *src);
