/* The real Schur form of a small matrix, by LAPACK's method but without its cost per call. */
#pragma once

#include "simd/dispatch.h"

/* Both matrices are column-major, with columns `ld` apart. */
typedef struct {
    long n, ld;
    double *a;
    double *z;     /* gets the Schur vectors. If it is NULL, only A's diagonal blocks are valid */
    double *spare; /* n numbers */
    double epsilon;
} th_schur;

/* Leaves A upper-triangular but for 2 x 2 blocks on its diagonal. False if it did not converge. */
TH_KERNEL(bool, th_schur_form, const th_schur *problem);
