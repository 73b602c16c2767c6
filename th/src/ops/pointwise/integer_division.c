/* Before an integer division: the check for zeros, and the fast path for a scalar divisor. */
#include <pthread.h>

#include "core/element.h"
#include "ops/pointwise/tiled.h"

static th_op is_zero, floor_divide, floor_by_reciprocal;

static void find_ops(void)
{
    th_find_op(&is_zero, "logical_not");
    th_find_op(&floor_divide, "floor_divide");
    th_find_op(&floor_by_reciprocal, "floor_by_reciprocal");
}

static int64_t scalar_divisor(const th_pointwise *call)
{
    th_element divisor;
    th_convert_element(call->dtype, &divisor, call->inputs[1]->dtype,
                       th_view_data(call->inputs[1]));
    return th_load_whole(call->dtype, &divisor);
}

th_status th_check_divisor(const th_pointwise *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_ops);
    bool found;
    if (call->inputs[1]->rank == 0 && !th_view_device(call->inputs[1])) {
        TH_TRY(th_view_check_reach(call->inputs[1]));
        found = scalar_divisor(call) == 0;
    } else {
        th_pointwise search = {.op = &is_zero, .dtype = call->dtype, .inputs = {call->inputs[1]}};
        TH_TRY(th_pointwise_find(&found, true, &search));
    }
    return found ? th_fail(TH_EZERODIV, "integer division by zero") : TH_OK;
}

bool th_divide_by_multiplying(th_pointwise *faster, const th_pointwise *call)
{
    if (call->op->name != floor_divide.name || call->inputs[1]->rank > 0)
        return false;
    int64_t divisor = scalar_divisor(call);
    /* The kernel takes every type but the narrowest as signed. */
    long size = th_item_size(call->dtype);
    if (divisor < 2 || (size > 1 && th_dtypes[call->dtype].kind != TH_SIGNED))
        return false;
    /* Rounded up at this precision, the reciprocal errs by under 1 / divisor in any product. */
    int shift = 63 - __builtin_clzl(divisor - 1), precision = size == 1 ? 16 : 8 * size + shift;
    int64_t reciprocal = (((unsigned __int128)1 << precision) - 1) / divisor + 1;
    *faster = *call;
    faster->op = &floor_by_reciprocal;
    th_store_bits(size, &faster->parameters[0], reciprocal);
    th_store_bits(size, &faster->parameters[1], size == 1 ? reciprocal >> 8 : shift);
    return true;
}
