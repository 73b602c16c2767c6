/* Roots, powers and the transcendental functions. */
#include "ops/pointwise/kernels/define_kernels.h"
#include "simd/math.h"

/* lgamma itself writes a global variable. */
static float safe_lgammaf(float x)
{
    return lgamma_r(x, &(int){0});
}

static double safe_lgamma(double x)
{
    return lgamma_r(x, &(int){0});
}

/* For a function that is cheaper without its rare cases. */
#define QUICK_LINE(X, name, is_hard)                                                               \
    X(name, SLOW_UNARY, FLOATS, REAL(th_quick_##name)(a), REAL(is_hard)(a), REAL(th_##name)(a))

/* Equal infinities are no distance apart. */
#define LOG_ADD_EXP                                                                                \
    ((a > b ? a : b) + REAL(th_log1p)(REAL(th_exp)(a == b ? (T)0 : -REAL(fabs)(a - b))))

// clang-format off
#define LINES(X)                                                                                   \
    X(sqrt, SLOW_UNARY, FLOATS, REAL(sqrt)(a))                                                     \
    X(rsqrt, SLOW_UNARY, FLOATS, 1 / REAL(sqrt)(a))                                                \
    X(pow, SLOW_BINARY, FLOATS, REAL(th_pow)(a, b), REAL(th_pow_is_hard)(a, b), REAL(pow)(a, b))   \
    QUICK_LINE(X, exp, th_exp_is_hard)                                                             \
    X(expm1, SLOW_UNARY, FLOATS, REAL(th_expm1)(a))                                                \
    QUICK_LINE(X, sigmoid, th_exp_is_hard)                                                         \
    QUICK_LINE(X, log, th_log_is_hard)                                                             \
    QUICK_LINE(X, log2, th_log_is_hard)                                                            \
    QUICK_LINE(X, log10, th_log_is_hard)                                                           \
    X(log1p, SLOW_UNARY, FLOATS, REAL(th_log1p)(a))                                                \
    X(logaddexp, SLOW_BINARY, FLOATS, LOG_ADD_EXP)                                                 \
    X(sin, SLOW_UNARY, FLOATS, REAL(th_sin)(a), REAL(th_angle_is_hard)(a), sin(a))                 \
    X(cos, SLOW_UNARY, FLOATS, REAL(th_cos)(a), REAL(th_angle_is_hard)(a), cos(a))                 \
    X(tan, SLOW_UNARY, FLOATS, REAL(th_tan)(a), REAL(th_angle_is_hard)(a), tan(a))                 \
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
    X(lgamma, SLOW_UNARY, FLOATS, REAL(th_lgamma)(a), REAL(th_lgamma_is_hard)(a),                  \
      REAL(safe_lgamma)(a))
// clang-format on

#define FAMILY th_function_rows
#include "ops/pointwise/kernels/kernel_table.h"
