/* Launches device/map.cuh. */
#pragma once

#include "cuda/launch.h"
#include "ops/pointwise/kernels/pointwise.h"

/* How a loop's inputs make operand 0. */
typedef struct {
    const char *formula;           /* of a, b, c, p and q, at an address that lasts */
    th_dtype type;                 /* that it computes in */
    th_dtype via[TH_MAX_OPERANDS]; /* what each operand is rounded to on the way */
    bool on_host[TH_MAX_OPERANDS]; /* such an input is one element */
    bool is_slow;
    th_element parameters[TH_MAX_PARAMETERS];
} th_cuda_op;

/* Each takes a sorted and merged loop, and may clobber it. The inputs overlap operand 0 fully or
 * not at all. */
th_status th_cuda_run_op(th_gpu *gpu, th_loop *loop, const th_cuda_op *op);
/* It only looks for `wanted` among the results, and waits for the answer. */
th_status th_cuda_search_op(th_gpu *gpu, bool *found, bool wanted, th_loop *loop,
                            const th_cuda_op *op);
