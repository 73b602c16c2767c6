/* GEMM for what BLAS lacks or is slow to start: integers, small matrices and outer products; and
 * cross products. Elements are aligned, and of a compute type. Integers wrap. */
#pragma once

#include "core/loop.h"
#include "simd/dispatch.h"

/* Scalars are int64, double or two doubles, and a float's compute type is Float or Double. */
_Static_assert(TH_NON_INTEGER_COUNT == 7, "matmul needs code for a new dtype");

/* The type that a result is computed in. */
static inline th_dtype th_matmul_compute_type(th_dtype result)
{
    if (result == TH_Bool)
        return TH_Long;
    return th_is_floating(result) && result != TH_Double ? TH_Float : result;
}

static inline int th_part_count(th_dtype dtype)
{
    return th_is_complex(dtype) ? 2 : 1;
}

/* Strides are in elements. */
typedef struct {
    char *data;
    long row_stride;
    long col_stride;
} th_matrix;

static inline th_matrix th_transposed(th_matrix matrix)
{
    return (th_matrix){matrix.data, matrix.col_stride, matrix.row_stride};
}

enum { TH_RESULT, TH_LEFT, TH_RIGHT, TH_ADDEND, TH_MATRICES };

/* result = beta * addend + alpha * left * right, where left is m x k and right is k x n. */
typedef struct {
    th_dtype dtype;
    long m, n, k;
    th_matrix matrix[TH_MATRICES];
    bool has_addend;        /* otherwise the addend is not read */
    bool conjugates_left;   /* only for a complex type, and a result of one element */
    th_element alpha, beta; /* `integer`, `floating` or `parts`, by the type */
} th_gemm_block;

/* The same equation, transposed. */
static inline void th_transpose_gemm(th_gemm_block *block)
{
    long m = block->m;
    block->m = block->n;
    block->n = m;
    th_matrix left = block->matrix[TH_LEFT];
    block->matrix[TH_LEFT] = block->matrix[TH_RIGHT];
    block->matrix[TH_RIGHT] = left;
    for (int i = 0; i < TH_MATRICES; i++)
        block->matrix[i] = th_transposed(block->matrix[i]);
}

/* Multiplies `batch.size` blocks. It is fastest for a row-major result, right and addend. */
TH_KERNEL(void, th_gemm_batched, const th_gemm_block *block, const th_axis *batch);

/* Cross products of `vectors.size` pairs from operands 1 and 2, with components `component.step`
 * apart. */
TH_KERNEL(void, th_cross_vectors, th_dtype dtype, char *const *data, const th_axis *vectors,
          const th_axis *component);

/* What those two call for complex types. */
TH_KERNEL(void, th_complex_gemm_batched, const th_gemm_block *block, const th_axis *batch);
TH_KERNEL(void, th_complex_cross_vectors, th_dtype dtype, char *const *data, const th_axis *vectors,
          const th_axis *component);

static inline bool th_is_row_major_gemm(const th_gemm_block *block)
{
    return block->matrix[TH_RESULT].col_stride == 1 && block->matrix[TH_RIGHT].col_stride == 1 &&
           (!block->has_addend || block->matrix[TH_ADDEND].col_stride == 1);
}
