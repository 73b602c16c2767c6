/* Roots, powers and the transcendental functions. */
#include "kernels/elementary.h"
#include "kernels/pointwise_family.h"

/* lgamma itself writes a global variable. */
static float safe_lgammaf(float x)
{
    return lgamma_r(x, &(int){0});
}

static double safe_lgamma(double x)
{
    return lgamma_r(x, &(int){0});
}

// clang-format off
#define LINES(X)                                                                                   \
    X(sqrt, SLOW_UNARY, FLOATS, REAL(sqrt)(a))                                                     \
    X(rsqrt, SLOW_UNARY, FLOATS, 1 / REAL(sqrt)(a))                                                \
    X(pow, SLOW_BINARY, FLOATS, REAL(th_pow)(a, b), REAL(th_pow_is_hard)(a, b), REAL(pow)(a, b))   \
    X(exp, SLOW_UNARY, FLOATS, REAL(th_exp)(a))                                                    \
    X(expm1, SLOW_UNARY, FLOATS, REAL(th_expm1)(a))                                                \
    X(sigmoid, SLOW_UNARY, FLOATS, REAL(th_sigmoid)(a))                                            \
    X(log, SLOW_UNARY, FLOATS, REAL(th_log)(a))                                                    \
    X(log2, SLOW_UNARY, FLOATS, REAL(th_log2)(a))                                                  \
    X(log10, SLOW_UNARY, FLOATS, REAL(th_log10)(a))                                                \
    X(log1p, SLOW_UNARY, FLOATS, REAL(th_log1p)(a))                                                \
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

DEFINE_FAMILY(th_function_rows, LINES)
