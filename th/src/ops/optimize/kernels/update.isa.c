/* Memory or the divider bounds these loops, so AVX-512 would gain nothing. */
#include "ops/optimize/kernels/update.h"

#include <float.h>
#include <math.h>

typedef void update_loop(const th_update *update, char *const *operands, long begin, long end);

#define TH_MATH_FILE "ops/optimize/kernels/rules.h"
#include "simd/math/both_widths.h"

void TH_OWN(th_update_range)(const th_update *update, th_dtype dtype, char *const *operands,
                             long begin, long end)
{
    (dtype == TH_Float ? loopsf : loops)[update->rule](update, operands, begin, end);
}
