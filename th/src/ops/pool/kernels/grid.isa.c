#include "ops/pool/kernels/grid.h"

#include <math.h>

#include "ops/pool/kernels/positions.h"

enum { MAX_TAPS = 4, MAX_CORNERS = 16, OUTSIDE = -1 };

static const int tap_counts[] = {[TH_GRID_LINEAR] = 2, [TH_GRID_NEAREST] = 1, [TH_GRID_CUBIC] = 4};

/* Each tap's weight is a polynomial in the point's fraction, from the constant term up. */
static const double tap_polynomials[][MAX_TAPS][4] = {
    [TH_GRID_LINEAR] = {{1, -1}, {0, 1}},
    [TH_GRID_NEAREST] = {{1}},
    [TH_GRID_CUBIC] = {{0, -0.75, 1.5, -0.75},
                       {1, 0, -2.25, 1.25},
                       {0, 0.75, 1.5, -1.25},
                       {0, 0, -0.75, 0.75}},
};

static void differentiated(double *terms, const double *of, int order)
{
    for (int power = 0; power < 4; power++) {
        terms[power] = order < 4 - power ? of[power + order] : 0;
        for (int k = 1; k <= th_min(order, 3); k++)
            terms[power] *= power + k;
    }
}

#define TH_MATH_FILE "ops/pool/kernels/grid_of_width.h"
#include "simd/math/both_widths.h"

void TH_OWN(th_sample_block)(const th_grid_block *block)
{
    (block->dtype == TH_Float ? sample_blockf : sample_block)(block);
}
