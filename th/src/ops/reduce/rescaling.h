/* The slow path of a floating reduction, for accumulators that overflowed or underflowed. */
#pragma once

#include "ops/reduce/reduce.h"
#include "ops/reduce/tiling.h"

/* Recomputes each result whose accumulator in `sums` is not finite or is below `threshold` in
 * magnitude, unless that is the right answer. A result never depends on the others in the tile.
 * `scales` is scratch space for a double for each. */
void th_rescale_tile(const th_reduction_tile *tile, th_reduction kind, double parameter,
                     const double *sums, double *scales, double threshold);

/* The same for complex accumulators, of a sum or a mean and of a product. `scratch` is as large as
 * `pairs`. */
void th_rescale_complex_sums(const th_reduction_tile *tile, th_reduction kind, const double *pairs,
                             double *scratch);
void th_rescale_complex_products(const th_reduction_tile *tile, const double *pairs);
