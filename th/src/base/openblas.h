/* The private copy of OpenBLAS that ships beside the library, loaded on first use. It runs on the
 * calling thread alone unless a caller asks for more, so the thread pool parallelises it. */
#pragma once

#include "base/error.h"

/* Fortran's conventions: every argument is an address, matrices are column-major, and the length of
 * each string follows the last argument. Addresses are const here whether or not they are written
 * through. A row gives the routine's name, addresses and strings. */
#define TH_FOR_EACH_BLAS_ROUTINE(X)                                                                \
    X(gemm, 13, 2)                                                                                 \
    X(gemv, 11, 1)                                                                                 \
    X(syrk, 10, 2)                                                                                 \
    X(trsm, 11, 4)                                                                                 \
    X(getrf, 6, 0)                                                                                 \
    X(getri, 7, 0)                                                                                 \
    X(getrs, 9, 1)                                                                                 \
    X(potrf, 5, 1)                                                                                 \
    X(potri, 5, 1)                                                                                 \
    X(sytrf, 8, 1)                                                                                 \
    X(sytrs, 9, 1)                                                                                 \
    X(geqrf, 8, 0)                                                                                 \
    X(gels, 11, 1)

#define TH_FOR_EACH_REAL_ROUTINE(X)                                                                \
    X(orgqr, 9, 0)                                                                                 \
    X(ormqr, 13, 2)                                                                                \
    X(gesdd, 14, 1)                                                                                \
    X(syevd, 11, 2)                                                                                \
    X(geev, 14, 2)                                                                                 \
    X(gelsy, 13, 0)                                                                                \
    X(gelsd, 14, 0)                                                                                \
    X(gelss, 13, 0)                                                                                \
    X(gebal, 8, 1)                                                                                 \
    X(gebak, 10, 2)                                                                                \
    X(lanv2, 10, 0)                                                                                \
    X(trevc, 14, 2)                                                                                \
    X(gesv, 8, 0)                                                                                  \
    X(trtrs, 10, 3)                                                                                \
    X(potrs, 8, 1)                                                                                 \
    X(pstrf, 9, 1)                                                                                 \
    X(syev, 9, 2)                                                                                  \
    X(gesvd, 14, 2)

/* These have other names or arguments than the real ones. */
#define TH_FOR_EACH_COMPLEX_ROUTINE(X)                                                             \
    X(hetrf, 8, 1)                                                                                 \
    X(hetrs, 9, 1)                                                                                 \
    X(ungqr, 9, 0)                                                                                 \
    X(unmqr, 13, 2)                                                                                \
    X(gesdd, 15, 1)                                                                                \
    X(heevd, 13, 2)                                                                                \
    X(geev, 14, 2)                                                                                 \
    X(gelsy, 14, 0)                                                                                \
    X(gelsd, 15, 0)                                                                                \
    X(gelss, 14, 0)

#define TH_ADDRESSES_5 const void *, const void *, const void *, const void *, const void *
#define TH_ADDRESSES_6 TH_ADDRESSES_5, const void *
#define TH_ADDRESSES_7 TH_ADDRESSES_6, const void *
#define TH_ADDRESSES_8 TH_ADDRESSES_7, const void *
#define TH_ADDRESSES_9 TH_ADDRESSES_8, const void *
#define TH_ADDRESSES_10 TH_ADDRESSES_9, const void *
#define TH_ADDRESSES_11 TH_ADDRESSES_10, const void *
#define TH_ADDRESSES_13 TH_ADDRESSES_11, const void *, const void *
#define TH_ADDRESSES_14 TH_ADDRESSES_13, const void *
#define TH_ADDRESSES_15 TH_ADDRESSES_14, const void *
#define TH_LENGTHS_0
#define TH_LENGTHS_1 , size_t
#define TH_LENGTHS_2 , size_t, size_t
#define TH_LENGTHS_3 , size_t, size_t, size_t
#define TH_LENGTHS_4 , size_t, size_t, size_t, size_t
#define TH_BLAS_FIELD(name, addresses, strings)                                                    \
    void (*name)(TH_ADDRESSES_##addresses TH_LENGTHS_##strings);

typedef void th_complex_dot(int n, const void *x, int x_step, const void *y, int y_step, void *sum);

typedef struct {
    TH_FOR_EACH_BLAS_ROUTINE(TH_BLAS_FIELD)
    TH_FOR_EACH_REAL_ROUTINE(TH_BLAS_FIELD)
    double (*dot)(const int *n, const void *x, const int *x_step, const void *y, const int *y_step);
    struct {
        TH_FOR_EACH_COMPLEX_ROUTINE(TH_BLAS_FIELD)
        th_complex_dot *dotu, *dotc;
    } complexes;
} th_blas;

/* Comes before each use, and reserves the memory that one caller needs. A program must not fork
 * during the first call. */
TH_ENGINE th_status th_blas_open(void);

/* The routines for elements of this size. Those of the other kind are NULL. */
const th_blas *th_blas_for(long item_size, bool is_complex);

/* Routines are called between these two, which do not nest. Fork and exit wait for callers to
 * leave. */
void th_blas_enter(void);
void th_blas_leave(void);

/* The same, but OpenBLAS may use th_blas_thread_count() threads of its own. That is for LAPACK's
 * work on one large matrix, which cannot be divided from outside. */
void th_blas_enter_threaded(void);
void th_blas_leave_threaded(void);
int th_blas_thread_count(void);

/* From this matrix size up, getrf is threaded whenever any caller has OpenBLAS's threads on. It
 * then recurses, with over half a megabyte in each frame. */
enum { TH_MIN_THREADED_LU = 100, TH_THREADED_LU_STACK = 6 << 20 };
