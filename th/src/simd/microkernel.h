/* The matrix product inside convolutions, attention and recurrent layers. It runs on one thread,
 * packs nothing and allocates nothing, so the caller blocks for the cache. */
#pragma once

#include "simd/dispatch.h"

/* C[m x n] = bias + A[m x k] B[k x n], or C += the same. Strides and offsets are in elements, and
 * may be negative or 0. Any size may be 0. Nothing outside the matrices is read or written. */
typedef struct {
    long m, n, k;
    const void *a; /* A[i][p] is a[i * a_row + p * a_column] */
    long a_row, a_column;
    const void *b; /* B[p][j] is b[p * b_row + j], or b[b_offsets[p] + j] if there is a table */
    long b_row;
    const long *b_offsets;
    void *c; /* C[i][j] is c[i * c_row + j]; it must not overlap the others */
    long c_row;
    const void *bias; /* NULL, or m contiguous elements: one for each row */
    bool accumulate;  /* without it, C is not read */
    /* Unless NULL, `accumulate` reads addend[i * addend_row + j] in place of C[i][j]. */
    const void *addend;
    long addend_row;
} th_gemm;

/* A panel of B has at most this many bytes in a row, and is read once for every few rows of A. So
 * k should be at most a few hundred, and B's rows not a large power of two apart. Blocks of C are
 * fastest with multiples of these. */
enum { TH_GEMM_PANEL_BYTES = 256, TH_GEMM_ROWS = 24 };

/* For TH_Float and TH_Double; call it through TH_WIDEST. Each element starts from its bias or 0,
 * takes its k products in order, and is then added to C. So its bits do not depend on how the
 * caller cuts m and n, and cutting k makes a long sum more accurate. The products are fused, except
 * on an x86 without AVX2. */
TH_KERNEL(void, th_gemm_block, th_dtype dtype, const th_gemm *gemm);
