/* Losses that compare each element with its own target. */
#pragma once

#include "simd/dispatch.h"

typedef enum {
    TH_SQUARED_ERROR,
    TH_ABSOLUTE_ERROR,
    TH_SMOOTH_L1,
    TH_HUBER,
    TH_BINARY_ENTROPY,
    TH_BINARY_ENTROPY_OF_LOGITS,
} th_loss_kind;

enum { TH_MAX_LOSS_SPAN = 1024 };

/* Aligned arrays of Float or Double, of which `count` elements are read. */
typedef struct {
    th_loss_kind kind;
    th_dtype dtype;
    const char *input, *target;
    const char *positive; /* for logits, the weight of the positive class: usually the target */
    double threshold;     /* where the quadratic part of smooth L1 or Huber ends */
    long count;
} th_loss_span;

/* Writes the losses, or if `dst` is NULL returns their sum times `scale`. */
TH_KERNEL(double, th_span_losses, char *dst, const th_loss_span *span, double scale);

/* Writes the derivatives for the input, times `scale`. */
TH_KERNEL(void, th_span_slopes, char *dst, const th_loss_span *span, double scale);

/* Whether each input and target lies in 0..1. */
TH_KERNEL(bool, th_span_has_probabilities, const th_loss_span *span);
