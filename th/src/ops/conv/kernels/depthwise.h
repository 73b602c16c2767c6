/* Correlates planes of floats one by one, where they lie. */
#pragma once

#include "ops/conv/correlation.h"

/* The kernel heights and strides that it is built for. The stride is the same along a row. */
#define TH_DEPTHWISE_KERNELS(X) X(3, 1) X(3, 2) X(5, 1) X(5, 2) X(7, 1)

enum { TH_DEPTHWISE_MAX_TAPS = 7 };

/* The output rows from `top` to `bottom` of one channel of one image. */
TH_KERNEL(void, th_depthwise_rows, const th_correlation *problem, long image, long channel,
          long top, long bottom);
