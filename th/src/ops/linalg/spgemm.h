/* The product of two sparse matrices (SpGEMM), a row at a time (Gustavson's method), so that the
 * terms are never all held at once. */
#pragma once

#include "core/view.h"

/* The entries of each matrix are sorted by row and then by column, with no duplicates. */
typedef struct {
    long counts[3]; /* of the entries in the left factor, the right one and the result */
    void *values[3];
    /* For each left entry: its row, and the range of right entries that it multiplies. */
    const long *left_rows, *begins, *ends;
    const long *right_columns; /* below `width` */
    long width;
    long *row_ends; /* at the first left entry of each row: where that row of the result ends */
    long *rows, *columns; /* of the result */
} th_sparse_matmul;

/* Counts the result's entries and fills `row_ends`. Unless `columns` is NULL, it also writes the
 * result's indices. */
TH_ENGINE th_status th_sparse_matmul_pattern(th_sparse_matmul *job);

/* Each term joins an entry of each matrix. This adds to the entry of `values[target]` the product
 * of the other two, which gives the result or a factor's gradient. For Float, Double and Long. It
 * does not read `rows`. */
TH_ENGINE th_status th_sparse_matmul_values(const th_sparse_matmul *job, th_dtype dtype,
                                            int target);
