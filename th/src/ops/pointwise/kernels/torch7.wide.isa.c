/* The pointwise operations whose semantics in Torch7 differ from PyTorch's. */
#include "ops/pointwise/kernels/define_kernels.h"

#define WIDTH (8 * sizeof(T))
#define BITS_OF(x) (WRAP(x) & (__typeof__(WRAP(x)))-1 >> (8 * sizeof WRAP(x) - WIDTH))

/* Adding just under a half cannot carry a smaller fraction over. */
#define UNDER_HALF (sizeof(T) == 4 ? (T)0x1.fffffep-2 : (T)0x1.fffffffffffffp-2)

/* In C's arithmetic, where small types are promoted to int first. */
#define SCALED ((__typeof__(+a))(WRAP(p) * WRAP(c)))
#define SCALED_QUOTIENT (b == 0 ? 0 : b < 0 && b == (T) - 1 ? -WRAP(SCALED) : WRAP(SCALED / b))

// clang-format off
#define OPS(X)                                                                                     \
    X(first_if_larger, BINARY, NUMBERS, a > b ? a : b)                                             \
    X(first_if_smaller, BINARY, NUMBERS, a < b ? a : b)                                            \
    X(clamp_low_first, UNARY, NUMBERS, a < p ? p : a > q ? q : a)                                  \
    X(round_half_away, UNARY, FLOATS, REAL(trunc)(a + REAL(copysign)(UNDER_HALF, a)))              \
    X(plain_lerp, BINARY, FLOATS, a + p * (b - a))                                                 \
    X(plain_remainder, SLOW_BINARY, FLOATS, b == 0 ? NAN : a - b * (double)REAL(floor)(a / b))     \
    X(add_scaled_quotient, TERNARY, FLOATS, a + p * c / b)                                         \
    X(add_whole_quotient, TERNARY_DIVISION, INTEGERS, WRAP(a) + SCALED_QUOTIENT)                   \
    X(logical_right_shift, BINARY, INTEGERS, WRAP(b) < WIDTH ? BITS_OF(a) >> b % WIDTH : 0)        \
    X(times_two_to, SLOW_BINARY, FLOATS, a * REAL(exp2)(b))                                        \
    X(over_two_to, SLOW_BINARY, FLOATS, a / REAL(exp2)(b))
// clang-format on

#define TABLE th_torch7_ops
#include "ops/pointwise/kernels/kernel_table.h"
