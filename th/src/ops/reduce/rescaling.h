/* The slow path of a floating reduction, for accumulators that overflowed or underflowed. */
#pragma once

#include "ops/reduce/reduce.h"
#include "ops/reduce/tiling.h"

/* Recomputes each result whose accumulator in `sums` is not finite or is below `threshold` in
 * magnitude, unless that is the right answer. A result never depends on the others in the tile. */
void th_rescale_tile(const th_reduction_tile *tile, th_reduction kind, double parameter,
                     const double *sums, double threshold);
