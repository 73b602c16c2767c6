/* The special functions that vectorise, and that a GPU has too. */
#include "ops/pointwise/kernels/define_kernels.h"
#include "simd/special_math.h"

/* Newton's method on the logarithm of the distribution function, from its asymptote. */
static TH_NOINLINE double far_ndtri(double p)
{
    double target = log(p), x = -sqrt(-2 * target - log(-4 * M_PI * target));
    for (int step = 0; step < 3; step++)
        x -= (th_log_ndtr(x) - target) * sqrt(2 * M_PI) * th_scaled_normal_tail(x);
    return x;
}
#define far_ndtrif far_ndtri

/* Equal infinities are no distance apart. */
#define LOG_ADD_EXP2(exp2)                                                                         \
    ((a > b ? a : b) + REAL(th_log1p)(exp2(a == b ? (T)0 : -REAL(fabs)(a - b))) * (T)M_LOG2E)

#define TIMES_LOG(logarithm)                                                                       \
    STEPS(T product = a * logarithm(b); YIELD(a == 0) & (b == b) ? (T)0 : product)
#define ENTROPY                                                                                    \
    STEPS(T product = -a * REAL(th_log)(a); product = a == 0 ? (T)0 : product;                     \
          YIELD a < 0 ? -(T)INFINITY : product)
/* The parameter is the least distance from 0 and from 1. */
#define LOGIT STEPS(T lowered = a > 1 - p ? 1 - p : a; YIELD REAL(th_logit)(a < p ? p : lowered))

// clang-format off
#define OPS(X)                                                                                     \
    X(hypot, SLOW_BINARY, FLOATS, REAL(th_hypot)(a, b))                                            \
    X(nextafter, SLOW_BINARY, FLOATS, REAL(th_nextafter)(a, b))                                    \
    X(exp2, SLOW_UNARY, FLOATS, REAL(th_fast_exp2)(a), REAL(th_exp2_is_special)(a),                \
      REAL(th_exp2)(a))                                                                            \
    X(logaddexp2, SLOW_BINARY, FLOATS, LOG_ADD_EXP2(REAL(th_fast_exp2)),                           \
      REAL(th_exp2_is_special)(a - b), LOG_ADD_EXP2(REAL(th_exp2)))                                \
    X(xlogy, SLOW_BINARY, FLOATS, TIMES_LOG(REAL(th_log)))                                         \
    X(xlog1py, SLOW_BINARY, FLOATS, TIMES_LOG(REAL(th_log1p)))                                     \
    X(entr, SLOW_UNARY, FLOATS, ENTROPY)                                                           \
    X(logit, SLOW_UNARY, FLOATS, LOGIT)                                                            \
    X(erfc, SLOW_UNARY, FLOATS, REAL(th_erfc)(a))                                                  \
    X(erfcx, SLOW_UNARY, FLOATS, REAL(th_erfcx)(a))                                                \
    X(erfinv, SLOW_UNARY, FLOATS, REAL(th_erfinv)(a))                                              \
    X(ndtr, SLOW_UNARY, FLOATS, REAL(th_ndtr)(a))                                                  \
    X(ndtri, SLOW_UNARY, FLOATS, REAL(th_fast_ndtri)(a), REAL(th_ndtri_is_special)(a),             \
      REAL(far_ndtri)(a))                                                                          \
    X(digamma, SLOW_UNARY, FLOATS, REAL(th_digamma)(a))                                            \
    X(trigamma, SLOW_UNARY, FLOATS, REAL(th_trigamma)(a))
// clang-format on

#define TABLE th_special_ops
#include "ops/pointwise/kernels/kernel_table.h"
