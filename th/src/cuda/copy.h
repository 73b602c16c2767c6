#pragma once

#include "cuda/map.h"

/* Each writes operand 1 to operand 0, and clobbers the loop. */

/* The operands are on this GPU, and do not overlap. */
th_status th_cuda_copy(th_gpu *gpu, th_loop *loop);
/* Operand 1 is one element in the host's memory. */
th_status th_cuda_fill(th_gpu *gpu, th_loop *loop);

/* Has `operand` read a dense copy of itself. The caller releases `*scratch`, which starts as NULL,
 * even on failure. */
th_status th_cuda_stage(th_gpu *gpu, th_loop *loop, int operand, th_storage **scratch);
