/* Comparisons, choices and bits. */
#include "ops/pointwise/kernels/define_kernels.h"

/* Each gives NaN if either is, and the first of two zeros. */
#define LARGER(x, y) ((((x) != (x)) | ((x) >= (y))) ? (x) : (y))
#define SMALLER(x, y) ((((x) != (x)) | ((x) <= (y))) ? (x) : (y))

#define CLAMPED                                                                                    \
    STEPS(T raised = a < b ? b : a, lowered = raised > c ? c : raised;                             \
          YIELD((b != b) | (c != c)) ? (T)(WRAP(b) + WRAP(c)) : lowered)

#define WIDTH (8 * sizeof(T))

/* The parameters are the relative and the absolute tolerance, as doubles whatever T is. */
#define ALLOWED(Real)                                                                              \
    ((Real)block->parameters[1].floating + REAL(fabs)((Real)block->parameters[0].floating * b))
#define IS_CLOSE(distance) ((a == b) | ((distance < (T)INFINITY) & (distance <= ALLOWED(T))))
/* Longs are subtracted first, since doubles may not tell them apart. */
#define WHOLE_DISTANCE                                                                             \
    (sizeof(T) < 8 ? fabs((double)a - b) : (double)(a > b ? WRAP(a) - WRAP(b) : WRAP(b) - WRAP(a)))

// clang-format off
#define LINES(X)                                                                                   \
    X(eq, BINARY_TEST, ALL, a == b)                                                                \
    X(ne, BINARY_TEST, ALL, a != b)                                                                \
    X(lt, BINARY_TEST, ALL, a < b)                                                                 \
    X(le, BINARY_TEST, ALL, a <= b)                                                                \
    X(gt, BINARY_TEST, ALL, a > b)                                                                 \
    X(ge, BINARY_TEST, ALL, a >= b)                                                                \
    X(isclose, BINARY_TEST, WHOLE, (a == b) | (WHOLE_DISTANCE <= ALLOWED(double)))                 \
    X(isclose, BINARY_TEST, FLOATS, IS_CLOSE(REAL(fabs)(a - b)))                                   \
    X(isclose_or_nan, BINARY_TEST, FLOATS, IS_CLOSE(REAL(fabs)(a - b)) | ((a != a) & (b != b)))    \
    X(isnan, UNARY_TEST, WHOLE, false)                                                             \
    X(isnan, UNARY_TEST, FLOATS, a != a)                                                           \
    X(isinf, UNARY_TEST, WHOLE, false)                                                             \
    X(isinf, UNARY_TEST, FLOATS, REAL(fabs)(a) == (T)INFINITY)                                     \
    X(isfinite, UNARY_TEST, WHOLE, true)                                                           \
    X(isfinite, UNARY_TEST, FLOATS, REAL(fabs)(a) < (T)INFINITY)                                   \
    X(logical_not, UNARY_TEST, ALL, a == 0)                                                        \
    X(maximum, BINARY, ALL, LARGER(a, b))                                                          \
    X(minimum, BINARY, ALL, SMALLER(a, b))                                                         \
    X(clamp, TERNARY, NUMBERS, CLAMPED)                                                            \
    X(where, SELECTION, ALL, a ? b : c)                                                            \
    X(bitwise_and, BINARY, WHOLE, a & b)                                                           \
    X(bitwise_or, BINARY, WHOLE, a | b)                                                            \
    X(bitwise_xor, BINARY, WHOLE, a ^ b)                                                           \
    X(bitwise_not, UNARY, BOOLEAN, !a)                                                             \
    X(bitwise_not, UNARY, INTEGERS, ~a)                                                            \
    X(bitwise_left_shift, BINARY, INTEGERS, WRAP(b) < WIDTH ? WRAP(a) << (b & (WIDTH - 1)) : 0)    \
    X(bitwise_right_shift, BINARY, INTEGERS, SHIFT_RIGHT)
// clang-format on

/* Past the width only the sign is left. A Byte has none, and is shifted as an int. */
#define SHIFT_RIGHT (a >> (WRAP(b) < 8 * sizeof(+a) ? WRAP(b) : 8 * sizeof(+a) - 1))

#define FAMILY th_logic_rows
#include "ops/pointwise/kernels/kernel_table.h"
