/* Factories whose elements are computed from their index: arange, linspace, logspace, fftfreq, the
 * window functions, tril_indices and triu_indices. */
#pragma once

#include "core/plan.h"
#include "ops/factories/kernels/sequence.h"

/* `dst` is a vector of `sequence->count`. The caller keeps `sequence` until the plan has run. */
TH_ENGINE th_status th_plan_sequence(th_plan *plan, const th_view *dst, th_sequence *sequence);

/* `dst` is new Int or Long memory of shape (2, n): the elements' rows, and then their columns. */
TH_ENGINE th_status th_plan_triangle(th_plan *plan, const th_view *dst, th_triangle *triangle);
