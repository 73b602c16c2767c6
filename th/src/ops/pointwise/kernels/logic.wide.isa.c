/* Comparisons, min and max, where, and bitwise operations. */
#include "ops/pointwise/kernels/define_kernels.h"

/* Each gives NaN if either is, and the first of two zeros. */
#define LARGER(x, y) ((((x) != (x)) | ((x) >= (y))) ? (x) : (y))
#define SMALLER(x, y) ((((x) != (x)) | ((x) <= (y))) ? (x) : (y))

#define CLAMPED                                                                                    \
    STEPS(T raised = a < b ? b : a, lowered = raised > c ? c : raised;                             \
          YIELD((b != b) | (c != c)) ? (T)(WRAP(b) + WRAP(c)) : lowered)

#define WIDTH (8 * sizeof(T))

/* The parameters are the relative and the absolute tolerance, as doubles whatever T is. */
#define TOLERANCE(Real, abs)                                                                       \
    ((Real)block->parameters[1].floating + abs((Real)block->parameters[0].floating * b))
#define DISTANCE REAL(fabs)(a - b)
#define IS_CLOSE ((a == b) | ((DISTANCE < (T)INFINITY) & (DISTANCE <= TOLERANCE(T, REAL(fabs)))))
/* Longs are subtracted first, since doubles may not tell them apart. */
#define INTEGER_DISTANCE                                                                           \
    (sizeof(T) < 8 ? fabs((double)a - b) : (double)(a > b ? WRAP(a) - WRAP(b) : WRAP(b) - WRAP(a)))
#define INTEGER_IS_CLOSE ((a == b) | (INTEGER_DISTANCE <= TOLERANCE(double, fabs)))

/* The parameters replace inf and -inf, and are doubles too. */
#define NAN_TO_NUM                                                                                 \
    STEPS(T high = block->parameters[0].floating, low = block->parameters[1].floating;             \
          T finite = a == (T)INFINITY    ? high                                                    \
                     : a == -(T)INFINITY ? low                                                     \
                                         : a;                                                      \
          YIELD a != a ? b : finite)

/* Compares a uint64 with an int64. The parameter of the signed one has the sign bit. */
#define MIXED_OP(X, name, operator)                                                                \
    X(mixed_##name, SLOW_PREDICATE, UINT64,                                                        \
      ((a & p) | (b & q)) ? (b & q) operator(a & p) : a operator b)

// clang-format off
#define OPS(X)                                                                                     \
    X(eq, BINARY_PREDICATE, ALL_BITS, a == b)                                                      \
    X(ne, BINARY_PREDICATE, ALL_BITS, a != b)                                                      \
    X(lt, BINARY_PREDICATE, ALL, a < b)                                                            \
    X(le, BINARY_PREDICATE, ALL, a <= b)                                                           \
    X(gt, BINARY_PREDICATE, ALL, a > b)                                                            \
    X(ge, BINARY_PREDICATE, ALL, a >= b)                                                           \
    MIXED_OP(X, eq, ==)                                                                            \
    MIXED_OP(X, ne, !=)                                                                            \
    MIXED_OP(X, lt, <)                                                                             \
    MIXED_OP(X, le, <=)                                                                            \
    MIXED_OP(X, gt, >)                                                                             \
    MIXED_OP(X, ge, >=)                                                                            \
    X(isclose, BINARY_PREDICATE, INTEGRAL, INTEGER_IS_CLOSE)                                       \
    X(isclose, BINARY_PREDICATE, FLOATS, IS_CLOSE)                                                 \
    X(isclose_or_nan, BINARY_PREDICATE, FLOATS, IS_CLOSE | ((a != a) & (b != b)))                  \
    X(isnan, UNARY_PREDICATE, INTEGRAL_BITS, false)                                                \
    X(isnan, UNARY_PREDICATE, FLOATS, a != a)                                                      \
    X(isinf, UNARY_PREDICATE, INTEGRAL_BITS, false)                                                \
    X(isinf, UNARY_PREDICATE, FLOATS, REAL(fabs)(a) == (T)INFINITY)                                \
    X(isfinite, UNARY_PREDICATE, INTEGRAL_BITS, true)                                              \
    X(isfinite, UNARY_PREDICATE, FLOATS, REAL(fabs)(a) < (T)INFINITY)                              \
    X(isposinf, UNARY_PREDICATE, INTEGRAL_BITS, false)                                             \
    X(isposinf, UNARY_PREDICATE, FLOATS, a == (T)INFINITY)                                         \
    X(isneginf, UNARY_PREDICATE, INTEGRAL_BITS, false)                                             \
    X(isneginf, UNARY_PREDICATE, FLOATS, a == -(T)INFINITY)                                        \
    X(signbit, UNARY_PREDICATE, INTEGRAL, a < 0)                                                   \
    X(signbit, UNARY_PREDICATE, FLOATS, REAL(copysign)((T)1, a) < 0)                               \
    X(logical_not, UNARY_PREDICATE, ALL_BITS, a == 0)                                              \
    X(maximum, BINARY, ALL, LARGER(a, b))                                                          \
    X(minimum, BINARY, ALL, SMALLER(a, b))                                                         \
    X(fmax, BINARY, FLOATS, ((b != b) | (a >= b)) ? a : b)                                         \
    X(fmin, BINARY, FLOATS, ((b != b) | (a <= b)) ? a : b)                                         \
    X(heaviside, BINARY, ALL, a == 0 ? b : a > 0 ? (T)1 : (T)0)                                    \
    X(nan_to_num, BINARY, FLOATS, NAN_TO_NUM)                                                      \
    X(clamp, TERNARY, NUMBERS, CLAMPED)                                                            \
    X(where, SELECTION, ALL_BITS, a ? b : c)                                                       \
    X(bitwise_and, BINARY, INTEGRAL_BITS, a & b)                                                   \
    X(bitwise_or, BINARY, INTEGRAL_BITS, a | b)                                                    \
    X(bitwise_xor, BINARY, INTEGRAL_BITS, a ^ b)                                                   \
    X(bitwise_not, UNARY, BOOLEAN, !a)                                                             \
    X(bitwise_not, UNARY, BITS, ~a)                                                                \
    X(bitwise_left_shift, BINARY, BITS, WRAP(b) < WIDTH ? WRAP(a) << (b & (WIDTH - 1)) : 0)        \
    X(bitwise_right_shift, BINARY, INTEGERS, SHIFT_RIGHT)
// clang-format on

/* Past the width only the sign is left. A small unsigned type is shifted as an int, so gives 0. */
#define SHIFT_RIGHT                                                                                \
    (sizeof(T) >= 4 && (T) - 1 > 0 && WRAP(b) >= WIDTH                                             \
         ? 0                                                                                       \
         : a >> (WRAP(b) < 8 * sizeof(+a) ? WRAP(b) : 8 * sizeof(+a) - 1))

#define TABLE th_logic_ops
#include "ops/pointwise/kernels/kernel_table.h"
