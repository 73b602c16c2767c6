/* Roots, powers and the transcendental functions. */
#include "ops/pointwise/kernels/define_kernels.h"
#include "simd/math.h"

/* lgamma itself writes a global variable. */
static double safe_lgamma(double x)
{
    return lgamma_r(x, &(int){0});
}
#define safe_lgammaf safe_lgamma

/* For a function that has a fast path without its special cases. */
#define FAST_OP(X, name, is_special)                                                               \
    X(name, SLOW_UNARY, FLOATS, REAL(th_fast_##name)(a), REAL(is_special)(a), REAL(th_##name)(a))

/* Equal infinities are no distance apart. */
#define LOG_ADD_EXP                                                                                \
    ((a > b ? a : b) + REAL(th_log1p)(REAL(th_exp)(a == b ? (T)0 : -REAL(fabs)(a - b))))

// clang-format off
#define OPS(X)                                                                                     \
    X(sqrt, SLOW_UNARY, FLOATS, REAL(sqrt)(a))                                                     \
    X(rsqrt, SLOW_UNARY, FLOATS, 1 / REAL(sqrt)(a))                                                \
    X(pow, SLOW_BINARY, FLOATS, REAL(th_pow)(a, b), REAL(th_pow_is_special)(a, b), REAL(pow)(a, b))\
    FAST_OP(X, exp, th_exp_is_special)                                                             \
    X(expm1, SLOW_UNARY, FLOATS, REAL(th_expm1)(a))                                                \
    FAST_OP(X, sigmoid, th_exp_is_special)                                                         \
    FAST_OP(X, log, th_log_is_special)                                                             \
    FAST_OP(X, log2, th_log_is_special)                                                            \
    FAST_OP(X, log10, th_log_is_special)                                                           \
    X(log1p, SLOW_UNARY, FLOATS, REAL(th_log1p)(a))                                                \
    X(logaddexp, SLOW_BINARY, FLOATS, LOG_ADD_EXP)                                                 \
    X(sin, SLOW_UNARY, FLOATS, REAL(th_sin)(a), REAL(th_angle_is_huge)(a), sin(a))                 \
    X(cos, SLOW_UNARY, FLOATS, REAL(th_cos)(a), REAL(th_angle_is_huge)(a), cos(a))                 \
    X(tan, SLOW_UNARY, FLOATS, REAL(th_tan)(a), REAL(th_angle_is_huge)(a), tan(a))                 \
    X(asin, SLOW_UNARY, FLOATS, REAL(th_asin)(a))                                                  \
    X(acos, SLOW_UNARY, FLOATS, REAL(th_acos)(a))                                                  \
    X(atan, SLOW_UNARY, FLOATS, REAL(th_atan)(a))                                                  \
    X(atan2, SLOW_BINARY, FLOATS, REAL(th_atan2)(a, b))                                            \
    X(sinh, SLOW_UNARY, FLOATS, REAL(th_sinh)(a))                                                  \
    X(cosh, SLOW_UNARY, FLOATS, REAL(th_cosh)(a))                                                  \
    X(tanh, SLOW_UNARY, FLOATS, REAL(th_tanh)(a))                                                  \
    X(asinh, SLOW_UNARY, FLOATS, REAL(th_asinh)(a))                                                \
    X(acosh, SLOW_UNARY, FLOATS, REAL(th_acosh)(a))                                                \
    X(atanh, SLOW_UNARY, FLOATS, REAL(th_atanh)(a))                                                \
    X(erf, SLOW_UNARY, FLOATS, REAL(th_erf)(a))                                                    \
    X(lgamma, SLOW_UNARY, FLOATS, REAL(th_lgamma)(a), REAL(th_lgamma_is_special)(a),               \
      REAL(safe_lgamma)(a))
// clang-format on

#define TABLE th_function_ops
#include "ops/pointwise/kernels/kernel_table.h"
