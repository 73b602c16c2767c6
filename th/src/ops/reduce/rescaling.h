/* The slow path of a floating reduction, for results whose totals overflowed or underflowed. */
#pragma once

#include "ops/reduce/reduce.h"
#include "ops/reduce/tiling.h"

/* Writes again each result whose total is not finite, or is smaller in magnitude than `least`,
 * unless its elements explain that. A result never depends on its neighbours in the panel. */
void th_rescale_panel(const th_panel *panel, th_reduction kind, double parameter,
                      const double *totals, double least);
