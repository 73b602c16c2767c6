/* LAPACK on batches of Float, Double or complex matrices, in place. */
#pragma once

#include "core/view.h"

/* Each routine's operands follow its name. A is m x n, and k is the smaller of the two. Singular
 * values, those of TH_EIGH and a logarithm are real. Pivots are Int. */
typedef enum {
    TH_LU,               /* A; k pivots. Fails if A is singular */
    TH_LU_FACTORS,       /* A, which becomes L if m >= n and otherwise U; the other; P, as zeros */
    TH_LU_SOLVE,         /* B; the two results of TH_LU */
    TH_INVERSE,          /* A. Fails if it is singular */
    TH_DETERMINANT,      /* A; its determinant, or else its sign and the log of its magnitude */
    TH_TRIANGULAR,       /* B; A. The letters are trsm's four */
    TH_CHOLESKY,         /* A. The letter is potrf's. Fails if A is not positive definite */
    TH_QR,               /* A; R; perhaps Q, which may be A */
    TH_REFLECTORS,       /* A; k scales, as from geqrf */
    TH_FORM_Q,           /* A; at most k scales */
    TH_APPLY_Q,          /* B; A; the scales. The letters are ormqr's or unmqr's two */
    TH_CHOLESKY_INVERSE, /* the factor. The letter is potri's. Fails if it is singular */
    TH_LDL,           /* A; n pivots. The letter is H if A is Hermitian. Fails if it is singular */
    TH_LDL_SOLVE,     /* B; the two results of TH_LDL, and its letter. Fails on invalid pivots */
    TH_SVD,           /* A; k values; perhaps U and the adjoint of V. The letter is gesdd's */
    TH_EIGH,          /* A; n values. The letters are syevd's two */
    TH_EIG,           /* A; n complex values; perhaps complex vectors */
    TH_LEAST_SQUARES, /* A; B with max(m, n) rows; Long rank; k values. The letter is the last of
                         gelsy, gelsd or gelss, or a space for gels */
    TH_MATRIX_EXP,    /* A; the result */
} th_lapack_routine;

enum { TH_MAX_LAPACK_OPERANDS = 4, TH_NOT_FINITE = INT_MIN, TH_BADLY_SCALED };

/* The operands share their first `batch_rank` sizes. Past those, each is aligned and contiguous,
 * and a matrix is given as its transpose, since LAPACK is column-major. None is empty, and none
 * overlaps another. */
typedef struct {
    th_lapack_routine routine;
    const th_view *operands[TH_MAX_LAPACK_OPERANDS]; /* the unused ones are NULL */
    int batch_rank;
    const char *letters;
    double tolerance;
    /* The routines up to TH_REFLECTORS then fail with TH_BADLY_SCALED if a pivot or a solution
     * shows that something may have overflowed or underflowed. */
    bool checks_scale;
    int *infos; /* unless NULL, gets each matrix's `info`, which is then no failure */

    long failed; /* is set to the index in the batch of the first matrix that failed, or -1 */
    int reason;  /* LAPACK's `info` for that one, or one of the two above */
} th_lapack_job;

TH_ENGINE th_status th_lapack_run(th_lapack_job *job);
