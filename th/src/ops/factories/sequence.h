/* Fills that are computed from position: ranges, windows and the indices of a triangle. */
#pragma once

#include "core/plan.h"
#include "ops/factories/kernels/sequence.h"

/* `dst` is a vector of `sequence->count`. The caller keeps `sequence` until the plan has run. */
TH_ENGINE th_status th_plan_sequence(th_plan *plan, const th_view *dst, th_sequence *sequence);

/* `dst` is new memory of 2 rows, with a column for each cell: its row, and its column. */
TH_ENGINE th_status th_plan_triangle(th_plan *plan, const th_view *dst, th_triangle *triangle);
