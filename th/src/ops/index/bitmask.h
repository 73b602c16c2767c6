/* A mask is copied into bits before it is used. Its count then stays true whatever happens to the
 * tensor, and the copy is an eighth of the size. */
#pragma once

#include "core/loop.h"
#include "ops/copy/kernels/blocks.h"

typedef struct {
    th_loop cells;         /* what the mask lies over, in row-major order */
    long count;            /* of the marked cells */
    _Atomic uint8_t stray; /* a byte of the mask that is neither 0 nor 1, or else 0 */
    uint64_t *words;
    long *starts; /* how many are marked before each chunk; in the same block as `words` */
} th_mask;

/* `flags` has the shape of `cells`, and marks those where it is not zero. Both have been checked.
 * On success, the caller must th_free `words`. */
th_status th_mask_read(th_mask *mask, const th_view *flags, const th_view *cells);

/* The byte offset of each marked cell, in a block for the caller to th_free. */
th_status th_mask_list(long **offsets, const th_mask *mask);

/* Fills `count` entries for each dimension of `shape`, one dimension after another. */
void th_mask_coordinates(long *coordinates, const th_mask *mask, const th_view *shape);

/* Copies `bytes` from each marked cell to the next place of `packed`, or back if `spreading`. */
void th_mask_move(const th_mask *mask, long bytes, th_places packed, bool spreading, bool threaded);
