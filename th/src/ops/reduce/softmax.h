#pragma once

#include "core/view.h"

/* Both views are contiguous, of one shape and both Float or both Double, and their bounds have been
 * checked. They are identical or do not overlap. A scalar counts as having dimension 0. */
TH_ENGINE void th_softmax(const th_view *dst, const th_view *src, int dim, bool logarithm);
