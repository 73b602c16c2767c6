/* The taps of interpolation. */
#pragma once

#include "ops/pool/windows.h"

/* The input that output `j` copies. It is the same for every dtype. */
long th_nearest_source(const th_pool_axis *axis, long j);

/* The most taps that a window can have. */
long th_filter_width(const th_pool_axis *axis);

/* Fills in the table's windows and its weights, as doubles. PyTorch places the samples of a float32
 * image in float32, which moves them by up to 1e-7 of its size; `single` does likewise. */
void th_filter_taps(th_windows *table, const th_pool_axis *axis, bool single);
