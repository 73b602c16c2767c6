/* The special functions that vectorise, and that only the CPU has. */
#include "ops/pointwise/kernels/define_kernels.h"
#include "simd/special_math.h"

// clang-format off
#define OPS(X)                                                                                     \
    X(ldexp, SLOW_BINARY, FLOATS, REAL(th_fast_times_exp2)(a, b),                                  \
      REAL(th_exp2_is_special)(b) | (REAL(rint)(b) != b), REAL(th_times_exp2)(a, b))               \
    X(mantissa, SLOW_UNARY, FLOATS, REAL(th_mantissa)(a))                                          \
    X(exponent, SLOW_UNARY, FLOATS, REAL(th_exponent)(a))                                          \
    X(sinc, SLOW_UNARY, FLOATS, REAL(th_sinc)(a))                                                  \
    X(log_ndtr, SLOW_UNARY, FLOATS, REAL(th_log_ndtr)(a))                                          \
    X(i0, SLOW_UNARY, FLOATS, th_bessel_i(a, 0, false))                                            \
    X(i0e, SLOW_UNARY, FLOATS, th_bessel_i(a, 0, true))                                            \
    X(i1, SLOW_UNARY, FLOATS, th_bessel_i(a, 1, false))                                            \
    X(i1e, SLOW_UNARY, FLOATS, th_bessel_i(a, 1, true))
// clang-format on

#define TABLE th_host_special_ops
#define HOST_ONLY
#include "ops/pointwise/kernels/kernel_table.h"
