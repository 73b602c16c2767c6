/* Arithmetic, signs and rounding. */
#include "ops/pointwise/kernels/define_kernels.h"

/* A negative power truncates to 0, unless it is of 1 or -1. */
#define INTEGER_POWER                                                                              \
    STEPS(uint64_t result = b >= 0 || a == 1 || a == (T) - 1, factor = a;                          \
          for (uint64_t left = b < 0 ? b & 1 : b; left; left >>= 1, factor *= factor) result *=    \
          left & 1 ? factor : 1;                                                                   \
          YIELD result)

#define IS_INFINITE(x) (REAL(fabs)(x) == (T)INFINITY)

/* From the nearer end, so that weights of 0 and 1 give the ends exactly. Ends whose distance
 * overflows are halved first. */
#define LERP                                                                                       \
    STEPS(bool near = REAL(fabs)(c) < (T)0.5, halves = IS_INFINITE(b - a);                         \
          T start = a * (halves ? (T)0.5 : 1), end = b * (halves ? (T)0.5 : 1);                    \
          YIELD REAL(fma)(near ? c : c - 1, end - start, near ? start : end) *                     \
          (halves ? (T)2 : 1))

// clang-format off
#define OPS(X)                                                                                     \
    X(add, BINARY, ALL_BITS, WRAP(a) + WRAP(b))                                                    \
    X(sub, BINARY, NUMBER_BITS, WRAP(a) - WRAP(b))                                                 \
    X(mul, BINARY, BOOLEAN, a & b)                                                                 \
    X(mul, BINARY, NUMBER_BITS, WRAP(a) * WRAP(b))                                                 \
    X(add_scaled, BINARY, INTEGRAL_BITS, WRAP(a) + WRAP(p) * WRAP(b))                              \
    X(add_scaled, BINARY, FLOATS, REAL(fma)(p, b, a))                                              \
    X(addcmul, TERNARY, BITS, WRAP(a) + WRAP(p) * WRAP(b) * WRAP(c))                               \
    X(addcmul, TERNARY, FLOATS, REAL(fma)(p * b, c, a))                                            \
    X(addcdiv, TERNARY, FLOATS, a + p * b / c)                                                     \
    X(lerp, TERNARY, FLOATS, LERP)                                                                 \
    X(square, UNARY, NUMBER_BITS, WRAP(a) * WRAP(a))                                               \
    X(cube, UNARY, NUMBER_BITS, WRAP(a) * WRAP(a) * WRAP(a))                                       \
    X(pow, SLOW_BINARY, INTEGERS, INTEGER_POWER)                                                   \
    X(neg, UNARY, NUMBER_BITS, -WRAP(a))                                                           \
    X(abs, UNARY, INTEGERS, a > 0 ? WRAP(a) : -WRAP(a))                                            \
    X(abs, UNARY, FLOATS, REAL(fabs)(a))                                                           \
    X(sign, UNARY, ALL, a > 0 ? 1 : a < 0 ? (T)-1 : 0)                                             \
    X(copysign, BINARY, FLOATS, REAL(copysign)(a, b))                                              \
    X(angle, UNARY, FLOATS, a < 0 ? (T)M_PI : a == a ? (T)0 : a)                                   \
    X(relu, UNARY, NUMBERS, a < 0 ? 0 : a)                                                         \
    X(floor, UNARY, FLOATS, REAL(floor)(a))                                                        \
    X(ceil, UNARY, FLOATS, REAL(ceil)(a))                                                          \
    X(trunc, UNARY, FLOATS, REAL(trunc)(a))                                                        \
    X(frac, UNARY, FLOATS, a - REAL(trunc)(a))                                                     \
    X(round, UNARY, FLOATS, REAL(rint)(a))                                                         \
    X(round_to_fraction, UNARY, FLOATS, IS_INFINITE(a * p) ? a : REAL(rint)(a * p) / p)            \
    X(round_to_multiple, UNARY, FLOATS, REAL(rint)(a / p) * p)                                     \
    X(same, UNARY, BITS, a)
// clang-format on

#define TABLE th_arithmetic_ops
#include "ops/pointwise/kernels/kernel_table.h"
