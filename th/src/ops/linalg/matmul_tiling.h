/* How a matmul is tiled. One thread computes a tile of the result, a block of k at a time. */
#pragma once

#include "ops/linalg/matmul_job.h"

typedef struct {
    const th_product_job *job;
    bool uses_blas;
    bool skinny;    /* the result is computed a column at a time */
    bool symmetric; /* a matrix times its transpose: half is computed, and the rest copied */
    /* The offset in a thread's scratch memory where each block of a matrix is packed, in the
     * compute type; or TH_IN_PLACE. An addend is copied onto the result. */
    long pack_at[TH_MATRICES];
    bool packs_row_major[TH_MATRICES];
    long scratch_bytes;
    long rows, columns, depth;    /* of a block, except at the edges */
    long row_tiles, column_tiles; /* the last row tile takes all the rows that are left */
    /* Split-k: a small result with long sums is computed in parts of k, which are then added. */
    long splits, split_depth;
    /* Any other long sum is accumulated in doubles, at this offset in the scratch memory; or else
     * 0. */
    long totals;
    long work;
} th_matmul_tiling;

enum {
    TH_IN_PLACE = -1,
    TH_MAX_PARTIAL_SUM = 2048, /* the terms that are summed before they join such a total */
};

void th_tile_matmul(th_matmul_tiling *tiling, const th_product_job *job);
