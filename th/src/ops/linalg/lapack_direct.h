/* Single calls to LAPACK, with its own arguments. */
#pragma once

#include "base/openblas.h"
#include "core/dtype.h"

typedef struct {
    th_dtype dtype;
    long side;      /* the matrix's rough size, which decides on threading */
    size_t routine; /* its offset in th_blas */
    int count;
    const void *arguments[14];
} th_direct_call;

th_status th_lapack_direct(const th_direct_call *call);
/* For a routine that ends with `work`, `lwork` and `info`, which this adds. */
th_status th_lapack_with_workspace(th_direct_call *call, int *info);

#define TH_DIRECT_CALL(dtype, side, name, ...)                                                     \
    (&(th_direct_call){dtype,                                                                      \
                       side,                                                                       \
                       offsetof(th_blas, name),                                                    \
                       sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *),                     \
                       {__VA_ARGS__}})
