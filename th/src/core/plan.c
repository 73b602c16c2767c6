#include "core/plan.h"

#include "base/memory.h"
#include "core/pins.h"

static void discard(th_plan *plan)
{
    if (plan->scratch)
        th_free(plan->scratch);
    while (plan->pins > 0)
        th_unpin(plan->storages[--plan->pins]);
}

th_status th_plan_pin(th_plan *plan)
{
    for (; plan->pins < TH_MAX_OPERANDS; plan->pins++) {
        th_status status = th_pin(plan->storages[plan->pins]);
        if (status != TH_OK) {
            discard(plan);
            return status;
        }
    }
    return TH_OK;
}

void th_plan_run(th_plan *plan)
{
    if (plan->run)
        plan->run(plan);
    discard(plan);
}
