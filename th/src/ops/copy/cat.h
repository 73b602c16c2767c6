/* Copies that assemble their result from parts. It overlaps none of the sources. */
#pragma once

#include "core/plan.h"
#include "core/tensor.h"

/* Lays `inputs` end to end along `dim` of `dst`, converting them. An input that lacks that
 * dimension is one slice, and an input without elements is passed over. */
TH_ENGINE th_status th_plan_join(th_plan *plan, const th_view *dst, int dim, const th_ref *inputs,
                                 long count);

/* Moves each dimension on by its shift, from 0 to its size - 1, wrapping around. `dst` is new
 * memory of the same shape. */
TH_ENGINE th_status th_plan_roll(th_plan *plan, const th_view *dst, const th_view *src,
                                 const long *shifts);
