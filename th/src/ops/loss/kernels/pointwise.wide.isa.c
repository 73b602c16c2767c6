#include "ops/loss/kernels/pointwise.h"

#include "simd/math.h"

#define READ_SPAN                                                                                  \
    const real *x = (const real *)span->input, *y = (const real *)span->target;                    \
    const real *positive = (const real *)span->positive, threshold = span->threshold;              \
    const long count = span->count

/* The body of a case. */
#define MAP(expression)                                                                            \
    TH_IVDEP                                                                                       \
    for (long i = 0; i < count; i++)                                                               \
        out[i] = expression;                                                                       \
    break

#define TH_MATH_FILE "ops/loss/kernels/pointwise_typed.h"
#include "simd/math/both_widths.h"

double TH_OWN(th_span_losses)(char *dst, const th_loss_span *span, double scale)
{
    return span->dtype == TH_Float ? lossesf((float *)dst, span, scale)
                                   : losses((double *)dst, span, scale);
}

void TH_OWN(th_span_slopes)(char *dst, const th_loss_span *span, double scale)
{
    if (span->dtype == TH_Float)
        slopesf((float *)dst, span, scale);
    else
        slopes((double *)dst, span, scale);
}

bool TH_OWN(th_span_has_probabilities)(const th_loss_span *span)
{
    bool (*check)(const char *, long) =
        span->dtype == TH_Float ? are_probabilitiesf : are_probabilities;
    return check(span->input, span->count) && check(span->target, span->count);
}
