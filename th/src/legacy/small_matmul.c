#include "legacy/small_matmul.h"

#include "legacy/fast_paths.h"
#include "ops/linalg/matmul_job.h"

/* Clears the strides of dimensions of size 1. Returns an empty span for an unusual matrix. */
TH_INLINE th_span address_span(th_matrix *matrix, long rows, long columns, long size)
{
    matrix->row_stride = rows > 1 ? matrix->row_stride : 0;
    matrix->col_stride = columns > 1 ? matrix->col_stride : 0;
    uintptr_t first = (uintptr_t)matrix->data;
    if (!first || first & (size - 1) ||
        (unsigned long)(matrix->row_stride | matrix->col_stride) > INT_MAX)
        return (th_span){0, 0};
    long last = (rows - 1) * matrix->row_stride + (columns - 1) * matrix->col_stride;
    return (th_span){first, first + (last + 1) * size};
}

TH_INLINE bool are_disjoint(th_span a, th_span b)
{
    return a.end && b.end && legacy_are_disjoint(a, b);
}

TH_INLINE bool has_no_internal_overlap(th_matrix matrix, long rows, long columns)
{
    if (rows == 1 || columns == 1)
        return rows == columns || matrix.row_stride + matrix.col_stride > 0;
    return (matrix.col_stride > 0 && matrix.row_stride >= columns * matrix.col_stride) ||
           (matrix.row_stride > 0 && matrix.col_stride >= rows * matrix.row_stride);
}

bool legacy_try_matmul(th_gemm_block *block)
{
    long m = block->m, n = block->n, k = block->k, size = th_item_size(block->dtype);
    if (!legacy_is_small(m) || !legacy_is_small(n) || !legacy_is_small(k))
        return false;
    th_matrix *result = &block->matrix[TH_RESULT], *addend = &block->matrix[TH_ADDEND];
    th_span written = address_span(result, m, n, size), added = address_span(addend, m, n, size);
    bool in_place = addend->data == result->data && addend->row_stride == result->row_stride &&
                    addend->col_stride == result->col_stride;
    if (!are_disjoint(written, address_span(&block->matrix[TH_LEFT], m, k, size)) ||
        !are_disjoint(written, address_span(&block->matrix[TH_RIGHT], k, n, size)) ||
        !(in_place || are_disjoint(written, added)) || !has_no_internal_overlap(*result, m, n))
        return false;

    th_matrix original = *result;
    if (th_run_gemm_block(block) != TH_OK)
        return false;
    if (th_is_tracking())
        th_track_strided_write(original.data, block->dtype, (th_dim){m, original.row_stride},
                               (th_dim){n, original.col_stride});
    return true;
}
