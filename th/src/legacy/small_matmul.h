/* The fast path of products: plain matrices of one type, which need no views. It declines whatever
 * is unusual, and leaves the errors to the general path. */
#pragma once

#include "legacy/input.h"
#include "ops/linalg/kernels/gemm.h"

/* Sizes and strides are as the caller gave them. Says whether it did the work. */
bool legacy_try_product(th_product_block *block);

/* Both factors are of the block's type. `beta` is 1 if NULL. */
TH_INLINE void legacy_set_factors(th_product_block *block, const void *alpha, const void *beta)
{
    block->alpha = legacy_widened(block->dtype, alpha);
    block->beta = legacy_widened(block->dtype, beta);
    block->adds = th_is_floating(block->dtype) ? block->beta.floating : block->beta.integer;
}
