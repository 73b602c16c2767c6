/* Cutting a matmul into blocks. */
#pragma once

#include "core/blocking.h"
#include "ops/linalg/matmul_job.h"

static inline th_matrix submatrix(th_matrix matrix, th_dtype dtype, long row, long column)
{
    matrix.data += (row * matrix.row_stride + column * matrix.col_stride) * th_item_size(dtype);
    return matrix;
}

/* Divides the index by `count`, and returns the remainder. */
static inline long divmod(long *index, long count)
{
    if (count == 1)
        return 0;
    long position = *index % count;
    *index /= count;
    return position;
}

/* Points the block at matrix `index` of the batch. Returns its index along the first axis. */
static inline long locate_matrices(th_gemm_block *block, const th_loop *batch, long index)
{
    long first = 0;
    for (int a = 0; a < batch->rank; a++) {
        long position = divmod(&index, batch->axis[a].size);
        for (int i = 0; i < TH_MATRICES; i++)
            block->matrix[i].data += position * batch->axis[a].step[i];
        first = a == 0 ? position : first;
    }
    return first;
}

/* Narrows a block to `rows` by `columns` of its result, starting at `row` and `column`. */
static inline void crop(th_gemm_block *block, const th_dtype *types, long row, long rows,
                        long column, long columns)
{
    block->m = rows;
    block->n = columns;
    for (int i = 0; i < TH_MATRICES; i++)
        block->matrix[i] = submatrix(block->matrix[i], types[i], i == TH_RIGHT ? 0 : row,
                                     i == TH_LEFT ? 0 : column);
}
