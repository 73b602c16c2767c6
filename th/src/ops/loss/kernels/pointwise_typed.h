/* Each loss, and its slope. */
#include "ops/loss/kernels/sum_typed.h"

TH_INLINE real F(smooth_l1)(real distance, real beta)
{
    return distance < beta ? R(0.5) * distance * (distance / beta) : distance - R(0.5) * beta;
}

TH_INLINE real F(huber)(real distance, real delta)
{
    return distance < delta ? R(0.5) * distance * distance : delta * (distance - R(0.5) * delta);
}

TH_INLINE real F(within)(real x, real limit)
{
    return F(th_clamp_max)(F(th_clamp_min)(x, -limit), limit);
}

/* PyTorch's limits keep the loss and its slope finite at 0 and 1. */
TH_INLINE real F(binary_entropy)(real x, real y)
{
    return (y - 1) * F(th_clamp_min)(F(th_log1p)(-x), -100) -
           y * F(th_clamp_min)(F(th_log)(x), -100);
}

TH_INLINE real F(binary_entropy_slope)(real x, real y)
{
    return (x - y) / F(th_clamp_min)((1 - x) * x, 1e-12f);
}

/* negative softplus(x) + positive softplus(-x), in which nothing cancels. */
TH_INLINE real F(logit_entropy)(real x, real negative, real positive)
{
    real wrong = x < 0 ? positive : negative;
    return (negative + positive) * F(th_log1p)(F(th_exp)(-ABS(x))) +
           (wrong == 0 ? 0 : wrong * ABS(x));
}

TH_INLINE real F(logit_entropy_slope)(real x, real negative, real positive)
{
    real small = F(th_exp)(-ABS(x));
    return (x < 0 ? negative * small - positive : negative - positive * small) / (1 + small);
}

static double F(losses)(real *dst, const th_loss_span *span, double scale)
{
    _Alignas(TH_CACHE_LINE) real buffer[TH_MAX_LOSS_SPAN];
    real *restrict out = dst ? dst : buffer;
    READ_SPAN;
    switch (span->kind) {
    case TH_SQUARED_ERROR: MAP((x[i] - y[i]) * (x[i] - y[i]));
    case TH_ABSOLUTE_ERROR: MAP(ABS(x[i] - y[i]));
    case TH_SMOOTH_L1: MAP(F(smooth_l1)(ABS(x[i] - y[i]), threshold));
    case TH_HUBER: MAP(F(huber)(ABS(x[i] - y[i]), threshold));
    case TH_BINARY_ENTROPY: MAP(F(binary_entropy)(x[i], y[i]));
    case TH_BINARY_ENTROPY_OF_LOGITS: MAP(F(logit_entropy)(x[i], 1 - y[i], positive[i]));
    }
    return dst ? 0 : F(scaled_sum)(buffer, count, scale);
}

static void F(slopes)(real *restrict out, const th_loss_span *span, real scale)
{
    READ_SPAN;
    switch (span->kind) {
    case TH_SQUARED_ERROR: MAP((x[i] - y[i]) * (2 * scale));
    case TH_ABSOLUTE_ERROR: MAP((x[i] > y[i] ? 1 : x[i] < y[i] ? -1 : R(0)) * scale);
    case TH_SMOOTH_L1: MAP(F(within)((x[i] - y[i]) / threshold, 1) * scale);
    case TH_HUBER: MAP(F(within)(x[i] - y[i], threshold) * scale);
    case TH_BINARY_ENTROPY: MAP(F(binary_entropy_slope)(x[i], y[i]) * scale);
    case TH_BINARY_ENTROPY_OF_LOGITS:
        MAP(F(logit_entropy_slope)(x[i], 1 - y[i], positive[i]) * scale);
    }
}

static bool F(are_probabilities)(const char *data, long count)
{
    const real *x = (const real *)data;
    word outside = 0;
    for (long i = 0; i < count; i++)
        outside |= !((x[i] >= 0) & (x[i] <= 1));
    return !outside;
}
