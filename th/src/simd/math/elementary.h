/* The elementary functions. Each part uses those before it. */
#include "simd/math/basics.h"

#include "simd/math/exponential.h"
#include "simd/math/logarithm.h"
#include "simd/math/power.h"
#include "simd/math/special.h"
#include "simd/math/trigonometric.h"
