/* Losses that compare each element with its own target, and are reduced in the same pass. */
#pragma once

#include "ops/loss/kernels/pointwise.h"
#include "ops/loss/reduction.h"

/* The views are aligned, in bounds, without gaps, and alike in dtype, shape and strides. */
typedef struct {
    th_loss_kind kind;
    const th_view *input, *target, *positive;
    double threshold;
} th_pointwise_loss;

/* `dst` is like them, or is a scalar if the losses are reduced. */
TH_ENGINE th_status th_pointwise_loss_forward(const th_view *dst, const th_pointwise_loss *loss,
                                              th_loss_reduction reduction);

/* Each loss's derivative for its input, times `scale`. */
TH_ENGINE void th_pointwise_loss_slopes(const th_view *dst, const th_pointwise_loss *loss,
                                        double scale);
