/* Every time step of one recurrent layer, in one direction. The caller projects the inputs before
 * it, and forms the gradients of the weights after it, each as one large product. */
#pragma once

#include "core/view.h"

typedef enum { TH_RNN_TANH, TH_RNN_RELU, TH_GRU, TH_LSTM } th_cell_kind;

static inline long th_gate_count(th_cell_kind kind)
{
    return kind == TH_LSTM ? 4 : kind == TH_GRU ? 3 : 1;
}

/* Matrices are contiguous and aligned, with the weight's dtype: Float or Double. Most have a row
 * for each sequence at each step, step after step, and `width` columns, or as many for each gate.
 */
typedef struct {
    th_cell_kind kind;
    bool reverse;
    long steps, rows, batch, width;
    const long *batch_sizes; /* how many of the first sequences each step has; they sum to `rows` */
    const th_view *weight;   /* [gates * width, width] */

    /* A row for each sequence: the initial state, which becomes the final one. Going backward, the
     * gradient of the final state, which becomes that of the initial one. Only an LSTM has cells.
     */
    char *hidden, *cell;
    char *output; /* going backward, its gradient */
    char *gates;  /* the projected inputs, which the forward pass turns into the activations */
    const char *bias;

    /* What else the backward pass needs: the hidden state before each step, and an LSTM's cell
     * before it or a GRU's recurrent term for its new gate. Unless `keeps_history`, they are
     * scratch memory of `batch` rows. */
    bool keeps_history;
    char *previous, *extra;

    /* The gradients of the two terms of the gates. They are one matrix, except for a GRU. */
    char *grad_input_term, *grad_hidden_term;
} th_recurrence;

/* No size may be 0. */
TH_ENGINE th_status th_recurrence_forward(const th_recurrence *layer);
TH_ENGINE th_status th_recurrence_backward(const th_recurrence *layer);
