/* The product of two sparse matrices, a row at a time (Gustavson's method), so that the terms are
 * never all held at once. */
#pragma once

#include "core/view.h"

/* A matrix's entries, sorted by row and then by column, with no duplicates. */
typedef struct {
    long count;
    long *rows, *columns;
    void *values;
} th_coo;

typedef struct {
    th_coo matrix[3]; /* the left factor, the right one and the result */
    long width;       /* the columns of the last two are below this */
} th_sparse_matmul;

/* Counts the result's entries and, unless its `columns` are NULL, writes their indices. */
TH_ENGINE th_status th_sparse_matmul_pattern(th_sparse_matmul *job);

/* Each term joins an entry of each matrix. This adds to the entry of matrix `target` the product of
 * the other two, which gives the result or a factor's gradient. For Float, Double and Long. The
 * result's `rows` are not read. */
TH_ENGINE th_status th_sparse_matmul_values(const th_sparse_matmul *job, th_dtype dtype,
                                            int target);
