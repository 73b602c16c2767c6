/* Random permutations, in either stream. */
#pragma once

#include "ops/random/random.h"

/* Fills `dst` with a permutation of 0 to n - 1. Of `source`, which the caller keeps until the
 * plan has run, only the generator and the stream are read. */
TH_ENGINE th_status th_plan_permutation(th_plan *plan, const th_view *dst, th_source *source);
