/* What the files of the product share. */
#pragma once

#include "ops/linalg/kernels/gemm.h"

/* A batch of equal products, none of whose operands overlaps a result, but for an addend that is
 * the result itself. The loop's operands are in the order of the block's matrices. */
typedef struct {
    th_product_block block;
    th_loop batch;
    th_axis terms; /* the products that add up to each result */
    bool aligned[TH_MATRICES];
} th_product_job;

/* Multiplications, of numbers or of short vectors, that our loops finish before BLAS starts. */
enum { TH_MOST_SCALAR_TERMS = 400, TH_MOST_VECTOR_TERMS = 2048 };

/* The job of one small block on the host, whose operands are aligned and of its type. It may edit
 * the block, and fails before any write. */
th_status th_multiply_block(th_product_block *block);

/* Whether the result has so few columns that they are best computed one by one. */
bool th_is_thin(const th_product_block *block);

/* Cuts the job into tiles and shares them out. It fails before any write. */
th_status th_run_product(th_product_job *job);

/* Whether BLAS can read a matrix of the working type where it lies. */
bool th_blas_can_address(th_matrix matrix, long rows, long columns);
/* The addend, if any, is the result, whose rows are dense unless it is one column. */
void th_blas_multiply(const th_product_block *block);
/* For a right factor that is the left one transposed, and no addend. */
void th_blas_multiply_symmetric(const th_product_block *block);
