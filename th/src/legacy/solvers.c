/* THTensorLapack.h's solvers: untyped adapters here, casts in generic/tensor_solvers.h. */
#include "core/geometry.h"
#include "legacy/matrix.h"
#include "legacy/typed.h"
#include "ops/linalg/lapack.h"

#define SINGULAR "the matrix is singular"

static th_status gesv(th_ref out_b, th_ref out_a, th_ref rhs, th_ref matrix)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(b);
    LEGACY_MATRIX(pivots);
    TH_TRY(legacy_copy_square(&a, matrix, out_a, 2));
    TH_TRY(legacy_copy_rhs(&b, rhs, out_b, a.rows, a.rows));
    TH_TRY(legacy_new_vector(&pivots, TH_Int, a.rows));
    TH_TRY(CALL(SINGULAR, a, gesv, &a.rows, &b.columns, DATA(a), &a.rows, DATA(pivots), DATA(b),
                &b.rows));
    return LEGACY_WRITE(RESULT(out_b, b), RESULT(out_a, a));
}

static th_status trtrs(th_ref out_b, th_ref out_a, th_ref rhs, th_ref matrix, const char *uplo,
                       const char *trans, const char *diag)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(b);
    char triangle, trans_letter, unit;
    TH_TRY(legacy_copy_square(&a, matrix, out_a, 2));
    TH_TRY(legacy_copy_rhs(&b, rhs, out_b, a.rows, a.rows));
    TH_TRY(legacy_letter(&triangle, uplo, "UL"));
    TH_TRY(legacy_letter(&trans_letter, trans, "NTC"));
    TH_TRY(legacy_letter(&unit, diag, "NU"));
    TH_TRY(CALL(SINGULAR, a, trtrs, &triangle, &trans_letter, &unit, &a.rows, &b.columns, DATA(a),
                &a.rows, DATA(b), &b.rows));
    return LEGACY_WRITE(RESULT(out_b, b), RESULT(out_a, a));
}

static th_status gels(th_ref out_b, th_ref out_a, th_ref rhs, th_ref matrix)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(b);
    TH_TRY(legacy_copy_matrix(&a, matrix, out_a, 2));
    TH_TRY(legacy_copy_rhs(&b, rhs, out_b, a.rows, th_max(a.rows, a.columns)));
    TH_TRY(CALL_WORK("the matrix does not have full rank", a, gels, "N", &a.rows, &a.columns,
                     &b.columns, DATA(a), &a.rows, DATA(b), &b.rows));
    VIEW(b)->dim[0].size = a.columns;
    return LEGACY_WRITE(RESULT(out_b, b), RESULT(out_a, a));
}

static th_status potrs(th_ref out_b, th_ref rhs, th_ref factor, const char *uplo)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(b);
    char triangle;
    TH_TRY(legacy_copy_square(&a, factor, factor, 2));
    TH_TRY(legacy_copy_rhs(&b, rhs, out_b, a.rows, a.rows));
    TH_TRY(legacy_letter(&triangle, uplo, "UL"));
    TH_TRY(CALL(SINGULAR, a, potrs, &triangle, &a.rows, &b.columns, DATA(a), &a.rows, DATA(b),
                &b.rows));
    return LEGACY_WRITE(RESULT(out_b, b));
}

static th_status getri(th_ref out, th_ref matrix)
{
    LEGACY_MATRIX(a);
    TH_TRY(legacy_copy_square(&a, matrix, out, 1));
    th_view transposed;
    th_view_copy(&transposed, VIEW(a));
    th_view_transpose(&transposed, 0, 1);
    th_lapack_job job = {.routine = TH_INVERSE, .operands = {&transposed}};
    TH_TRY(th_lapack_run(&job));
    TH_TRY(legacy_check_info(job.failed < 0 ? 0 : job.reason, "getri", SINGULAR));
    return LEGACY_WRITE(RESULT(out, a));
}

static th_status potri(th_ref out, th_ref factor, const char *uplo)
{
    LEGACY_MATRIX(a);
    char triangle;
    TH_TRY(legacy_copy_square(&a, factor, out, 1));
    TH_TRY(legacy_letter(&triangle, uplo, "UL"));
    TH_TRY(CALL(SINGULAR, a, potri, &triangle, &a.rows, DATA(a), &a.rows));
    long size = th_item_size(out.dtype);
    for (long j = 0; j < a.rows; j++)
        for (long i = 0; i < j; i++) {
            char *upper = DATA(a) + (j * a.rows + i) * size,
                 *lower = DATA(a) + (i * a.rows + j) * size;
            th_move_element(size, triangle == 'U' ? lower : upper, triangle == 'U' ? upper : lower);
        }
    return LEGACY_WRITE(RESULT(out, a));
}

/* Replaces an input with a dense copy. Each matrix is transposed, as the engine wants. */
static th_status copy_batch(legacy_temporary *batch)
{
    if (batch->view.rank == 3)
        th_view_transpose(&batch->view, 1, 2);
    return legacy_make_dense(batch, batch->view.dtype);
}

static th_status read_squares(th_view *batch, th_ref ref, int argument)
{
    TH_TRY(legacy_read_ranked(batch, ref, 3, "the batch", argument));
    if (batch->dim[1].size != batch->dim[2].size)
        return th_fail(TH_EVALUE, "the matrices must be square, got size %s",
                       legacy_size_text(batch).str);
    return TH_OK;
}

/* LAPACK's info for each factored matrix: its first pivot that is 0, from 1. */
static void find_zero_pivots(int *infos, const th_view *factors)
{
    long n = factors->dim[1].size, size = th_item_size(factors->dtype);
    for (long m = 0; m < factors->dim[0].size; m++) {
        const char *matrix = th_view_data(factors) + m * n * n * size;
        infos[m] = 0;
        for (long i = n - 1; i >= 0; i--)
            if (th_load_double(factors->dtype, matrix + i * (n + 1) * size) == 0)
                infos[m] = i + 1;
    }
}

static th_status btrifact(th_ref out, th_ref out_pivots, th_ref out_infos, bool pivot, th_ref batch)
{
    LEGACY_TEMPORARY(factors);
    LEGACY_TEMPORARY(pivots);
    LEGACY_TEMPORARY(infos);
    TH_TRY(read_squares(&factors.view, batch, 1));
    if (!pivot)
        return th_fail(TH_EVALUE, "btrifact always pivots, but `pivot` is 0");
    TH_TRY(copy_batch(&factors));
    LEGACY_SIZED(&pivots.view, TH_Int, factors.view.dim[0].size, factors.view.dim[1].size);
    LEGACY_SIZED(&infos.view, TH_Int, factors.view.dim[0].size);
    TH_TRY(legacy_allocate(&pivots));
    TH_TRY(legacy_allocate(&infos));
    th_lapack_job job = {TH_LU, {&factors.view, &pivots.view}, .batch_rank = 1};
    TH_TRY(th_lapack_run(&job));
    if (job.failed >= 0 && !out_infos.tensor)
        return th_fail(TH_EVALUE, "btrifact: matrix %ld of the batch is singular: pivot %d is 0",
                       job.failed + 1, job.reason);
    find_zero_pivots((int *)infos.storage.data, &factors.view);
    th_view_transpose(&factors.view, 1, 2);
    return LEGACY_WRITE({out, &factors.view, LEGACY_BY_ROWS},
                        {out_pivots, &pivots.view, LEGACY_BY_ROWS},
                        {out_infos, out_infos.tensor ? &infos.view : NULL, LEGACY_BY_ROWS});
}

static th_status btrisolve(th_ref out, th_ref rhs, th_ref lu, th_ref swaps)
{
    LEGACY_TEMPORARY(factors);
    LEGACY_TEMPORARY(pivots);
    LEGACY_TEMPORARY(solution);
    th_view *a = &factors.view, *b = &solution.view, *order = &pivots.view;
    TH_TRY(read_squares(a, lu, 1));
    TH_TRY(legacy_read(b, rhs));
    TH_TRY(legacy_read(order, swaps));
    long count = a->dim[0].size, n = a->dim[1].size;
    if (b->rank < 2 || b->rank > 3)
        return th_fail_argument(4, TH_EVALUE, "the right-hand sides must be 2D or 3D, got size %s",
                                legacy_size_text(b).str);
    if (b->dim[0].size != count || b->dim[1].size != n)
        return th_fail_argument(3, TH_EVALUE, "right-hand sides of size %s do not match size %s",
                                legacy_size_text(b).str, legacy_size_text(a).str);
    if (order->rank != 2 || order->dim[0].size != count || order->dim[1].size != n)
        return th_fail(TH_EVALUE, "pivots of size %s do not match size %s",
                       legacy_size_text(order).str, legacy_size_text(a).str);

    TH_TRY(copy_batch(&factors));
    TH_TRY(copy_batch(&pivots));
    TH_TRY(copy_batch(&solution));
    for (const int *row = (int *)pivots.storage.data, *end = row + count * n; row < end; row++)
        if (*row < 1 || *row > n)
            return th_fail(TH_EINDEX, "pivot %d is not a row from 1 to %ld", *row, n);
    th_lapack_job job = {TH_LU_SOLVE, {b, a, order}, .batch_rank = 1};
    TH_TRY(th_lapack_run(&job));
    if (b->rank == 3)
        th_view_transpose(b, 1, 2);
    return LEGACY_WRITE({out, b, LEGACY_BY_ROWS});
}

#define TH_GENERIC_FILE "legacy/generic/tensor_solvers.h"
#include <TH/THGenerateFloatTypes.h>
