/* softmax(query * key^T * scale + mask) * value, a block of scores at a time, in linear memory. */
#pragma once

#include "core/view.h"

typedef enum {
    TH_QUERY,      /* (..., L, E) */
    TH_KEY,        /* (..., S, E) */
    TH_VALUE,      /* (..., S, V) */
    TH_MASK,       /* broadcasts to (..., L, S); bools, true where a query attends; or biases */
    TH_KEPT,       /* (..., L, S); bools, true for the weights that dropout keeps */
    TH_OUTPUT,     /* (..., L, V) */
    TH_STATISTICS, /* (..., L, 2): each query's largest score, and its softmax's denominator */
    TH_OUTPUT_GRADIENT, /* this and the rest are for the backward pass */
    TH_QUERY_GRADIENT,
    TH_KEY_GRADIENT,
    TH_VALUE_GRADIENT,
    TH_ATTENTION_OPERANDS,
} th_attention_operand;

/* The operands are aligned, have elements and contiguous rows, and but for bools are all Float or
 * all Double. The output and those after it have the whole batch. In those before, a batch size may
 * be any divisor of the output's, and then each matrix serves a group of neighbours. The mask's
 * last size is S, and it and TH_KEPT may be NULL. */
typedef struct {
    const th_view *operands[TH_ATTENTION_OPERANDS];
    double scale;
    double kept_scale; /* multiplies the weights that are kept */
    bool is_causal;    /* query i attends only to the keys up to i */
} th_attention_args;

/* Writes the output and the statistics. A query that attends to no key gives zeros. */
TH_ENGINE th_status th_attention(const th_attention_args *args);
/* Writes the gradients of the query, key and value. */
TH_ENGINE th_status th_attention_backward(const th_attention_args *args);
