#include "ops/recurrent/kernels/gates.h"

#include "simd/lanes.h"
#include "simd/math.h"

/* Where a vector of `count` units is, as byte offsets into each shape of matrix. */
typedef struct {
    long count;
    long unit, state, output, history, gates;
    long gate_step;
} position;

#define TH_MATH_FILE "ops/recurrent/kernels/cells.h"
#include "simd/math/both_widths.h"

TH_INLINE void visit_tile(long size, void (*visit)(const th_recurrence *, position),
                          const th_recurrence *shared, th_step_tile tile)
{
    const th_recurrence layer = *shared; /* which no store can alias */
    const long step = layer.width * size, gates = th_gate_count(layer.kind);
    for (long i = tile.first_sequence; i < tile.end_sequence; i++)
        for (long j = tile.first_unit; j < tile.end_unit; j += lane_count(size))
            visit(&layer, (position){
                              .count = th_min(lane_count(size), tile.end_unit - j),
                              .unit = j * size,
                              .state = i * step + j * size,
                              .output = (tile.row + i) * step + j * size,
                              .history = (tile.history_row + i) * step + j * size,
                              .gates = (tile.row + i) * gates * step + j * size,
                              .gate_step = step,
                          });
}

void TH_OWN(th_gates_forward)(const th_recurrence *layer, const th_step_tile *tile)
{
    if (layer->weight->dtype == TH_Float)
        visit_tile(4, forwardf, layer, *tile);
    else
        visit_tile(8, forward, layer, *tile);
}

void TH_OWN(th_gates_backward)(const th_recurrence *layer, const th_step_tile *tile)
{
    if (layer->weight->dtype == TH_Float)
        visit_tile(4, backwardf, layer, *tile);
    else
        visit_tile(8, backward, layer, *tile);
}
