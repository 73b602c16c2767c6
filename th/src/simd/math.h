/* Elementary functions without branches or tables, so that a loop over one vectorises. Each is
 * written once and instantiated for both widths, as th_expf and th_exp for example.
 *
 * The polynomials are minimax fits for the least relative error of their function, lowest power
 * first. Each coefficient was rounded before the higher ones were fitted. */
#pragma once

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/compiler.h"

#if defined(__FMA__) || defined(__aarch64__)
#define TH_HAS_FMA 1
#else
#define TH_HAS_FMA 0
#endif

#define TH_MATH_FILE "simd/math/elementary.h"
#include "simd/math/both_widths.h"
