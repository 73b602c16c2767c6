/* A few rows times a large row-major matrix, as a sum of low-rank updates to the result. The matrix
 * is read once, in the order of its memory, and the result should fit in the cache. */
#pragma once

#include "ops/linalg/kernels/gemm.h"

/* For Float or Double, a k of at least 1, and an alpha and a beta of 1. All but the left factor
 * have contiguous rows. The product is summed in `buffer`, of the result's size, before it meets
 * the addend. An element's bits do not depend on `m` or `n`. */
TH_KERNEL(void, th_rank_updates, const th_gemm_block *block, th_matrix buffer);
