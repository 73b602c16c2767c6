#pragma once

#include "core/view.h"
#include "ops/quantize/kernels/quantize.h"

/* Quantizes if `src` is the Float one of the two, and otherwise dequantizes. They have one shape
 * and the same strides, are aligned, leave no gaps, and do not overlap. */
TH_ENGINE void th_quantize(const th_view *dst, const th_view *src, const th_quantizer *quantizer);
