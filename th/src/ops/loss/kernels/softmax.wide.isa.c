#include "ops/loss/kernels/softmax.h"

#include "simd/math.h"

enum { SHORT_SUM = 16 }; /* how many floats are added up before a double takes over */

#define TH_MATH_FILE "ops/loss/kernels/softmax_typed.h"
#include "simd/math/both_widths.h"

static bool has_long_rows(const th_logit_tile *tile)
{
    return tile->class_stride == 1 && tile->classes > TH_MAX_SHORT_ROW;
}

void TH_OWN(th_measure_logits)(th_logit_statistics *found, const th_logit_tile *tile,
                               const double *weights, bool with_sums)
{
    bool is_float = tile->dtype == TH_Float;
    if (has_long_rows(tile))
        (is_float ? measure_rowsf : measure_rows)(found, tile, weights, with_sums);
    else
        (is_float ? measure_columnsf : measure_columns)(found, tile, with_sums);
    for (long i = 0, count = tile->count; i < count; i++)
        found->logs[i] = th_log(found->logs[i]);
}

void TH_OWN(th_scaled_softmax)(char *dst, const th_logit_tile *tile, const double *scales,
                               double shift)
{
    if (tile->dtype == TH_Float)
        (has_long_rows(tile) ? scale_rowsf : scale_columnsf)((float *)dst, tile, scales, shift);
    else
        (has_long_rows(tile) ? scale_rows : scale_columns)((double *)dst, tile, scales, shift);
}
