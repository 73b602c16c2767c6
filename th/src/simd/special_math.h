/* Special functions that vectorise, in the manner of math.h. Their polynomials are least-squares
 * fits of the relative error at Chebyshev nodes, and are within a unit in the last place. */
#pragma once

#include "simd/math.h"

#define TH_MATH_FILE "simd/math/binary_exponent.h"
#include "simd/math/both_widths.h"

#define TH_MATH_FILE "simd/math/probability.h"
#include "simd/math/both_widths.h"

#define TH_MATH_FILE "simd/math/digamma_bessel.h"
#include "simd/math/both_widths.h"
