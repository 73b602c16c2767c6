/* tril and triu, over the last two dimensions. */
#pragma once

#include "core/view.h"

/* Makes `dst` what lies on one side of a diagonal of `src`, or on it, and zeros elsewhere. Diagonal
 * 0 is the main one, and higher ones lie above it. The two have one dtype and shape, and may
 * overlap. */
TH_ENGINE th_status th_keep_triangle(const th_view *dst, const th_view *src, long diagonal,
                                     bool upper);
