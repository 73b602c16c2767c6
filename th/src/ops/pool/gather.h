/* Resampling in which each output is a copy of one input, so that any dtype takes one pass. */
#pragma once

#include "ops/pool/pool.h"

/* As th_resample, for axes of which th_axis_copies is true. */
th_status th_gather_positions(const th_view *dst, const th_view *src, const th_pooling *pooling,
                              bool channels_last);
