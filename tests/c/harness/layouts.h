/* Checks copies between any two layouts against a naive loop. Each buffer ends with its last
 * element, so the address sanitizer sees any overrun. */
#pragma once

#include "elements.h"

enum { MAX_LAYOUT_RANK = 5 };

typedef struct {
    element_type type;
    long size[MAX_LAYOUT_RANK]; /* ends at the first 0 */
    long stride[MAX_LAYOUT_RANK];
    long offset;
    long skew; /* bytes by which the storage is out of alignment */
} layout;

layout vector(element_type type, long size, long stride);
layout matrix(element_type type, long rows, long columns);
/* `rows` by `columns`, stored column by column. */
layout transposed(element_type type, long rows, long columns);
layout at_offset(layout base, long offset);

/* Every element must arrive, and no other byte of the destination change. */
void check_copy(layout dst, layout src);
/* The same through the storages' copy, for dense vectors without an offset. */
void check_storage_copy(layout dst, layout src);
/* The same with both in one buffer. The source counts as it was before the call. */
void check_overlapping_copy(layout dst, layout src);
