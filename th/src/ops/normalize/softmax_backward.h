#pragma once

#include "core/view.h"

/* The gradient of the input of softmax or log_softmax along `dim`. The views are contiguous,
 * aligned, of one shape and all Float or all Double, and their bounds have been checked. `dst` may
 * be `grad`. A scalar counts as having dimension 0. */
TH_ENGINE th_status th_softmax_backward(const th_view *dst, const th_view *grad,
                                        const th_view *result, int dim, bool logarithm);
