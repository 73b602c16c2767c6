/* The dot products of two sets of rows: a matrix product whose lanes lie along the sum. It wastes
 * none of them however few the rows are, and needs no transposed copy. */
#pragma once

#include "simd/dispatch.h"

/* sums[j * sums_row + i] += the dot product of a + i * a_row and b + b_offsets[j]. */
typedef struct {
    long m, n, length;
    const char *a;
    long a_row;
    const char *b;
    const long *b_offsets;
    double *sums;
    long sums_row;
} th_dots;

TH_KERNEL(void, th_add_dots, th_dtype dtype, const th_dots *dots);
