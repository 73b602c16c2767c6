#include "ops/linalg/lapack_routines.h"

#include <complex.h>

#include "ops/linalg/kernels/small_matrices.h"

typedef th_lapack_matrix matrix;

/* Where it can, GCC fuses complex products whatever its flags say, which would change bits. */
#define UNFUSED(name) (th_is_complex(call->dtype) ? name##_baseline : TH_BEST(name))

static void clear_rows(const th_lapack_call *call, const matrix *a, long column, long begin,
                       long end)
{
    memset(address(call, a, begin, column), 0, (end - begin) * call->item_size);
}

static bool is_small(const matrix *a)
{
    return a->rows <= TH_MAX_SMALL_SIDE && a->columns <= TH_MAX_SMALL_SIDE;
}

bool th_lapack_is_finite(const th_lapack_call *call, const matrix *a, char part)
{
    bool finite = true;
    long parts = 1 + th_is_complex(call->dtype);
    for (long j = 0; j < a->columns && !is_query(call); j++) {
        const char *column = address(call, a, 0, j);
        for (long i = part == 'L' ? j * parts : 0; i < (part == 'U' ? j + 1 : a->rows) * parts; i++)
            finite &= isfinite(load_part(call, column, i)) != 0;
    }
    return finite;
}

/* Compares magnitudes as unsigned bits, so that NaN is the largest and 0, less 1, is too. */
TH_INLINE bool has_safe_pivots(const matrix *a, long count, th_dtype dtype)
{
    long size = th_item_size(th_to_real(dtype));
    int fraction = size == 4 ? 23 : 52, max_exponent = size == 4 ? 50 : 480;
    uint64_t bias = size == 4 ? 127 : 1023, magnitude = size == 4 ? INT32_MAX : INT64_MAX;
    uint64_t smallest = -1, largest = 0;
    for (const char *pivot = a->data; count > 0;
         count--, pivot += (a->rows + 1L) * th_item_size(dtype)) {
        uint64_t bits = th_load_bits(size, pivot) & magnitude;
        if (th_is_complex(dtype))
            bits = th_max(bits, th_load_bits(size, pivot + size) & magnitude);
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
    bool safe = call->dtype == TH_Float    ? has_safe_pivots(a, count, TH_Float)
                : call->dtype == TH_Double ? has_safe_pivots(a, count, TH_Double)
                : is_single(call)          ? has_safe_pivots(a, count, TH_ComplexFloat)
                                           : has_safe_pivots(a, count, TH_ComplexDouble);
    return safe || !call->job->checks_scale ? info : TH_BADLY_SCALED;
}

static int factor(const th_lapack_call *call, int *pivots)
{
    const matrix *a = &call->operand[0];
    int info = 0;
    if (is_small(a) && a->rows == a->columns)
        info = UNFUSED(th_small_lu)(call->dtype, a->rows, a->data, pivots);
    else
        call->blas->getrf(&a->rows, &a->columns, a->data, &a->ld, pivots, &info);
    return check_pivots(call, a, th_min(a->rows, a->columns), info);
}

static int lu(const th_lapack_call *call)
{
    return factor(call, (int *)call->operand[1].data);
}

/* Copies the upper triangle of A, with zeros below it. */
static void copy_upper(const th_lapack_call *call, const matrix *to, const matrix *a)
{
    for (long j = 0; j < a->columns; j++) {
        long kept = th_min(j + 1, th_min(a->rows, a->columns));
        memcpy(address(call, to, 0, j), address(call, a, 0, j), kept * call->item_size);
        clear_rows(call, to, j, kept, to->rows);
    }
}

static int lu_factors(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0], *other = &call->operand[1], *p = &call->operand[2];
    int m = a->rows, k = th_min(m, a->columns), *pivots = call->iwork;
    if (factor(call, pivots) == TH_BADLY_SCALED)
        return TH_BADLY_SCALED;
    const matrix *lower = m >= a->columns ? a : other;
    if (lower == a)
        copy_upper(call, other, a);
    else
        memcpy(lower->data, a->data, call->item_size * m * m);
    for (int j = 0; j < k; j++) {
        if (lower != a)
            clear_rows(call, a, j, j + 1, m);
        clear_rows(call, lower, j, 0, j);
        store(call, address(call, lower, j, j), 1);
    }
    /* Each row of A is followed through the swaps. */
    for (int row = 0; row < m; row++) {
        int at = row;
        for (int j = 0; j < k && j <= at; j++)
            at = at == j ? pivots[j] - 1 : at == pivots[j] - 1 ? j : at;
        store(call, address(call, p, row, at), 1);
    }
    return 0;
}

static int lu_solve(const th_lapack_call *call)
{
    const matrix *b = &call->operand[0], *factors = &call->operand[1];
    const int *pivots = (int *)call->operand[2].data;
    int info = 0;
    if (is_small(factors))
        UNFUSED(th_small_lu_solve)(call->dtype, b->rows, factors->data, pivots, b->data,
                                   b->columns);
    else
        call->blas->getrs("N", &b->rows, &b->columns, factors->data, &factors->ld, pivots, b->data,
                          &b->ld, &info, 1);
    /* Whatever overflowed on the way has reached the first row, which is found last. */
    double zero = 0;
    long pitch = b->rows * call->item_size;
    for (int part = 0; part <= th_is_complex(call->dtype); part++)
        for (const char *first = b->data; first < b->data + b->columns * pitch; first += pitch)
            zero += 0 * load_part(call, first, part);
    return zero == 0 || !call->job->checks_scale ? info : TH_BADLY_SCALED;
}

static int inverse(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    int n = a->rows, info = is_query(call) ? 0 : factor(call, call->iwork);
    if (!is_small(a)) {
        if (info == 0)
            call->blas->getri(&n, a->data, &n, call->iwork, call->work, &call->lwork, &info);
        else
            memset(a->data, 0xFF, call->item_size * n * n); /* NaN */
    } else if (!is_query(call)) {
        th_element factors[TH_MAX_SMALL_SIDE * TH_MAX_SMALL_SIDE];
        memcpy(factors, a->data, n * n * call->item_size);
        clear_rows(call, a, 0, 0, n * n);
        for (int i = 0; i < n; i++)
            store(call, address(call, a, i, i), 1);
        UNFUSED(th_small_lu_solve)(call->dtype, n, factors, call->iwork, a->data, n);
    }
    return info;
}

/* glibc has no CMPLX for Clang. */
static double complex complex_of(double real, double imaginary)
{
    double complex z = real;
    __imag__ z = imaginary;
    return z;
}

/* Moves the binary exponent of a finite number into `exponent`. */
static double complex without_exponent(double complex z, long *exponent)
{
    int own = 0;
    if (isfinite(creal(z)) && isfinite(cimag(z)))
        frexp(fmax(fabs(creal(z)), fabs(cimag(z))), &own);
    *exponent += own;
    return complex_of(ldexp(creal(z), -own), ldexp(cimag(z), -own));
}

static TH_NOINLINE void complex_determinant(const th_lapack_call *call, char *value,
                                            char *logarithm)
{
    const matrix *a = &call->operand[0];
    double complex product = 1;
    long exponent = 0;
    for (int i = 0; i < a->rows; i++) {
        const char *at = address(call, a, i, i);
        double complex pivot = complex_of(load_part(call, at, 0), load_part(call, at, 1));
        double complex next = product * pivot;
        double size = fabs(creal(next)) + fabs(cimag(next));
        if (!(size > 0x1p-900 && size < 0x1p900))
            next = without_exponent(product, &exponent) * without_exponent(pivot, &exponent);
        product = call->iwork[i] == i + 1 ? next : -next;
    }
    if (logarithm) {
        double magnitude = cabs(product);
        store_part(call, logarithm, 0, log(magnitude) + exponent * M_LN2);
        product = magnitude == 0 ? 0 : product / magnitude;
        exponent = 0;
    }
    store_part(call, value, 0, scalbln(creal(product), exponent));
    store_part(call, value, 1, scalbln(cimag(product), exponent));
}

static int determinant(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    char *value = call->operand[1].data, *logarithm = call->operand[2].data;
    if (factor(call, call->iwork) == TH_BADLY_SCALED)
        return TH_BADLY_SCALED;
    if (th_is_complex(call->dtype)) {
        complex_determinant(call, value, logarithm);
        return 0;
    }
    /* The exponent is kept apart, so that only the result can overflow. */
    double product = 1;
    long exponent = 0;
    for (int i = 0; i < a->rows; i++) {
        double pivot = load_part(call, address(call, a, i, i), 0);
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
    if (call->job->checks_scale && !th_lapack_is_finite(call, b, 'A'))
        return TH_BADLY_SCALED;
    return check_pivots(call, a, letters[3] == 'U' ? 0 : a->rows, 0);
}

static int cholesky(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    bool lower = call->job->letters[0] == 'L';
    int info = 0;
    if (is_small(a))
        info = UNFUSED(th_small_cholesky)(call->dtype, a->rows, a->data, lower);
    else
        call->blas->potrf(call->job->letters, &a->rows, a->data, &a->ld, &info, 1);
    info = check_pivots(call, a, info ? info - 1 : a->rows, info);
    for (int j = 0; j < a->rows; j++) {
        clear_rows(call, a, j, lower ? 0 : j + 1, lower ? j : a->rows);
        if (info == 0 && !isfinite(load_part(call, address(call, a, j, j), 0)))
            info = j + 1;
    }
    return info;
}

static int cholesky_inverse(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    int info = 0;
    call->blas->potri(call->job->letters, &a->rows, a->data, &a->ld, &info, 1);
    return info;
}

static bool is_hermitian(const th_lapack_call *call)
{
    return th_is_complex(call->dtype) && call->job->letters[0] == 'H';
}

static int ldl(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0];
    int info = 0;
    if (!th_lapack_is_finite(call, a, 'L'))
        return TH_NOT_FINITE;
    (is_hermitian(call) ? call->blas->complexes.hetrf : call->blas->sytrf)(
        "L", &a->rows, a->data, &a->ld, call->operand[1].data, call->work, &call->lwork, &info, 1);
    return info;
}

static int ldl_solve(const th_lapack_call *call)
{
    const matrix *b = &call->operand[0], *factors = &call->operand[1];
    const int *pivots = (int *)call->operand[2].data;
    int n = b->rows, info = 0;
    /* A block of 2 x 2 has two negative pivots. */
    for (int i = 0; i < n; i++)
        if (pivots[i] == 0 || pivots[i] > n || pivots[i] < -n ||
            (pivots[i] < 0 && (++i == n || pivots[i] >= 0 || pivots[i] < -n)))
            return th_min(i + 1, n);
    (is_hermitian(call) ? call->blas->complexes.hetrs : call->blas->sytrs)(
        "L", &n, &b->columns, factors->data, &factors->ld, pivots, b->data, &b->ld, &info, 1);
    return info;
}

static int find_reflectors(const th_lapack_call *call, void *tau)
{
    const matrix *a = &call->operand[0];
    int info = 0;
    if (!is_small(a))
        call->blas->geqrf(&a->rows, &a->columns, a->data, &a->ld, tau, call->work, &call->lwork,
                          &info);
    else if (!is_query(call))
        UNFUSED(th_small_qr)(call->dtype, a->rows, a->columns, a->data, tau);
    return check_pivots(call, a, is_query(call) ? 0 : th_min(a->rows, a->columns), info);
}

static int multiply_reflectors(const th_lapack_call *call, const matrix *q, int count, void *tau)
{
    int info = 0;
    if (!is_small(q))
        (th_is_complex(call->dtype) ? call->blas->complexes.ungqr : call->blas->orgqr)(
            &q->rows, &q->columns, &count, q->data, &q->ld, tau, call->work, &call->lwork, &info);
    else if (!is_query(call))
        UNFUSED(th_small_form_q)(call->dtype, q->rows, q->columns, count, q->data, tau);
    return info;
}

static int qr(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0], *r = &call->operand[1], *q = &call->operand[2];
    void *tau = call->iwork;
    int k = th_min(a->rows, a->columns), info = find_reflectors(call, tau);
    double geqrf_lwork = is_query(call) ? load_part(call, call->work, 0) : 0;
    if (!is_query(call))
        copy_upper(call, r, a);
    if (!q->data || info != 0)
        return info;
    if (q->data != a->data && !is_query(call))
        memcpy(q->data, a->data, call->item_size * a->rows * k);
    info = multiply_reflectors(call, q, k, tau);
    if (is_query(call))
        store(call, call->work, fmax(geqrf_lwork, load_part(call, call->work, 0)));
    return info;
}

static int reflectors(const th_lapack_call *call)
{
    return find_reflectors(call, call->operand[1].data);
}

static int form_q(const th_lapack_call *call)
{
    return multiply_reflectors(call, &call->operand[0], call->operand[1].rows,
                               call->operand[1].data);
}

static int apply_q(const th_lapack_call *call)
{
    const matrix *b = &call->operand[0], *a = &call->operand[1], *tau = &call->operand[2];
    const char *letters = call->job->letters;
    int info = 0;
    (th_is_complex(call->dtype) ? call->blas->complexes.unmqr : call->blas->ormqr)(
        letters, letters + 1, &b->rows, &b->columns, &tau->rows, a->data, &a->ld, tau->data,
        b->data, &b->ld, call->work, &call->lwork, &info, 1, 1);
    return info;
}

int th_lapack_lwork(th_dtype dtype, const void *answer)
{
    /* A Float cannot hold every count, and may have rounded down. */
    double count = th_load_double(th_to_real(dtype), answer) * (1 + 0x1p-22);
    return count >= 0 && count < INT_MAX ? count : -1;
}

const th_lapack_traits th_lapack_routines[] = {
    [TH_LU] = {lu, .cost = 1, .factors = true},
    [TH_LU_FACTORS] = {lu_factors, .cost = 1, .factors = true},
    [TH_LU_SOLVE] = {lu_solve, .cost = 1, .solves = true},
    [TH_INVERSE] = {inverse, .takes_workspace = true, .cost = 2, .factors = true},
    [TH_DETERMINANT] = {determinant, .cost = 1, .factors = true},
    [TH_TRIANGULAR] = {triangular, .cost = 1, .solves = true},
    [TH_CHOLESKY] = {cholesky, .cost = 1},
    [TH_QR] = {qr, .takes_workspace = true, .cost = 4},
    [TH_REFLECTORS] = {reflectors, .takes_workspace = true, .cost = 2},
    [TH_FORM_Q] = {form_q, .takes_workspace = true, .cost = 2},
    [TH_APPLY_Q] = {apply_q, .takes_workspace = true, .cost = 2, .solves = true},
    [TH_CHOLESKY_INVERSE] = {cholesky_inverse, .cost = 1},
    [TH_LDL] = {ldl, .takes_workspace = true, .cost = 1},
    [TH_LDL_SOLVE] = {ldl_solve, .cost = 1, .solves = true},
    [TH_SVD] = {th_lapack_svd, .takes_workspace = true, .squares = 5, .cost = 20,
                .lrwork = th_lapack_svd_lrwork},
    [TH_EIGH] = {th_lapack_eigh, .takes_workspace = true, .squares = 2, .cost = 10,
                 .lrwork = th_lapack_eigh_lrwork},
    [TH_EIG] = {th_lapack_eig, .takes_workspace = true, .squares = 1, .cost = 20,
                .lrwork = th_lapack_eig_lrwork},
    [TH_LEAST_SQUARES] = {th_lapack_least_squares, .takes_workspace = true, .squares = 2,
                          .cost = 10, .lrwork = th_lapack_least_squares_lrwork},
    [TH_MATRIX_EXP] = {th_lapack_exponential, .takes_workspace = true, .squares = 5, .cost = 8},
};
