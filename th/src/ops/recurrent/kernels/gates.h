/* The pointwise part of a step, for some of its sequences and hidden units. */
#pragma once

#include "ops/recurrent/recurrence.h"
#include "simd/dispatch.h"

typedef struct {
    long row, history_row; /* where the step begins in `gates`, and in `previous` and `extra` */
    long first_sequence, end_sequence;
    long first_unit, end_unit;
} th_step_tile;

/* The recurrent products have been added to `gates`; that of a GRU's new gate is in `extra`. */
TH_KERNEL(void, th_gates_forward, const th_recurrence *layer, const th_step_tile *tile);
/* Leaves in `hidden` the part of its gradient that does not pass through the weight. */
TH_KERNEL(void, th_gates_backward, const th_recurrence *layer, const th_step_tile *tile);
