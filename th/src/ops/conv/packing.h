/* Packs the input that a box of outputs reads, so that each tap finds its elements in one run.
 *
 * A packed channel is a few shifted copies, each ordered by row, plane and column. Taps that are a
 * whole number of strides apart share a copy, which has a halo for them. That is so for rows, and
 * for columns if the box is a single row. No run has gaps, so no lane is wasted on small planes. */
#pragma once

#include "ops/conv/kernels/segments.h"
#include "ops/conv/tiling.h"

/* One dimension of the packed copies. Tap t is in copy t % copies, shifted by t / copies * shift.
 */
typedef struct {
    long origin, stride, dilation, taps;
    bool flipped;
    long copies, shift, halo;
} th_window;

typedef struct {
    th_dtype dtype;
    const th_planes *planes;
    long depth; /* the output's */
    th_window window[3];
    long pitch;           /* of the packed channels, in elements */
    long segments_offset; /* in the scratch memory */
    /* The rest describes the present box, so each task works on a copy of the whole. */
    th_box box;
    th_segments segments;
} th_packer;

/* Each reserves scratch memory for its table. The output is packed as it is: one copy, no halo. */
th_packer th_input_packer(const th_correlation *problem, const th_tiling *tiling, long *scratch);
th_packer th_output_packer(const th_correlation *problem, const th_tiling *tiling, long *scratch);

/* Moves to a box. Returns false if its packed layout is known to be that of the last. */
bool th_packer_visit(th_packer *packer, const th_box *box, char *scratch);

/* Where the run of each tap of each of `channels` packed channels starts. */
void th_find_taps(long *offsets, const th_packer *packer, long channels);

void th_pack_channels(char *packed, const th_packer *packer, long group, long first, long count);
void th_unpack_channels(char *packed, const th_packer *packer, long group, long first, long count);
/* The transpose of packing, for floats: each copy is added to where it would come from. */
void th_add_channels(char *packed, const th_packer *packer, long group, long first, long count);

/* Euclid's. */
static inline long th_common_divisor(long a, long b)
{
    return b ? th_common_divisor(b, a % b) : a;
}
