/* Reads and checks the elements of an index tensor, which may have any signed integer dtype. */
#pragma once

#include "core/loop.h"
#include "ops/index/kernels/indices.h"

typedef enum {
    TH_FROM_ZERO,
    TH_FROM_ONE,        /* as in Torch7 */
    TH_FROM_EITHER_END, /* from 0, or if negative from the end */
} th_counting;

static inline th_bounds th_bounds_of(long size, th_counting counting)
{
    return (th_bounds){size, counting == TH_FROM_ONE, counting == TH_FROM_EITHER_END ? size : 0};
}

/* Below, `loop` is a merged loop over an index tensor. */

static inline bool th_indices_are_contiguous(const th_loop *loop)
{
    return loop->dtype[0] == TH_Long && loop->rank == 1 && loop->axis[0].step[0] == sizeof(long);
}

/* Each gives `count` indices as contiguous longs: in place if they are so already, and otherwise in
 * `buffer`. */
const char *th_load_index_span(long *buffer, th_dtype dtype, const char *src, long step,
                               long count);
const char *th_load_indices(long *buffer, const th_loop *loop, long first, long count);

enum { TH_NO_DIM = -1 };

/* The message names the first index that is out of bounds, and `shown_dim`. */
th_status th_check_positions(const th_loop *loop, th_bounds bounds, int shown_dim);
