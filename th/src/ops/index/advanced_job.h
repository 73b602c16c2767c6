/* What planning a pick hands to running it. The "picked" operand is the one that is indexed, and
 * the "packed" one has the selection's shape. */
#pragma once

#include "ops/index/kernels/update.h"
#include "ops/index/selection.h"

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

/* Of a position among the indices, in a job's `packed`. */
static inline long th_pick_source_offset(const th_loop *packed, long position)
{
    long offset = 0;
    int a = 0;
    for (; a < packed->rank - 1; position /= packed->axis[a++].size)
        offset += position % packed->axis[a].size * packed->axis[a].step[0];
    return offset + position * packed->axis[a].step[0];
}

/* Whether repeated updates of one element must be accumulated as Float, lest they stall. */
static inline bool th_update_widens(th_update update, th_dtype dtype)
{
    return update.operation != TH_UPDATE_REPLACE && (dtype == TH_Half || dtype == TH_BFloat16);
}

/* From so many terms for each element, on average, Floats are added up as Double. Fewer lose
 * little, and would not repay the time. The C interface adds in Float, as Torch7 does. */
enum { TH_LONG_SUM = 4096 };

static inline bool th_is_long_sum(th_update update, const th_view *totals, const th_view *terms)
{
    return update.operation == TH_UPDATE_ADD && totals->dtype == TH_Float &&
           th_view_count(terms) / TH_LONG_SUM >= th_view_count(totals);
}

/* Runs a job whose selection has lists, if it reads narrow rows, and says whether it did. */
bool th_pick_narrow(const th_pick_job *job);

/* Runs any job whose selection has lists. Reorders the axes of `kept`. */
void th_pick_listed(th_pick_job *job);

/* Runs a job that adds to 16-bit floats, or multiplies them, and rounds each element once. Its
 * selection has lists and elements, and `scratch` has as many longs as the first of these gives. */
long th_pick_grouping_longs(const th_selection *selection);
void th_pick_grouped(const th_pick_job *job, long *scratch);

/* The same for a long sum. */
long th_pick_long_sum_longs(const th_selection *selection);
void th_pick_long_sum(const th_pick_job *job, double *scratch);
