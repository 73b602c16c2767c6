/* What planning a pick hands to running it. The "picked" operand is the one that is indexed, and
 * the "packed" one has the selection's shape. */
#pragma once

#include "kernels/update.h"
#include "ops/selection.h"

enum { TH_PICKED, TH_PACKED };

typedef struct {
    th_selection *selection;
    bool writing;
    th_update update;
    bool threaded;  /* false if several of the picked elements lie on one cell */
    th_loop kept;   /* both operands, over the dimensions that no index covers; merged */
    th_loop packed; /* that operand alone, over the indices' dimensions; merged */
} th_pick_job;

/* Whether axis 0 is one run of bytes in both operands. */
static inline bool th_pick_has_blocks(const th_loop *kept)
{
    long size = th_item_size(kept->dtype[TH_PICKED]);
    const th_axis *axis = kept->axis;
    return axis->size == 1 || (axis->step[TH_PICKED] == size && axis->step[TH_PACKED] == size);
}

/* Whether repeated updates of one element must be accumulated as Float, lest they stall. */
static inline bool th_update_widens(th_update update, th_dtype dtype)
{
    return update.operation != TH_UPDATE_REPLACE && (dtype == TH_Half || dtype == TH_BFloat16);
}

/* Runs a job whose selection has lists, if it reads narrow rows, and says whether it did. */
bool th_pick_narrow(const th_pick_job *job);

/* Runs any job whose selection has lists. Reorders the axes of `kept`. */
void th_pick_listed(th_pick_job *job);

/* Runs a job that adds to 16-bit floats, or multiplies them, and rounds each element once. Its
 * selection has lists and elements, and `scratch` has as many longs as the first of these gives. */
long th_pick_grouping_longs(const th_selection *selection);
void th_pick_grouped(const th_pick_job *job, long *scratch);
