/* The cross entropy and the negative log-likelihood, for targets that are class indices. */
#pragma once

#include "ops/loss/reduction.h"

/* Every view here is contiguous, aligned and in bounds. All but `target` are Float, or Double. */
typedef struct {
    const th_view *input;  /* (batch, classes, ...). Only its shape counts for the likelihood's
                              gradient */
    const th_view *target; /* (batch, ...), of Long */
    const th_view *weight; /* (classes), or NULL */
    bool from_logits;      /* otherwise the input holds log-probabilities */
    double smoothing;      /* for logits with no weight */
    long ignore_index;
    th_loss_reduction reduction;
} th_class_loss;

/* `dst` has the target's shape, or is a scalar if the losses are reduced. */
TH_ENGINE th_status th_class_loss_forward(const th_view *dst, const th_class_loss *loss);

/* `grad` has that shape, and `dst` the input's. Without logits, `dst` must hold zeros. */
TH_ENGINE th_status th_class_loss_backward(const th_view *dst, const th_view *grad,
                                           const th_class_loss *loss);
