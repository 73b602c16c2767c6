/* Advanced indexing and index_put: reads and writes the elements of a selection. The caller keeps
 * the selection and the job until the plan has run. */
#pragma once

#include "core/plan.h"
#include "ops/index/advanced_job.h"

/* `dst` has the selection's dtype and shape, and overlaps neither it nor itself. */
TH_ENGINE th_status th_plan_take(th_plan *plan, th_pick_job *job, const th_view *dst,
                                 th_selection *selection);

/* For a selection made for writing. `src` is converted and broadcast, and read as it was before the
 * call. Duplicate indices are updated in order, and 16-bit floats are rounded once. The indexed
 * view must have no internal overlap. */
TH_ENGINE th_status th_plan_put(th_plan *plan, th_pick_job *job, th_selection *selection,
                                const th_view *src, th_update update);

/* Each plans and runs in one step, and frees the selection. As in Torch7, a scalar may fill a view
 * that has internal overlap. */
th_status th_take_selected(const th_view *dst, th_selection *selection);
th_status th_put_selected(th_selection *selection, const th_view *src, th_update update);
