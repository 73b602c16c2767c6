/* What each routine does to one matrix of a batch. */
#pragma once

#include "base/openblas.h"
#include "ops/linalg/lapack.h"

typedef struct {
    char *data; /* NULL if the operand is absent */
    int rows, columns;
    int lead; /* the rows, or 1 if it is absent */
} th_lapack_matrix;

enum { TH_ASK_FOR_WORKSPACE = -1 };

typedef struct {
    const th_lapack_job *job;
    const th_blas *blas;
    th_dtype dtype;
    th_lapack_matrix operand[TH_MOST_LAPACK_OPERANDS];
    int *integers;
    int integer_count;
    void *work;
    int work_count; /* or TH_ASK_FOR_WORKSPACE, to which the answer is the first element of `work`
                     */
} th_lapack_call;

typedef struct {
    int (*run)(const th_lapack_call *call); /* gives 0, or the reason for failing */
    bool takes_workspace;
    int squares;  /* the workspace can reach this many times k * k */
    int cost;     /* multiplications, in units of the first operand's elements times k */
    bool factors; /* it calls getrf */
} th_lapack_traits;

const th_lapack_traits *th_lapack_traits_of(th_lapack_routine routine);

/* Enough integers for any routine. */
static inline long th_lapack_integer_count(long m, long n)
{
    return 128 * th_min(m, n) + n + 8;
}
