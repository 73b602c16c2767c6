/* Connectionist temporal classification (Graves and others, 2006). */
#pragma once

#include "core/view.h"

/* Every view here is contiguous, aligned and in bounds. */
typedef struct {
    const th_view *log_probs; /* (time, batch, classes), of Float or Double */
    const th_view *labels;    /* a vector of Long */
    const th_view *sequences; /* (batch, 3) of Long: the first label, their number, and the steps */
    long blank;
} th_ctc;

/* The negative log-likelihood of each sequence. */
TH_ENGINE th_status th_ctc_forward(const th_view *dst, const th_ctc *ctc);

/* `dst` holds the probabilities. Each becomes its excess over the posterior, times `grad`. */
TH_ENGINE th_status th_ctc_backward(const th_view *dst, const th_view *grad, const th_ctc *ctc);
