/* THTensorLapack.h's decompositions: untyped adapters here, casts in
 * generic/tensor_decompositions.h. */
#include "core/geometry.h"
#include "legacy/matrix.h"
#include "legacy/typed.h"
#include "ops/copy/copy.h"

#define NO_CONVERGENCE "the iteration did not converge"

static th_status potrf(th_ref out, th_ref matrix, const char *uplo)
{
    LEGACY_MATRIX(a);
    char triangle;
    TH_TRY(legacy_copy_square(&a, matrix, out, 1));
    TH_TRY(legacy_letter(&triangle, uplo, "UL"));
    TH_TRY(CALL("the matrix is not positive definite", a, potrf, &triangle, &a.rows, DATA(a),
                &a.rows));
    TH_TRY(legacy_keep_triangle(&a, triangle));
    return LEGACY_WRITE(RESULT(out, a));
}

static th_status pstrf(th_ref out, th_ref out_pivots, th_ref matrix, const char *uplo,
                       const void *tolerance)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(pivots);
    LEGACY_MATRIX(work);
    int rank;
    char triangle;
    TH_TRY(legacy_copy_square(&a, matrix, out, 1));
    TH_TRY(legacy_letter(&triangle, uplo, "UL"));
    TH_TRY(legacy_keep_triangle(&a, triangle));
    TH_TRY(legacy_check_finite(&a, "pstrf"));
    TH_TRY(legacy_new_vector(&pivots, TH_Int, a.rows));
    TH_TRY(legacy_new_matrix(&work, out.dtype, a.rows, 2));
    TH_TRY(CALL("the matrix is singular or not positive semidefinite", a, pstrf, &triangle, &a.rows,
                DATA(a), &a.rows, DATA(pivots), &rank, tolerance, DATA(work)));
    return LEGACY_WRITE(RESULT(out, a), RESULT(out_pivots, pivots));
}

static th_status syev(th_ref out_values, th_ref out_vectors, th_ref matrix, const char *jobz,
                      const char *uplo)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(values);
    char job, triangle;
    TH_TRY(legacy_copy_square(&a, matrix, out_vectors, 1));
    TH_TRY(legacy_letter(&job, jobz, "NV"));
    TH_TRY(legacy_letter(&triangle, uplo, "UL"));
    TH_TRY(legacy_keep_triangle(&a, triangle));
    TH_TRY(legacy_check_finite(&a, "syev"));
    TH_TRY(legacy_new_vector(&values, out_values.dtype, a.rows));
    TH_TRY(CALL_WORK(NO_CONVERGENCE, a, syev, &job, &triangle, &a.rows, DATA(a), &a.rows,
                     DATA(values)));
    return LEGACY_WRITE(RESULT(out_values, values), RESULT(out_vectors, a));
}

static th_status geev(th_ref out_values, th_ref out_vectors, th_ref matrix, const char *jobvr)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(values);
    LEGACY_MATRIX(vectors);
    char job;
    TH_TRY(legacy_copy_square(&a, matrix, matrix, 1));
    TH_TRY(legacy_letter(&job, jobvr, "NV"));
    TH_TRY(legacy_check_finite(&a, "geev"));
    TH_TRY(legacy_new_matrix(&values, matrix.dtype, a.rows, 2));
    TH_TRY(legacy_new_matrix(&vectors, matrix.dtype, a.rows, job == 'V' ? a.rows : 1));
    char *imaginary = DATA(values) + a.rows * th_item_size(matrix.dtype);
    TH_TRY(CALL_WORK(NO_CONVERGENCE, a, geev, "N", &job, &a.rows, DATA(a), &a.rows, DATA(values),
                     imaginary, NULL, &a.rows, DATA(vectors), &a.rows));
    legacy_result pairs = {out_values, VIEW(values), LEGACY_BY_ROWS};
    return job == 'V' ? LEGACY_WRITE(pairs, RESULT(out_vectors, vectors)) : LEGACY_WRITE(pairs);
}

/* `out_a` may be NULL. */
static th_status gesvd(th_ref out_u, th_ref out_s, th_ref out_v, th_ref out_a, th_ref matrix,
                       const char *jobu)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(u);
    LEGACY_MATRIX(s);
    LEGACY_MATRIX(v);
    char job;
    TH_TRY(legacy_copy_matrix(&a, matrix, out_a, 1));
    TH_TRY(legacy_letter(&job, jobu, "SAN"));
    TH_TRY(legacy_check_finite(&a, "gesvd"));
    long k = th_min(a.rows, a.columns), kept = job == 'N' ? 1 : k;
    TH_TRY(legacy_new_matrix(&u, matrix.dtype, a.rows, job == 'A' ? a.rows : kept));
    TH_TRY(legacy_new_vector(&s, matrix.dtype, k));
    TH_TRY(legacy_new_matrix(&v, matrix.dtype, job == 'A' ? a.columns : kept, a.columns));
    TH_TRY(CALL_WORK(NO_CONVERGENCE, a, gesvd, &job, &job, &a.rows, &a.columns, DATA(a), &a.rows,
                     DATA(s), DATA(u), &u.rows, DATA(v), &v.rows));
    th_view_transpose(VIEW(v), 0, 1);

    legacy_result results[5] = {RESULT(out_s, s)}, *next = results + 1;
    if (job != 'N') {
        *next++ = RESULT(out_u, u);
        *next++ = RESULT(out_v, v);
    }
    if (out_a.tensor)
        *next = RESULT(out_a, a);
    return legacy_write_results(results);
}

static th_status factor_qr(legacy_matrix *a, legacy_matrix *taus)
{
    TH_TRY(legacy_new_vector(taus, VIEW(*a)->dtype, th_min(a->rows, a->columns)));
    return CALL_WORK("", *a, geqrf, &a->rows, &a->columns, DATA(*a), &a->rows, DATA(*taus));
}

/* Turns the reflectors into as many columns of Q. */
static th_status form_q(legacy_matrix *a, const legacy_matrix *taus)
{
    return CALL_WORK("", *a, orgqr, &a->rows, &taus->rows, &taus->rows, DATA(*a), &a->rows,
                     DATA(*taus));
}

static th_status copy_tau(legacy_matrix *taus, th_ref tau, const legacy_matrix *a)
{
    th_view src;
    TH_TRY(legacy_read_ranked(&src, tau, 1, "tau", 2));
    if (src.dim[0].size > th_min(a->rows, a->columns))
        return th_fail(TH_EVALUE, "a matrix of size %d x %d cannot hold %ld reflectors", a->rows,
                       a->columns, src.dim[0].size);
    TH_TRY(legacy_new_vector(taus, src.dtype, src.dim[0].size));
    return th_copy_paired(VIEW(*taus), &src);
}

static th_status geqrf(th_ref out, th_ref out_tau, th_ref matrix)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(taus);
    TH_TRY(legacy_copy_matrix(&a, matrix, out, 1));
    TH_TRY(factor_qr(&a, &taus));
    return LEGACY_WRITE(RESULT(out, a), RESULT(out_tau, taus));
}

static th_status orgqr(th_ref out, th_ref reflectors, th_ref tau)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(taus);
    TH_TRY(legacy_copy_matrix(&a, reflectors, out, 1));
    TH_TRY(copy_tau(&taus, tau, &a));
    TH_TRY(form_q(&a, &taus));
    return LEGACY_WRITE(RESULT(out, a));
}

static th_status ormqr(th_ref out, th_ref reflectors, th_ref tau, th_ref matrix, const char *side,
                       const char *trans)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(taus);
    LEGACY_MATRIX(c);
    char side_letter, trans_letter;
    TH_TRY(legacy_copy_matrix(&a, reflectors, out, 1));
    TH_TRY(copy_tau(&taus, tau, &a));
    TH_TRY(legacy_copy_matrix(&c, matrix, matrix, 3));
    TH_TRY(legacy_letter(&side_letter, side, "LR"));
    TH_TRY(legacy_letter(&trans_letter, trans, "NT"));
    if (a.rows != (side_letter == 'L' ? c.rows : c.columns))
        return th_fail(TH_EVALUE,
                       "size mismatch: Q of order %d cannot multiply size %d x %d from side %c",
                       a.rows, c.rows, c.columns, side_letter);
    TH_TRY(CALL_WORK("", c, ormqr, &side_letter, &trans_letter, &c.rows, &c.columns, &taus.rows,
                     DATA(a), &a.rows, DATA(taus), DATA(c), &c.rows));
    return LEGACY_WRITE(RESULT(out, c));
}

static th_status qr(th_ref out_q, th_ref out_r, th_ref matrix)
{
    LEGACY_MATRIX(a);
    LEGACY_MATRIX(taus);
    LEGACY_MATRIX(r);
    TH_TRY(legacy_copy_matrix(&a, matrix, matrix, 1));
    TH_TRY(factor_qr(&a, &taus));
    TH_TRY(legacy_new_matrix(&r, matrix.dtype, taus.rows, a.columns));
    VIEW(a)->dim[0].size = taus.rows;
    TH_TRY(th_copy_paired(VIEW(r), VIEW(a)));
    TH_TRY(legacy_keep_triangle(&r, 'U'));
    TH_TRY(form_q(&a, &taus));
    VIEW(a)->dim[0].size = a.rows;
    VIEW(a)->dim[1].size = taus.rows;
    return LEGACY_WRITE(RESULT(out_q, a), {out_r, VIEW(r), LEGACY_BY_ROWS});
}

#define TH_GENERIC_FILE "legacy/generic/tensor_decompositions.h"
#include <TH/THGenerateFloatTypes.h>
