#pragma once

#include "core/view.h"
#include "ops/quantize/kernels/quantize.h"

/* Quantizes if `src` is the Float one of the two, and otherwise dequantizes. They have the same
 * shape and strides, are aligned and dense, and do not overlap. */
TH_ENGINE void th_quantize(const th_view *dst, const th_view *src, const th_quantizer *quantizer);
