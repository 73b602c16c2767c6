/* A mask is copied into bits before it is used. Its count then stays true whatever happens to the
 * tensor, and the copy is an eighth of the size. */
#pragma once

#include "core/loop.h"
#include "ops/copy/kernels/blocks.h"

typedef struct {
    th_loop elements;             /* what the mask covers, in row-major order */
    long count;                   /* of the selected elements */
    _Atomic uint8_t invalid_byte; /* a byte of the mask that is neither 0 nor 1, or else 0 */
    uint64_t *words;
    long *starts; /* how many are selected before each chunk; allocated with `words` */
} th_mask;

/* `view` has the shape of `elements`, and selects those where it is not zero. Both have been
 * checked. On success, the caller must th_free `words`. */
th_status th_mask_read(th_mask *mask, const th_view *view, const th_view *elements);

/* The byte offset of each selected element, in a block for the caller to th_free. */
th_status th_mask_list(long **offsets, const th_mask *mask);

/* For nonzero: writes `count` coordinates for each dimension of `shape`, one after another. */
void th_mask_coordinates(long *coordinates, const th_mask *mask, const th_view *shape);

/* Compresses `bytes` from each selected element into `packed`, or expands them back. */
void th_mask_move(const th_mask *mask, long bytes, th_places packed, bool expanding, bool threaded);
