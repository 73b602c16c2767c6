#include "core/plan.h"

#include "base/memory.h"
#include "core/pins.h"

static th_storage *storage_at(const th_plan *plan, long i)
{
    return i < TH_MAX_OPERANDS ? plan->storages[i] : plan->more_storages[i - TH_MAX_OPERANDS];
}

static void discard(th_plan *plan)
{
    while (plan->pins > 0)
        th_unpin(storage_at(plan, --plan->pins));
    if (plan->scratch)
        th_free(plan->scratch);
}

th_status th_plan_pin(th_plan *plan)
{
    for (; plan->pins < TH_MAX_OPERANDS + plan->more_count; plan->pins++) {
        th_status status = th_pin(storage_at(plan, plan->pins));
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
