/* Complex arithmetic that vectorises, in the manner of math.h. */
#pragma once

#include "simd/math.h"

#define TH_RE(z) (__real__(z))
#define TH_IM(z) (__imag__(z))
#define TH_COMPLEX_OF(re, im) __builtin_complex(re, im)

#define TH_MATH_FILE "simd/math/complex_arithmetic.h"
#include "simd/math/both_widths.h"
