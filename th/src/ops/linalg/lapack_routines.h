/* What each routine does to one matrix of a batch. */
#pragma once

#include "base/openblas.h"
#include "core/element.h"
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
    long item_size;
    th_lapack_matrix operand[TH_MAX_LAPACK_OPERANDS];
    int *iwork;
    int liwork;
    void *rwork; /* the real workspace of a complex routine */
    int lrwork;
    void *work;
    int lwork; /* or TH_WORKSPACE_QUERY, whose answer goes to work[0] */
} th_lapack_call;

typedef struct {
    int (*run)(const th_lapack_call *call); /* returns 0, or the reason for failing */
    bool takes_workspace;
    int squares;  /* the workspace can reach this many times k * k */
    int cost;     /* multiplications, in units of the first operand's elements times k */
    bool solves;  /* the second operand's rows take the place of k in the cost */
    bool factors; /* it calls getrf */
    double (*lrwork)(const th_lapack_call *call); /* NULL if it needs none */
} th_lapack_traits;

extern const th_lapack_traits th_lapack_routines[]; /* by th_lapack_routine */

/* The length that a workspace query asks for, or -1 if an int cannot hold it. */
int th_lapack_lwork(th_dtype dtype, const void *answer);

/* From lapack_spectral.c, lapack_eig.c and matrix_exp.c. */
int th_lapack_svd(const th_lapack_call *call);
int th_lapack_eigh(const th_lapack_call *call);
int th_lapack_eig(const th_lapack_call *call);
int th_lapack_least_squares(const th_lapack_call *call);
double th_lapack_svd_lrwork(const th_lapack_call *call);
double th_lapack_eigh_lrwork(const th_lapack_call *call);
double th_lapack_eig_lrwork(const th_lapack_call *call);
double th_lapack_least_squares_lrwork(const th_lapack_call *call);
int th_lapack_exponential(const th_lapack_call *call);

/* `part` is L, U, or A for all. Nothing is read during a query. */
bool th_lapack_is_finite(const th_lapack_call *call, const th_lapack_matrix *a, char part);

static inline bool is_query(const th_lapack_call *call)
{
    return call->lwork == TH_WORKSPACE_QUERY;
}

static inline char *address(const th_lapack_call *call, const th_lapack_matrix *a, long row,
                            long column)
{
    return a->data + (column * a->rows + row) * call->item_size;
}

static inline bool is_single(const th_lapack_call *call)
{
    return call->dtype == TH_Float || call->dtype == TH_ComplexFloat;
}

/* These two take an array of real numbers, or of the parts of complex ones. */
static inline double load_part(const th_lapack_call *call, const void *from, long index)
{
    return is_single(call) ? ((const float *)from)[index] : ((const double *)from)[index];
}

static inline void store_part(const th_lapack_call *call, void *to, long index, double value)
{
    if (is_single(call))
        ((float *)to)[index] = value;
    else
        ((double *)to)[index] = value;
}

static inline void store(const th_lapack_call *call, void *to, double value)
{
    store_part(call, to, 0, value);
    if (th_is_complex(call->dtype))
        store_part(call, to, 1, 0);
}
