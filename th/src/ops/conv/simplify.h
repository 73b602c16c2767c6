/* Rewrites of a correlation that keep its result, for shapes that the algorithms are slow on. */
#pragma once

#include "ops/conv/correlation.h"

/* A kernel that covers the input once is a linear layer. Its taps become input channels, and the
 * batch becomes a row. */
void th_flatten_linear_layer(th_correlation *problem);

/* Drops the taps at each end that meet only padding. */
void th_trim_taps(th_correlation *problem);

/* A single column becomes a row, depthwise signals become the rows of a plane, and rows that the
 * kernel does not reach along or across are joined. */
void th_lengthen_rows(th_correlation *problem);
