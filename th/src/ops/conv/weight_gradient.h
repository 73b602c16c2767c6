/* Sums a weight's gradient over the boxes of the output, for any algorithm. */
#pragma once

#include "ops/conv/tiling.h"

enum { TH_GROUPS, TH_INPUTS, TH_OUTPUTS };

/* Adds the boxes from `begin` to `end` to a block of the weight: a range of groups, of input
 * channels and of output channels. `sums` is ordered by group, input, tap and output. */
typedef void th_weight_task(void *context, char *scratch, double *sums, const th_box *block,
                            long begin, long end);

typedef struct {
    const th_correlation *problem;
    long boxes;
    long most[3]; /* in a block */
    long scratch_bytes;
    th_weight_task *task;
    void *context;
} th_weight_plan;

/* The order of the sums depends on the plan alone, and not on the number of threads. */
th_status th_sum_weight_gradient(const th_weight_plan *plan);
