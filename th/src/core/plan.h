/* Work is planned, then run. Planning checks, allocates and may fail. Running reads only the plan
 * and cannot fail, so it is safe without the GIL once the plan is pinned. A plan that was made
 * must be run exactly once, and must not be moved. Work for a device is queued as it is planned,
 * which leaves the plan nothing to do. */
#pragma once

#include "core/loop.h"

typedef struct th_plan th_plan;

struct th_plan {
    void (*run)(th_plan *plan); /* NULL if there is nothing to do */
    th_loop loop;
    th_loop staging; /* a copy into `scratch` that goes first; its count is 0 if there is none */
    void *scratch;   /* freed by the run */
    th_element constant; /* the memory of a constant operand */
    void *details;       /* the caller's, and alive until the run ends */
    th_storage *storages[TH_MAX_OPERANDS];
    th_storage **more_storages; /* any others that the run reads; they last until it ends */
    long more_count;
    long pins;
};

static inline void th_plan_init(th_plan *plan, th_storage *written, th_storage *read)
{
    plan->run = NULL;
    plan->loop.count = plan->staging.count = 0;
    plan->scratch = NULL;
    plan->storages[0] = written;
    plan->storages[1] = read;
    for (int i = 2; i < TH_MAX_OPERANDS; i++)
        plan->storages[i] = NULL;
    plan->more_count = plan->pins = 0;
}

/* Pins the operands until the run ends. On failure the plan is discarded. */
TH_ENGINE th_status th_plan_pin(th_plan *plan);
TH_ENGINE void th_plan_run(th_plan *plan);
