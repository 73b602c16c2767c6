/* Kernels that gather and scatter single elements straight from their indices, in order. Nothing
 * needs alignment, and operands must not overlap. SIMD gains nothing, so there is one build. */
#pragma once

#include "ops/index/kernels/indices.h"
#include "ops/index/kernels/update.h"

/* Element i of `values` pairs with the one at `indexed + indices[i] * step + i * drift`. */
typedef struct {
    char *indexed;
    long step, drift;
    const char *indices;
    long index_step;
    th_bounds bounds;
    char *values;
    long values_step;
    long count;
    /* Short rows are best given together. There are this many more, each a pitch further on. */
    long more_rows, indexed_pitch, index_pitch, values_pitch;
    long indices_ahead, values_ahead; /* prefetch distances, in bytes */
    bool uncached;                    /* the indexed operand is worth prefetching */
} th_indexed_row;

/* Gathers if `update` is NULL, and otherwise scatters. Each index is read
 * once, since another thread may be writing it. One that is out of bounds counts as the first, and
 * makes the result false. */
bool th_gather_scatter_row(th_dtype dtype, const th_update *update, const th_indexed_row *row);
