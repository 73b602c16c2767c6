/* What each routine does to one matrix of a batch. */
#pragma once

#include "base/openblas.h"
#include "ops/linalg/lapack.h"

typedef struct {
    char *data; /* NULL if the operand is absent */
    int rows, columns;
    int ld; /* the leading dimension: the rows, or 1 if it is absent */
} th_lapack_matrix;

enum { TH_WORKSPACE_QUERY = -1 };

typedef struct {
    const th_lapack_job *job;
    const th_blas *blas;
    th_dtype dtype;
    th_lapack_matrix operand[TH_MAX_LAPACK_OPERANDS];
    int *iwork;
    int liwork;
    void *work;
    int lwork; /* or TH_WORKSPACE_QUERY, whose answer goes to work[0] */
} th_lapack_call;

typedef struct {
    int (*run)(const th_lapack_call *call); /* returns 0, or the reason for failing */
    bool takes_workspace;
    int squares;  /* the workspace can reach this many times k * k */
    int cost;     /* multiplications, in units of the first operand's elements times k */
    bool factors; /* it calls getrf */
} th_lapack_traits;

extern const th_lapack_traits th_lapack_routines[]; /* by th_lapack_routine */

/* The length that a workspace query asks for, or -1 if an int cannot hold it. */
int th_lapack_lwork(th_dtype dtype, const void *answer);
