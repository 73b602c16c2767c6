/* A few rows times a transposed weight, as in a linear layer. Each row of the weight is read from
 * memory once, where it lies, which beats packing it. Like BLAS, this uses fused multiply-adds, so
 * the last bits depend on the instruction set. An element's bits do not depend on `m` or `n`, so
 * threads may share out rows or columns in any way. */
#pragma once

#include "simd/dispatch.h"

/* result[m x n] = addend + input[m x k] * weight[n x k]^T. At any alignment, the rows of each
 * matrix are contiguous, and the strides between rows are in elements. */
typedef struct {
    th_dtype dtype; /* Float or Double */
    long m, n, k;
    void *result;
    const void *input, *weight;
    const void *addend; /* NULL, or a bias with a stride of 0, or any matrix, such as the result */
    long result_stride, input_stride, weight_stride, addend_stride;
} th_dot_products_args;

/* Runs on the calling thread. Call it as TH_WIDEST(th_dot_products). */
TH_KERNEL(void, th_dot_products, const th_dot_products_args *args);
