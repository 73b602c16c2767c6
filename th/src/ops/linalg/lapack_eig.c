/* The eigenvalues and eigenvectors of general matrices. */
#include <float.h>

#include "ops/linalg/kernels/schur.h"
#include "ops/linalg/lapack_routines.h"

typedef th_lapack_matrix matrix;

/* Up to this size, geev's blocking gains less than its many small calls cost. */
enum { MAX_UNBLOCKED_SIDE = 140 };

static const int ONE = 1;

/* A real matrix's results, in LAPACK's form: a conjugate pair of vectors is two columns, of real
 * and of imaginary parts. */
typedef struct {
    th_dtype dtype;
    char *real, *imaginary, *vectors;
    long ld;
} packed_results;

TH_INLINE double element(const packed_results *packed, const char *array, long index)
{
    return packed->dtype == TH_Float ? ((const float *)array)[index]
                                     : ((const double *)array)[index];
}

static void unpack(const th_lapack_call *call, const packed_results *packed)
{
    char *values = call->operand[1].data, *vectors = call->operand[2].data;
    for (long j = 0, n = call->operand[0].rows; j < n; j++) {
        double side = element(packed, packed->imaginary, j);
        store_part(call, values, 2 * j, element(packed, packed->real, j));
        store_part(call, values, 2 * j + 1, side);
        for (long i = 0, at = (j - (side < 0)) * packed->ld; i < n && vectors; i++, at++) {
            double part = side == 0 ? 0 : element(packed, packed->vectors, at + packed->ld);
            store_part(call, vectors, 2 * (j * n + i), element(packed, packed->vectors, at));
            store_part(call, vectors, 2 * (j * n + i) + 1, side < 0 ? -part : part);
        }
    }
}

static void rotate(double *x, double *y, long step, long count, double cosine, double sine)
{
    for (long i = 0; i < count * step; i += step) {
        double first = x[i];
        x[i] = cosine * first + sine * y[i];
        y[i] = cosine * y[i] - sine * first;
    }
}

/* Reads the eigenvalues, and gives each 2 x 2 block the form that trevc needs. */
static void standardize(const th_blas *blas, const th_schur *p, double *real, double *imaginary)
{
    for (long k = 0, ld = p->ld; k < p->n; k++) {
        double *column = p->a + k * ld, *block = column + k, cosine = 1, sine = 0;
        real[k] = *block;
        imaginary[k] = 0;
        if (k + 1 == p->n || block[1] == 0)
            continue;
        blas->lanv2(block, block + ld, block + 1, block + ld + 1, real + k, imaginary + k,
                    real + k + 1, imaginary + k + 1, &cosine, &sine);
        if (p->z) {
            rotate(block + 2 * ld, block + 2 * ld + 1, ld, p->n - k - 2, cosine, sine);
            rotate(column, column + ld, 1, k, cosine, sine);
            rotate(p->z + k * ld, p->z + (k + 1) * ld, 1, p->n, cosine, sine);
        }
        k++;
    }
}

/* Gives each vector a length of 1, with its largest element real. False if squares do not fit. */
static bool normalize(const th_schur *p, const double *imaginary)
{
    for (long j = 0; j < p->n; j++) {
        double *x = p->z + j * p->ld, *y = x + p->ld, total = 0, largest = 0;
        bool is_pair = imaginary[j] != 0;
        long at = 0;
        for (long i = 0; i < p->n; i++) {
            double square = x[i] * x[i] + (is_pair ? y[i] * y[i] : 0);
            total += square;
            if (square > largest)
                largest = square, at = i;
        }
        if (!(total > 0x1p-400 && total < 0x1p400))
            return false;
        double factor = 1 / sqrt(is_pair ? total * largest : total);
        if (is_pair) {
            factor = copysign(factor, x[at]);
            rotate(x, y, 1, p->n, x[at] * factor, y[at] * factor);
            y[at] = 0;
            j++;
        }
        for (long i = 0; i < p->n && !is_pair; i++)
            x[i] *= factor;
    }
    return true;
}

/* Columns an odd distance apart spread a row over the cache. */
static long unblocked_ld(long n)
{
    return n | 1;
}

static long unblocked_doubles(long n)
{
    return 2 * n * unblocked_ld(n) + 6 * n;
}

/* geev's steps, in doubles. It leaves A as it is, and declines a matrix of extreme scale. */
static bool try_unblocked(const th_lapack_call *call)
{
    const th_blas *blas = th_blas_for(sizeof(double), false);
    int n = call->operand[0].rows, ld = unblocked_ld(n), low, high, found, info;
    double *a = call->work, *z = a + n * ld, *real = z + n * ld, *imaginary = real + n;
    double *scales = imaginary + n, *spare = scales + n, largest = 0;
    for (long j = 0; j < n; j++)
        for (long i = 0; i < n; i++) {
            double value = a[j * ld + i] = load_part(call, call->operand[0].data, j * n + i);
            largest = fabs(value) > largest ? fabs(value) : largest;
        }
    if (largest < 0x1p-300 || largest > 0x1p300)
        return false;
    blas->gebal("B", &n, a, &ld, &low, &high, scales, &info, 1);
    th_schur problem = {n,     ld,
                        a,     call->operand[2].data ? z : NULL,
                        spare, is_single(call) ? FLT_EPSILON : DBL_EPSILON};
    if (!TH_BEST(th_schur_form)(&problem))
        return false;
    standardize(blas, &problem, real, imaginary);
    if (problem.z) {
        blas->trevc("R", "B", call->iwork, &n, a, &ld, NULL, &ONE, z, &ld, &n, &found, spare, &info,
                    1, 1);
        blas->gebak("B", "R", &n, &low, &high, scales, &n, z, &ld, &info, 1, 1);
        if (!normalize(&problem, imaginary))
            return false;
    }
    unpack(call, &(packed_results){TH_Double, (char *)real, (char *)imaginary, (char *)z, ld});
    return true;
}

int th_lapack_eig(const th_lapack_call *call)
{
    const matrix *a = &call->operand[0], *v = &call->operand[2];
    const char *wanted = v->data ? "V" : "N";
    int n = a->rows, info = 0;
    /* LAPACK may hang on these. */
    if (!th_lapack_is_finite(call, a, 'A'))
        return TH_NOT_FINITE;
    if (th_is_complex(call->dtype)) {
        call->blas->complexes.geev("N", wanted, &n, a->data, &n, call->operand[1].data, NULL, &ONE,
                                   v->data, &v->ld, call->work, &call->lwork, call->rwork, &info, 1,
                                   1);
        return info;
    }
    if (n <= MAX_UNBLOCKED_SIDE && is_query(call)) {
        store(call, call->work, unblocked_doubles(n) * sizeof(double) / call->item_size);
        return 0;
    }
    if (n <= MAX_UNBLOCKED_SIDE && try_unblocked(call))
        return 0;
    char *real = (char *)call->iwork,
         *imaginary = is_query(call) ? real : real + n * call->item_size;
    call->blas->geev("N", wanted, &n, a->data, &n, real, imaginary, NULL, &ONE, v->data, &v->ld,
                     call->work, &call->lwork, &info, 1, 1);
    if (is_query(call) || info != 0)
        return info;
    if (v->data)
        memcpy(a->data, v->data, call->item_size * n * n);
    unpack(call, &(packed_results){call->dtype, real, imaginary, a->data, n});
    return 0;
}

double th_lapack_eig_lrwork(const th_lapack_call *call)
{
    return 2.0 * call->operand[0].rows;
}
