/* cat, stack and roll: copies that assemble their result from parts. It overlaps no source. */
#pragma once

#include "core/plan.h"
#include "core/tensor.h"

/* Concatenates `inputs` along `dim` of `dst`, converting them. An input that lacks that dimension
 * is one slice, as in stack. Empty inputs are skipped. */
TH_ENGINE th_status th_plan_join(th_plan *plan, const th_view *dst, int dim, const th_ref *inputs,
                                 long count);

/* Rolls each dimension by its shift, which is from 0 to its size - 1. `dst` is new memory of the
 * same shape. */
TH_ENGINE th_status th_plan_roll(th_plan *plan, const th_view *dst, const th_view *src,
                                 const long *shifts);
