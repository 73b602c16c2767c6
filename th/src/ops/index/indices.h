/* Reads and checks the entries of an index tensor, which may be of any signed integer type. */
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

/* Below, `entries` is a merged loop over an index. */

static inline bool th_positions_are_dense(const th_loop *entries)
{
    return entries->dtype[0] == TH_Long && entries->rank == 1 &&
           entries->axis[0].step[0] == sizeof(long);
}

/* Each gives `count` entries as 64-bit neighbours: where they lie if they are so already, and
 * otherwise in `buffer`. */
const char *th_load_position_run(long *buffer, th_dtype dtype, const char *run, long step,
                                 long count);
const char *th_load_positions(long *buffer, const th_loop *entries, long first, long count);

enum { TH_NO_DIM = -1 };

/* The message names the first entry that does not fit, and `shown_dim`. */
th_status th_check_positions(const th_loop *entries, th_bounds bounds, int shown_dim);
