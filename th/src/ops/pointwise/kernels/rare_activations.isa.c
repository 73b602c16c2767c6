/* The less common activations. In a backward kernel `a` is the gradient, and `b` the input that was
 * saved, unless its name says that it is the result. */
#include "ops/pointwise/kernels/define_kernels.h"
#include "simd/math.h"

#define TH_MATH_FILE "simd/math/softplus.h"
#include "simd/math/both_widths.h"

/* Both sides are computed first, since a branch would stop the loop from being vectorised. */
#define EITHER(condition, yes, no)                                                                 \
    STEPS(T if_so = (yes); T if_not = (no); YIELD(condition) ? if_so : if_not)

/* tanh(softplus(x)) is n / (n + 2), which is 1 long before n can overflow. */
#define MISH_TERMS(input)                                                                          \
    T x = input < -1000 ? -(T)1000 : input;                                                        \
    T lowered = x > 30 ? (T)30 : x;                                                                \
    T e = REAL(th_exp)(lowered);                                                                   \
    T n = e * (e + 2)

// clang-format off
#define OPS(X)                                                                                     \
    X(threshold, UNARY, FLOATS, a <= p ? q : a)                                                    \
    X(prelu, BINARY, FLOATS, a * (a > 0 ? 1 : b))                                                  \
    X(hardsigmoid, SLOW_UNARY, FLOATS, EITHER(a <= -3, 0, (a > 3 ? 6 : a + 3) / 6))                \
    X(hardsigmoid_backward, SLOW_BINARY, FLOATS, EITHER(REAL(fabs)(b) < 3, a * (1.0f / 6), 0))     \
    X(hardshrink, UNARY, FLOATS, REAL(fabs)(a) <= p ? 0 : a)                                       \
    X(softshrink, UNARY, FLOATS, EITHER(REAL(fabs)(a) <= p, 0, a - REAL(copysign)(p, a)))          \
    X(shrink_backward, BINARY, FLOATS, REAL(fabs)(b) > p ? a : 0)                                  \
    X(softsign, SLOW_UNARY, FLOATS,                                                                \
      EITHER(REAL(fabs)(a) == INFINITY, REAL(copysign)((T)1, a), a / (1 + REAL(fabs)(a))))         \
    X(elu, SLOW_UNARY, FLOATS, EITHER(a > 0, q * a, p * REAL(th_expm1)(a)))                        \
    X(elu_backward, SLOW_BINARY, FLOATS, a * EITHER(b > 0, q, p * REAL(th_decay)(b)))              \
    X(elu_result_backward, BINARY, FLOATS, a * EITHER(b > 0, q, b + p))                            \
    X(celu, SLOW_UNARY, FLOATS, EITHER(a > 0, a, p * REAL(th_expm1)(a / p)))                       \
    X(softplus, SLOW_UNARY, FLOATS,                                                                \
      EITHER(a * p > q, a, (a * p > 0 ? a : 0) + REAL(th_softplus_excess)(a * p) / p))             \
    X(logsigmoid, SLOW_UNARY, FLOATS, (a < 0 ? a : 0) - REAL(th_softplus_excess)(a))               \
    X(mish, SLOW_UNARY, FLOATS, STEPS(MISH_TERMS(a); YIELD x * (n / (n + 2))))                     \
    X(mish_backward, SLOW_BINARY, FLOATS,                                                          \
      STEPS(MISH_TERMS(b); T w = 1 / (n + 2);                                                      \
            YIELD a * (n * w + 4 * lowered * (e * w) * ((e + 1) * w))))
// clang-format on

#define TABLE th_rare_activation_ops
#include "ops/pointwise/kernels/kernel_table.h"
