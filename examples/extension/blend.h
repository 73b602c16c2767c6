#include <pyth/helper.h>

static void blend(THFloatTensor *mean, THFloatTensor *sample, float rate)
{
    THArgCheck(rate >= 0 && rate <= 1, 3, "the rate must be from 0 to 1, got %g", rate);
    TH_TENSOR_APPLY2(float, mean, float, sample, *mean_data += rate * (*sample_data - *mean_data););
}

PYTH_GUARD_VOID(blend, THFloatTensor *, THFloatTensor *, float)
