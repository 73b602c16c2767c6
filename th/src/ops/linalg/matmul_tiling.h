/* How a product is cut up. A tile of the result is computed by one thread, a block at a time. */
#pragma once

#include "ops/linalg/matmul_job.h"

typedef struct {
    const th_product_job *job;
    bool by_blas;
    bool thin;      /* the result is computed a column at a time */
    bool symmetric; /* a matrix times its transpose: half is computed, and the rest copied */
    /* Where in a thread's scratch memory each block of a matrix is copied, as the working type and
     * with dense rows or columns; or TH_IN_PLACE. An addend is copied onto the result. */
    long staging[TH_MATRICES];
    bool staged_by_rows[TH_MATRICES];
    long scratch_bytes;
    long rows, columns, depth; /* of a block, but for those at the edges */
    long bands, strips;        /* the tiles down and across; the last band takes all that is left */
    /* A small result with long sums is computed in slices of the depth, which are then added. */
    long slices, slice_depth;
    /* Any other long sum is carried in doubles, at this place in the scratch memory; or else 0. */
    long totals;
    long work;
} th_tiling;

enum {
    TH_IN_PLACE = -1,
    TH_LONGEST_NARROW_SUM = 2048, /* the terms that are added up before they join such a total */
};

void th_plan_tiles(th_tiling *tiling, const th_product_job *job);
