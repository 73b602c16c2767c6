/* One block of a matmul as a call to BLAS, which sees each row-major matrix as its transpose. */
#include "base/openblas.h"
#include "core/element.h"
#include "ops/linalg/matmul_job.h"

static const th_element ZERO = {.parts = {0, 0}};

static bool is_row_major(th_matrix matrix, long rows, long columns)
{
    return (matrix.col_stride == 1 || columns == 1) && (matrix.row_stride >= columns || rows == 1);
}

bool th_blas_can_address(th_matrix matrix, long rows, long columns)
{
    /* Some kernels index a vector with an int. */
    if (rows == 1 || columns == 1)
        if ((rows - 1) * matrix.row_stride + (columns - 1) * matrix.col_stride > INT_MAX)
            return false;
    return matrix.row_stride <= INT_MAX && matrix.col_stride <= INT_MAX &&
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
        return (operand){matrix.data, true, rows == 1 ? columns : matrix.row_stride};
    return (operand){matrix.data, false, columns == 1 ? rows : matrix.col_stride};
}

static int increment(th_matrix column, long rows)
{
    return rows == 1 ? 1 : column.row_stride;
}

static const th_blas *blas_for(const th_gemm_block *block)
{
    return th_blas_for(th_item_size(block->dtype), th_is_complex(block->dtype));
}

static th_element blas_scalar(const th_gemm_block *block, th_element value)
{
    if (th_to_real(block->dtype) == TH_Float)
        memcpy(&value, (float[]){value.parts[0], value.parts[1]}, 2 * sizeof(float));
    return value;
}

/* A real scale leaves an infinite part out of the other one. */
static th_element scaled(th_element value, th_element scale)
{
    double x = value.parts[0], y = value.parts[1], a = scale.parts[0], b = scale.parts[1];
    return (th_element){.parts = {b ? a * x - b * y : a * x, b ? a * y + b * x : a * y}};
}

void th_store_sum(const th_gemm_block *block, th_dtype result_type, void *result,
                  th_dtype addend_type, const void *addend, th_element sum)
{
    if (!th_is_complex(block->dtype)) {
        double total = block->alpha.floating * sum.floating;
        if (block->has_addend)
            total += block->beta.floating * th_load_double(addend_type, addend);
        th_convert_real(result_type, result, TH_Double, &total);
        return;
    }
    sum = scaled(sum, block->alpha);
    if (block->has_addend) {
        th_element term;
        th_convert_element(TH_ComplexDouble, &term, addend_type, addend);
        term = scaled(term, block->beta);
        sum.parts[0] += term.parts[0];
        sum.parts[1] += term.parts[1];
    }
    th_convert_element(result_type, result, TH_ComplexDouble, &sum);
}

static void dot(const th_blas *blas, const th_gemm_block *block)
{
    th_matrix row = th_transposed(block->matrix[TH_LEFT]), column = block->matrix[TH_RIGHT];
    int k = block->k, row_step = increment(row, k), column_step = increment(column, k);
    th_element sum, narrow;
    if (th_is_complex(block->dtype)) {
        (block->conjugates_left ? blas->complexes.dotc : blas->complexes.dotu)(
            k, row.data, row_step, column.data, column_step, &narrow);
        th_convert_element(TH_ComplexDouble, &sum, block->dtype, &narrow);
    } else {
        sum =
            (th_element){.floating = blas->dot(&k, row.data, &row_step, column.data, &column_step)};
    }
    char *result = block->matrix[TH_RESULT].data;
    th_store_sum(block, block->dtype, result, block->dtype, result, sum);
}

void th_blas_gemm(const th_gemm_block *block)
{
    const th_blas *blas = blas_for(block);
    int m = block->m, n = block->n, k = block->k;
    if (m == 1 && n == 1) {
        dot(blas, block);
        return;
    }

    th_element alpha = blas_scalar(block, block->alpha);
    th_element beta = block->has_addend ? blas_scalar(block, block->beta) : ZERO;
    th_matrix result = block->matrix[TH_RESULT], right = block->matrix[TH_RIGHT];
    operand a = describe(block->matrix[TH_LEFT], m, k);
    if (n == 1) {
        int x_step = increment(right, k), y_step = result.row_stride;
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

void th_blas_syrk(const th_gemm_block *block)
{
    int n = block->n, k = block->k;
    th_element alpha = blas_scalar(block, block->alpha);
    char *result = block->matrix[TH_RESULT].data;
    operand a = describe(block->matrix[TH_LEFT], n, k),
            c = describe(block->matrix[TH_RESULT], n, n);
    const th_blas *blas = blas_for(block);
    blas->syrk("U", a.row_major ? "T" : "N", &n, &k, &alpha, a.data, &a.ld, &ZERO, result, &c.ld, 1,
               1);
    TH_WITH_SIZE(th_item_size(block->dtype), mirror_lower_triangle(result, n, c.ld, SIZE))
}
