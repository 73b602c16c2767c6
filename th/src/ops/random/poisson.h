/* The Poisson distribution, whose samples each take a varying number of draws. */
#pragma once

#include "ops/random/random.h"

/* `dst` is contiguous. The source's `array_a` has a finite rate, not below 0, for each element. */
TH_ENGINE th_status th_plan_poisson(th_plan *plan, const th_view *dst, th_random_source *source);
