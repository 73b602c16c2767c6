/* Fast paths that bypass or prepare for the tiled reduction. Each returns false if it does not
 * apply or cannot allocate. */
#pragma once

#include "ops/reduce/reduce.h"
#include "ops/reduce/tiling.h"

typedef struct {
    th_dtype to;
    th_reduction kind;
    double parameter;
    const th_view *values, *indices, *src;
    const bool *reduced;
    bool rescales; /* where an accumulator overflows or underflows */
} th_reduction_call;

/* The slow path, for a call that has been checked and has results. */
void th_reduce_tiled(const th_reduction_call *call);

/* argmax and argmin over the last dimension of a small contiguous tensor, without any planning. */
bool th_argminmax_fast_path(const th_reduction_call *call);

/* For inner loops that are short only because the source's memory order differs from that of the
 * outputs or the indices. Goes through a temporary. */
bool th_reduce_reordered(const th_reduction_call *call, const th_tiling *tiling);
