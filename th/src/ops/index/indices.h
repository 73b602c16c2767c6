/* Reads and checks the elements of an index tensor, which may have any integer dtype. */
#pragma once

#include "core/loop.h"
#include "ops/index/kernels/indices.h"

typedef enum {
    TH_ZERO_BASED,
    TH_ONE_BASED,     /* as in Torch7 */
    TH_WRAP_NEGATIVE, /* from 0, or if negative from the end */
} th_index_convention;

static inline th_bounds th_bounds_of(long size, th_index_convention counting)
{
    return (th_bounds){size, counting == TH_ONE_BASED, counting == TH_WRAP_NEGATIVE ? size : 0};
}

/* Each gives `count` indices as contiguous longs: in place if they are so already, and otherwise in
 * `buffer`. Here and below, `loop` is a merged loop over an index tensor. */
const char *th_load_index_span(long *buffer, th_dtype dtype, const char *src, long step,
                               long count);
const char *th_load_indices(long *buffer, const th_loop *loop, long first, long count);

enum { TH_NO_DIM = -1 };

/* The message names the first index that is out of bounds, and `shown_dim`. */
th_status th_check_indices(const th_loop *loop, th_bounds bounds, int shown_dim);
