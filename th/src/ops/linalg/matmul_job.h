/* What the files of matmul share. */
#pragma once

#include "ops/linalg/kernels/gemm.h"

/* A batch of GEMMs of one shape. No operand overlaps a result, except an addend that is the result
 * itself. The loop's operands are in the order of the block's matrices. */
typedef struct th_matmul_job {
    th_gemm_block block;
    th_loop batch;
    th_axis terms; /* the products that add up to each result */
    bool aligned[TH_MATRICES];
} th_matmul_job;

/* The scalar or SIMD multiplications that our kernels finish before BLAS would start. */
enum { TH_MAX_SCALAR_FLOPS = 400, TH_MAX_SIMD_FLOPS = 2048 };

enum {
    /* Longer sums are split, and their parts are added in doubles. */
    TH_SPLIT_K = 16 << 10,
    /* A larger result is computed with a new accumulator every few hundred terms, so its sums can
     * be longer. */
    TH_MAX_SPLIT_K_RESULT = 4096,
    TH_MAX_BLOCKED_K = 256 << 10,
};

/* The fast path for one small block on the host, whose operands are aligned and of its dtype. It
 * may edit the block, and fails before any write. */
th_status th_run_gemm_block(th_gemm_block *block);

/* Whether BLAS is quicker than our kernels. */
bool th_suits_blas(const th_gemm_block *block);

/* Whether the result has so few columns that each is best computed as a GEMV. */
bool th_is_skinny(const th_gemm_block *block);

/* Whether it is a matrix times its own transpose, and large enough for SYRK. */
bool th_is_symmetric(const th_matmul_job *job);

/* In the pool's unit: the bytes that a thread could move in the same time. BLAS and the
 * microkernels have fused multiply-adds. */
long th_matmul_work(const th_matmul_job *job, bool is_fused);

/* Splits the job into tiles and runs them on the thread pool. It fails before any write. */
th_status th_run_matmul(th_matmul_job *job);

/* Whether the microkernels can do the job, and are quicker than BLAS; and doing so. */
bool th_suits_microkernels(const th_matmul_job *job);
th_status th_run_microkernels(const th_matmul_job *job);

/* Scales an inexact sum of products, given as `parts`, adds the addend, and stores the result. */
void th_store_sum(const th_gemm_block *block, th_dtype result_type, void *result,
                  th_dtype addend_type, const void *addend, th_element sum);

/* Whether BLAS can read a matrix of the compute type without a copy. */
bool th_blas_can_address(th_matrix matrix, long rows, long columns);
/* The addend, if any, is the result, which is row-major unless it is one column. */
void th_blas_gemm(const th_gemm_block *block);
/* SYRK: the right factor is the left one transposed, and there is no addend. */
void th_blas_syrk(const th_gemm_block *block);
