/* The fast path of matmul: small matrices of one dtype, which need no views. It leaves unusual
 * cases and all errors to the general path. */
#pragma once

#include "legacy/input.h"
#include "ops/linalg/kernels/gemm.h"

/* Sizes and strides are as the caller gave them. Returns whether it did the work. */
bool legacy_try_matmul(th_gemm_block *block);

/* `alpha` and `beta` have the block's dtype. `beta` is 1 if NULL. */
TH_INLINE void legacy_set_alpha_beta(th_gemm_block *block, const void *alpha, const void *beta)
{
    block->alpha = legacy_widened(block->dtype, alpha);
    block->beta = legacy_widened(block->dtype, beta);
    block->has_addend = th_is_floating(block->dtype) ? block->beta.floating : block->beta.integer;
}
