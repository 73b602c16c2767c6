/* Elements whose dtype or layout a kernel cannot read are staged in a small buffer, a batch at a
 * time. Each `step` is the bytes between a block's columns. */
#pragma once

#include "ops/copy/strided_copy.h"
#include "ops/reduce/kernels/accumulate.h"

enum { TH_BATCH_BYTES = 16 << 10 };

/* The dtype that kernels compute in for a result of `dtype`. */
static inline th_dtype th_compute_dtype(th_dtype dtype)
{
    if (th_is_complex(dtype))
        return dtype;
    return !th_is_floating(dtype) ? TH_Long : dtype == TH_Double ? TH_Double : TH_Float;
}

/* `buffer` can hold the batch as the dtype that was asked for, with padding after it. */
typedef void th_staging_function(const void *context, th_block *batch, long first_acc,
                                 char *buffer);
/* Splits a block into batches. Each accumulator sees its batches in order. */
void th_visit_batches(th_dtype dtype, const th_block *block, long step,
                      th_staging_function *function, const void *context);

/* Packs a batch into the buffer, and points `batch` there. */
void th_stage(th_dtype to, char *buffer, th_dtype from, th_block *batch, long step);
/* Likewise, subtracting from each element the center of its accumulator. */
void th_stage_centered(th_dtype to, char *buffer, th_dtype from, th_block *batch, long step,
                       const double *centers);
/* Writes out a batch that is in the buffer. */
void th_unstage(th_dtype to, char *dst, long pitch, long step, th_dtype from,
                const th_block *batch);
