/* An optimizer's step for one parameter, in one pass over it, its gradient and its state. Those are
 * the `count` views, in that order, of one shape and dtype, in bounds and on the host. */
#pragma once

#include "core/view.h"
#include "ops/optimize/kernels/update.h"

/* The position of the rule with this name, or -1, and how many buffers it keeps. */
TH_ENGINE int th_find_update_rule(const char *name, int *buffers);

/* Whether th_apply_update takes these: floats or doubles, real or complex, that are aligned, dense,
 * laid out alike and apart from the parameter. */
TH_ENGINE bool th_can_update_directly(const th_view *views, int count);

/* The parts of a complex number are updated as two real ones. */
TH_ENGINE void th_apply_update(const th_update *update, const th_view *views, int count);
