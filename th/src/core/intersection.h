/* Whether two strided views have a byte in common. */
#pragma once

#include "core/view.h"

/* Goes by address, and reads no element. The answer is exact for slices, however they interleave.
 * For strides so irregular that the search would be long, it is true. */
TH_ENGINE bool th_views_intersect(const th_view *a, const th_view *b);
