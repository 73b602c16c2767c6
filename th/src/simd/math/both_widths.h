/* Defines the functions of the header TH_MATH_FILE for floats, and then for doubles. */
#define TH_REAL_BITS 32
#include "simd/math/instantiate.h"
#undef TH_REAL_BITS

#define TH_REAL_BITS 64
#include "simd/math/instantiate.h"
#undef TH_REAL_BITS

#undef TH_MATH_FILE
