/* Singular values, Hermitian eigenvalues and least squares. LAPACK may hang or index out of bounds
 * on inf or NaN, so each refuses them. */
#include "ops/linalg/lapack_routines.h"

typedef th_lapack_matrix matrix;

#define WORKSPACE call->work, &call->lwork

int th_lapack_svd(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0], *u = &call->operand[2], *vt = &call->operand[3];
    if (!th_lapack_is_finite(call, a, 'A'))
        return TH_NOT_FINITE;
    int info = 0;
#define FACTORS                                                                                    \
    call->job->letters, &a->rows, &a->columns, a->data, &a->ld, call->operand[1].data, u->data,    \
        &u->ld, vt->data, &vt->ld
    if (th_is_complex(call->dtype))
        call->blas->complexes.gesdd(FACTORS, WORKSPACE, call->rwork, call->iwork, &info, 1);
    else
        call->blas->gesdd(FACTORS, WORKSPACE, call->iwork, &info, 1);
    return info;
}

double th_lapack_svd_lrwork(const th_lapack_call *call)
{
    double m = call->operand[0].rows, n = call->operand[0].columns, k = fmin(m, n);
    return call->job->letters[0] == 'N' ? 7 * k : k * fmax(5 * k + 7, 2 * (m + n) + 1);
}

int th_lapack_eigh(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    const char *letters = call->job->letters;
    if (!th_lapack_is_finite(call, a, letters[1]))
        return TH_NOT_FINITE;
    int info = 0;
#define PROBLEM letters, letters + 1, &a->rows, a->data, &a->ld, call->operand[1].data
    if (th_is_complex(call->dtype))
        call->blas->complexes.heevd(PROBLEM, WORKSPACE, call->rwork, &call->lrwork, call->iwork,
                                    &call->liwork, &info, 1, 1);
    else
        call->blas->syevd(PROBLEM, WORKSPACE, call->iwork, &call->liwork, &info, 1, 1);
    return info;
}

double th_lapack_eigh_lrwork(const th_lapack_call *call)
{
    double n = call->operand[0].rows;
    return call->job->letters[0] == 'N' ? n : 1 + 5 * n + 2 * n * n;
}

int th_lapack_least_squares(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0], *b = &call->operand[1];
    const th_blas *blas = call->blas;
    void *values = call->operand[3].data, *rwork = call->rwork;
    if (!th_lapack_is_finite(call, a, 'A'))
        return TH_NOT_FINITE;
    th_element tolerance;
    store(call, &tolerance, call->job->tolerance);
    int rank = 0, info = 0;
#define SYSTEM &a->rows, &a->columns, &b->columns, a->data, &a->ld, b->data, &b->ld
#define SOLVE(name, output, ...)                                                                   \
    th_is_complex(call->dtype)                                                                     \
        ? blas->complexes.name(SYSTEM, output, &tolerance, &rank, WORKSPACE, rwork, __VA_ARGS__)   \
        : blas->name(SYSTEM, output, &tolerance, &rank, WORKSPACE, __VA_ARGS__)
    switch (call->job->letters[0]) {
    case 'y':
        if (!is_query(call))
            memset(call->iwork, 0, a->columns * sizeof(int)); /* any column may be a pivot */
        SOLVE(gelsy, call->iwork, &info);
        break;
    case 'd': SOLVE(gelsd, values, call->iwork, &info); break;
    case 's': SOLVE(gelss, values, &info); break;
    default: blas->gels("N", SYSTEM, WORKSPACE, &info, 1);
    }
    *(int64_t *)call->operand[2].data = rank;
    return info;
}

double th_lapack_least_squares_lrwork(const th_lapack_call *call)
{
    /* LAPACK's bound for gelsd, with leaves of 25 rows on at most 32 levels. */
    double n = call->operand[0].columns, k = fmin(call->operand[0].rows, n);
    double sides = call->operand[1].columns;
    return call->job->letters[0] == 'd' ? 316 * k + 77 * sides + 676 + n * (1 + sides) : 5 * n;
}
