#include "ops/linalg/lapack_routines.h"

#include "core/element.h"
#include "ops/linalg/kernels/small_matrices.h"

typedef th_lapack_matrix matrix;

static char *address(const th_lapack_call *call, const matrix *a, long row, long column)
{
    return a->data + (column * a->rows + row) * th_item_size(call->dtype);
}

static double load(const th_lapack_call *call, const void *from)
{
    return call->dtype == TH_Float ? *(const float *)from : *(const double *)from;
}

static void store(const th_lapack_call *call, void *to, double value)
{
    if (call->dtype == TH_Float)
        *(float *)to = value;
    else
        *(double *)to = value;
}

static void clear_rows(const th_lapack_call *call, const matrix *a, long column, long begin,
                       long end)
{
    memset(address(call, a, begin, column), 0, (end - begin) * th_item_size(call->dtype));
}

static bool is_small(const matrix *a)
{
    return a->rows <= TH_MAX_SMALL_SIDE && a->columns <= TH_MAX_SMALL_SIDE;
}

static bool is_query(const th_lapack_call *call)
{
    return call->lwork == TH_WORKSPACE_QUERY;
}

/* LAPACK may hang or index out of bounds on inf or NaN. `part` is L, U, or A for all. */
static bool is_finite(const th_lapack_call *call, const matrix *a, char part)
{
    bool finite = true;
    for (long j = 0; j < a->columns && !is_query(call); j++)
        for (long i = part == 'L' ? j : 0; i < (part == 'U' ? j + 1 : a->rows); i++)
            finite &= isfinite(load(call, address(call, a, i, j))) != 0;
    return finite;
}

/* Compares magnitudes as unsigned bits, so that NaN is the largest and 0, less 1, is too. */
TH_INLINE bool has_safe_pivots(const matrix *a, long count, long size, int fraction,
                               int max_exponent)
{
    uint64_t bias = size == 4 ? 127 : 1023, smallest = -1, largest = 0;
    for (const char *pivot = a->data; count > 0; count--, pivot += (a->rows + 1L) * size) {
        uint64_t bits = th_load_bits(size, pivot) & (size == 4 ? INT32_MAX : INT64_MAX);
        smallest = bits - 1 < smallest ? bits - 1 : smallest;
        largest = bits > largest ? bits : largest;
    }
    return smallest >= (bias - max_exponent) << fraction && largest <= (bias + max_exponent)
                                                                           << fraction;
}

/* Returns `info`, unless one of the first `count` diagonal elements is nonzero and so large or
 * small that a product or quotient of two such could overflow. */
TH_INLINE int check_pivots(const th_lapack_call *call, const matrix *a, long count, int info)
{
    bool safe = call->dtype == TH_Float ? has_safe_pivots(a, count, 4, 23, 50)
                                        : has_safe_pivots(a, count, 8, 52, 480);
    return safe || !call->job->checks_scale ? info : TH_BADLY_SCALED;
}

static int factor(const th_lapack_call *call, int *pivots)
{
    const matrix *a = &call->operand[0];
    int info = 0;
    if (is_small(a))
        info = TH_BEST(th_small_lu)(call->dtype, a->rows, a->data, pivots);
    else
        call->blas->getrf(&a->rows, &a->rows, a->data, &a->ld, pivots, &info);
    return check_pivots(call, a, a->rows, info);
}

static int lu(const th_lapack_call *call)
{
    return factor(call, (int *)call->operand[1].data);
}

static int lu_solve(const th_lapack_call *call)
{
    const matrix *b = &call->operand[0], *factors = &call->operand[1];
    const int *pivots = (int *)call->operand[2].data;
    int info = 0;
    if (is_small(factors))
        TH_BEST(th_small_lu_solve)(call->dtype, b->rows, factors->data, pivots, b->data,
                                   b->columns);
    else
        call->blas->getrs("N", &b->rows, &b->columns, factors->data, &factors->ld, pivots, b->data,
                          &b->ld, &info, 1);
    /* Whatever overflowed on the way has reached the first row, which is found last. */
    double zero = 0;
    long pitch = b->rows * th_item_size(call->dtype);
    for (const char *first = b->data; first < b->data + b->columns * pitch; first += pitch)
        zero += 0 * load(call, first);
    return zero == 0 || !call->job->checks_scale ? info : TH_BADLY_SCALED;
}

static int inverse(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    int n = a->rows, info = is_query(call) ? 0 : factor(call, call->iwork);
    if (!is_small(a)) {
        if (info == 0)
            call->blas->getri(&n, a->data, &n, call->iwork, call->work, &call->lwork, &info);
    } else if (!is_query(call)) {
        double factors[TH_MAX_SMALL_SIDE * TH_MAX_SMALL_SIDE];
        memcpy(factors, a->data, n * n * th_item_size(call->dtype));
        clear_rows(call, a, 0, 0, n * n);
        for (int i = 0; i < n; i++)
            store(call, address(call, a, i, i), 1);
        TH_BEST(th_small_lu_solve)(call->dtype, n, factors, call->iwork, a->data, n);
    }
    return info;
}

static int determinant(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    char *value = call->operand[1].data, *logarithm = call->operand[2].data;
    if (factor(call, call->iwork) == TH_BADLY_SCALED)
        return TH_BADLY_SCALED;
    /* The exponent is kept apart, so that only the result can overflow. */
    double product = 1;
    long exponent = 0;
    for (int i = 0; i < a->rows; i++) {
        double pivot = load(call, address(call, a, i, i));
        double next = product * pivot;
        if (!(fabs(next) > 0x1p-900 && fabs(next) < 0x1p900) && isfinite(product) &&
            isfinite(pivot)) {
            int product_exponent, pivot_exponent;
            next = frexp(product, &product_exponent) * frexp(pivot, &pivot_exponent);
            exponent += product_exponent + pivot_exponent;
        }
        product = call->iwork[i] == i + 1 ? next : -next;
    }
    if (logarithm) {
        store(call, value, (product > 0) - (product < 0));
        store(call, logarithm, log(fabs(product)) + exponent * M_LN2);
    } else {
        store(call, value, exponent ? scalbln(product, exponent) : product);
    }
    return 0;
}

static int triangular(const th_lapack_call *call)
{
    const matrix *b = &call->operand[0], *a = &call->operand[1];
    const char *letters = call->job->letters;
    th_element one;
    store(call, &one, 1);
    call->blas->trsm(letters, letters + 1, letters + 2, letters + 3, &b->rows, &b->columns, &one,
                     a->data, &a->ld, b->data, &b->ld, 1, 1, 1, 1);
    if (call->job->checks_scale && !is_finite(call, b, 'A'))
        return TH_BADLY_SCALED;
    return check_pivots(call, a, letters[3] == 'U' ? 0 : a->rows, 0);
}

static int cholesky(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    bool lower = call->job->letters[0] == 'L';
    int info = 0;
    if (is_small(a))
        info = TH_BEST(th_small_cholesky)(call->dtype, a->rows, a->data, lower);
    else
        call->blas->potrf(call->job->letters, &a->rows, a->data, &a->ld, &info, 1);
    info = check_pivots(call, a, info ? info - 1 : a->rows, info);
    for (int j = 0; j < a->rows && info == 0; j++) {
        clear_rows(call, a, j, lower ? 0 : j + 1, lower ? j : a->rows);
        if (!isfinite(load(call, address(call, a, j, j))))
            info = j + 1;
    }
    return info;
}

static int qr(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0], *r = &call->operand[1], *q = &call->operand[2];
    int k = th_min(a->rows, a->columns), info = 0;
    long size = th_item_size(call->dtype);
    void *tau = call->iwork;
    if (is_small(a) && is_query(call))
        return 0;
    if (is_small(a))
        TH_BEST(th_small_qr)(call->dtype, a->rows, a->columns, a->data, tau);
    else
        call->blas->geqrf(&a->rows, &a->columns, a->data, &a->ld, tau, call->work, &call->lwork,
                          &info);
    info = check_pivots(call, a, is_query(call) ? 0 : k, info);
    double geqrf_lwork = is_query(call) ? load(call, call->work) : 0;
    for (long j = 0; j < a->columns && !is_query(call); j++) {
        long kept = th_min(j + 1, k);
        memcpy(address(call, r, 0, j), address(call, a, 0, j), kept * size);
        clear_rows(call, r, j, kept, r->rows);
    }
    if (!q->data || info != 0)
        return info;
    if (q->data != a->data && !is_query(call))
        memcpy(q->data, a->data, size * a->rows * k);
    if (is_small(a))
        TH_BEST(th_small_form_q)(call->dtype, q->rows, q->columns, k, q->data, tau);
    else
        call->blas->orgqr(&q->rows, &q->columns, &k, q->data, &q->ld, tau, call->work, &call->lwork,
                          &info);
    if (is_query(call))
        store(call, call->work, fmax(geqrf_lwork, load(call, call->work)));
    return info;
}

static int svd(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0], *u = &call->operand[2], *vt = &call->operand[3];
    if (!is_finite(call, a, 'A'))
        return TH_NOT_FINITE;
    int info = 0;
    call->blas->gesdd(call->job->letters, &a->rows, &a->columns, a->data, &a->ld,
                      call->operand[1].data, u->data, &u->ld, vt->data, &vt->ld, call->work,
                      &call->lwork, call->iwork, &info, 1);
    return info;
}

static int eigh(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    const char *letters = call->job->letters;
    if (!is_finite(call, a, letters[1]))
        return TH_NOT_FINITE;
    int info = 0;
    call->blas->syevd(letters, letters + 1, &a->rows, a->data, &a->ld, call->operand[1].data,
                      call->work, &call->lwork, call->iwork, &call->liwork, &info, 1, 1);
    return info;
}

static int least_squares(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0], *b = &call->operand[1];
    void *values = call->operand[3].data;
    if (!is_finite(call, a, 'A'))
        return TH_NOT_FINITE;
    th_element tolerance;
    store(call, &tolerance, call->job->tolerance);
    int rank = 0, info = 0;
#define SYSTEM &a->rows, &a->columns, &b->columns, a->data, &a->ld, b->data, &b->ld
#define WORKSPACE call->work, &call->lwork
    switch (call->job->letters[0]) {
    case 'y':
        if (!is_query(call))
            memset(call->iwork, 0, a->columns * sizeof(int)); /* any column may be a pivot */
        call->blas->gelsy(SYSTEM, call->iwork, &tolerance, &rank, WORKSPACE, &info);
        break;
    case 'd':
        call->blas->gelsd(SYSTEM, values, &tolerance, &rank, WORKSPACE, call->iwork, &info);
        break;
    case 's': call->blas->gelss(SYSTEM, values, &tolerance, &rank, WORKSPACE, &info); break;
    default: call->blas->gels("N", SYSTEM, WORKSPACE, &info, 1);
    }
    *(int64_t *)call->operand[2].data = rank;
    return info;
}

int th_lapack_lwork(th_dtype dtype, const void *answer)
{
    /* A Float cannot hold every count, and may have rounded down. */
    double count = th_load_double(dtype, answer) * (1 + 0x1p-22);
    return count >= 0 && count < INT_MAX ? count : -1;
}

const th_lapack_traits th_lapack_routines[] = {
    [TH_LU] = {lu, .cost = 1, .factors = true},
    [TH_LU_SOLVE] = {lu_solve, .cost = 1},
    [TH_INVERSE] = {inverse, .takes_workspace = true, .cost = 2, .factors = true},
    [TH_DETERMINANT] = {determinant, .cost = 1, .factors = true},
    [TH_TRIANGULAR] = {triangular, .cost = 1},
    [TH_CHOLESKY] = {cholesky, .cost = 1},
    [TH_QR] = {qr, .takes_workspace = true, .cost = 4},
    [TH_SVD] = {svd, .takes_workspace = true, .squares = 5, .cost = 20},
    [TH_EIGH] = {eigh, .takes_workspace = true, .squares = 2, .cost = 10},
    [TH_LEAST_SQUARES] = {least_squares, .takes_workspace = true, .squares = 2, .cost = 10},
};
