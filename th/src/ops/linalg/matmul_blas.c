/* One block of a matmul as a call to BLAS, which sees each row-major matrix as its transpose. */
#include "base/openblas.h"
#include "core/element.h"
#include "ops/linalg/matmul_job.h"

static bool is_row_major(th_matrix matrix, long rows, long columns)
{
    return (matrix.across == 1 || columns == 1) && (matrix.down >= columns || rows == 1);
}

bool th_blas_can_address(th_matrix matrix, long rows, long columns)
{
    /* Some kernels index a vector with an int. */
    if (rows == 1 || columns == 1)
        if ((rows - 1) * matrix.down + (columns - 1) * matrix.across > INT_MAX)
            return false;
    return matrix.down <= INT_MAX && matrix.across <= INT_MAX &&
           (is_row_major(matrix, rows, columns) ||
            is_row_major(th_transposed(matrix), columns, rows));
}

typedef struct {
    const void *data;
    bool row_major;
    int ld; /* the leading dimension */
} operand;

static operand describe(th_matrix matrix, long rows, long columns)
{
    if (is_row_major(matrix, rows, columns))
        return (operand){matrix.data, true, rows == 1 ? columns : matrix.down};
    return (operand){matrix.data, false, columns == 1 ? rows : matrix.across};
}

static int increment(th_matrix column, long rows)
{
    return rows == 1 ? 1 : column.down;
}

static th_element blas_scalar(const th_product_block *block, double value)
{
    th_element element = {.floating = value};
    if (block->dtype == TH_Float)
        *(th_float_cell *)&element = value;
    return element;
}

static void dot(const th_blas *blas, const th_product_block *block)
{
    th_matrix row = th_transposed(block->matrix[TH_LEFT]), column = block->matrix[TH_RIGHT];
    int k = block->k, row_step = increment(row, k), column_step = increment(column, k);
    char *result = block->matrix[TH_RESULT].data;
    double sum =
        block->alpha.floating * blas->dot(&k, row.data, &row_step, column.data, &column_step);
    if (block->adds)
        sum += block->beta.floating * th_load_double(block->dtype, result);
    th_convert_element(block->dtype, result, TH_Double, &sum);
}

void th_blas_gemm(const th_product_block *block)
{
    const th_blas *blas = th_blas_for(th_item_size(block->dtype));
    int m = block->m, n = block->n, k = block->k;
    if (m == 1 && n == 1) {
        dot(blas, block);
        return;
    }

    th_element alpha = blas_scalar(block, block->alpha.floating);
    th_element beta = blas_scalar(block, block->adds ? block->beta.floating : 0);
    th_matrix result = block->matrix[TH_RESULT], right = block->matrix[TH_RIGHT];
    operand a = describe(block->matrix[TH_LEFT], m, k);
    if (n == 1) {
        int x_step = increment(right, k), y_step = result.down;
        blas->gemv(a.row_major ? "T" : "N", a.row_major ? &k : &m, a.row_major ? &m : &k, &alpha,
                   a.data, &a.ld, right.data, &x_step, &beta, result.data, &y_step, 1);
        return;
    }
    operand b = describe(right, k, n), c = describe(result, m, n);
    blas->gemm(b.row_major ? "N" : "T", a.row_major ? "N" : "T", &n, &m, &k, &alpha, b.data, &b.ld,
               a.data, &a.ld, &beta, result.data, &c.ld, 1, 1);
}

TH_INLINE void mirror_lower_triangle(char *data, long n, long ld, long size)
{
    enum { SIDE = 16 };
    for (long first = 0; first < n; first += SIDE)
        for (long j = 0; j < th_min(first + SIDE, n); j++)
            for (long i = th_max(first, j + 1); i < th_min(first + SIDE, n); i++)
                th_move_element(size, data + (j * ld + i) * size, data + (i * ld + j) * size);
}

void th_blas_syrk(const th_product_block *block)
{
    int n = block->n, k = block->k;
    th_element alpha = blas_scalar(block, block->alpha.floating), zero = {0};
    char *result = block->matrix[TH_RESULT].data;
    operand a = describe(block->matrix[TH_LEFT], n, k),
            c = describe(block->matrix[TH_RESULT], n, n);
    const th_blas *blas = th_blas_for(th_item_size(block->dtype));
    blas->syrk("U", a.row_major ? "T" : "N", &n, &k, &alpha, a.data, &a.ld, &zero, result, &c.ld, 1,
               1);
    if (block->dtype == TH_Float)
        mirror_lower_triangle(result, n, c.ld, sizeof(float));
    else
        mirror_lower_triangle(result, n, c.ld, sizeof(double));
}
