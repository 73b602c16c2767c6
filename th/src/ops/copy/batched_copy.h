/* Several copies that fill one destination between them, carried out together. */
#pragma once

#include "core/loop.h"

/* One copy of a batch: a sorted and merged loop of two operands, without its unused axes. */
typedef struct {
    char *data[2];
    th_dtype dtype[2];
    long count;
    int rank;
    const th_axis *axis;
} th_copy_item;

/* Sorts and merges `loop`, and keeps its axes in `axes`. */
th_copy_item th_copy_item_of(th_loop *loop, th_axis *axes);

/* No destination overlaps a source, or another destination. */
void th_batched_copy(const th_copy_item *items, long count);
