/* Reductions that are quicker by another route than the panels'. Each takes what th_reduce_as does,
 * and gives false if it does not apply or has no memory, leaving the work to the panels. */
#pragma once

#include "ops/reduce/reduce.h"
#include "ops/reduce/tiling.h"

typedef struct {
    th_dtype to;
    th_reduction kind;
    double parameter;
    const th_view *values, *positions, *src;
    const bool *reduced;
    bool rescales; /* where a total overflows or underflows */
} th_reduction_call;

/* By panels, for a call that has been checked and has results. */
void th_reduce_directly(const th_reduction_call *call);

/* The extremes of a few dense rows, before anything is planned. */
bool th_locate_few(const th_reduction_call *call);

/* For loops whose runs are short only because the source's order is not that of the outputs, or of
 * the positions. It goes through a temporary. */
bool th_reduce_reordered(const th_reduction_call *call, const th_panels *panels);
