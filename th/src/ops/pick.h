/* Reads and writes the elements that a selection picks. The caller keeps the selection until the
 * plan has run. */
#pragma once

#include "core/plan.h"
#include "ops/selection.h"

/* `dst` is new memory with the selection's type and shape. */
TH_ENGINE th_status th_plan_take(th_plan *plan, const th_view *dst, th_selection *selection);

/* For a selection made for writing. `src` is converted and broadcast, and read as it was before the
 * call. Where positions repeat, the last one wins. */
TH_ENGINE th_status th_plan_put(th_plan *plan, th_selection *selection, const th_view *src);
