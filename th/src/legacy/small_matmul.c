#include "legacy/small_matmul.h"

#include "legacy/fast_paths.h"
#include "ops/linalg/matmul_job.h"

/* Clears the strides that are never taken. Gives an empty span for a matrix that is unusual. */
TH_INLINE th_span settle(th_matrix *matrix, long rows, long columns, long size)
{
    matrix->down = rows > 1 ? matrix->down : 0;
    matrix->across = columns > 1 ? matrix->across : 0;
    uintptr_t first = (uintptr_t)matrix->data;
    if (!first || first & (size - 1) || (unsigned long)(matrix->down | matrix->across) > INT_MAX)
        return (th_span){0, 0};
    long reach = (rows - 1) * matrix->down + (columns - 1) * matrix->across;
    return (th_span){first, first + (reach + 1) * size};
}

TH_INLINE bool lie_apart(th_span a, th_span b)
{
    return a.end && b.end && legacy_lie_apart(a, b);
}

TH_INLINE bool has_distinct_cells(th_matrix matrix, long rows, long columns)
{
    if (rows == 1 || columns == 1)
        return rows == columns || matrix.down + matrix.across > 0;
    return (matrix.across > 0 && matrix.down >= columns * matrix.across) ||
           (matrix.down > 0 && matrix.across >= rows * matrix.down);
}

bool legacy_try_product(th_product_block *block)
{
    long m = block->m, n = block->n, k = block->k, size = th_item_size(block->dtype);
    if (!legacy_is_short(m) || !legacy_is_short(n) || !legacy_is_short(k))
        return false;
    th_matrix *result = &block->matrix[TH_RESULT], *addend = &block->matrix[TH_ADDEND];
    th_span written = settle(result, m, n, size), added = settle(addend, m, n, size);
    bool in_place = addend->data == result->data && addend->down == result->down &&
                    addend->across == result->across;
    if (!lie_apart(written, settle(&block->matrix[TH_LEFT], m, k, size)) ||
        !lie_apart(written, settle(&block->matrix[TH_RIGHT], k, n, size)) ||
        !(in_place || lie_apart(written, added)) || !has_distinct_cells(*result, m, n))
        return false;

    th_matrix home = *result;
    if (th_multiply_block(block) != TH_OK)
        return false;
    if (th_is_watching())
        th_note_strided_write(home.data, block->dtype, (th_dim){m, home.down},
                              (th_dim){n, home.across});
    return true;
}
