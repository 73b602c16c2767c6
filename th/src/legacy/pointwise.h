/* Torch7's pointwise operations. Operands need only equal counts, and pair their elements in
 * row-major order. The output takes the shape of the first. */
#pragma once

#include "legacy/fast_paths.h"
#include "legacy/output.h"
#include "ops/pointwise/pointwise.h"

/* Each operation has the kernel of the same name, or one for floats and one for integers. */
// clang-format off
#define LEGACY_OPS(SAME, X)                                                                        \
    SAME(add) SAME(sub) SAME(mul) SAME(add_scaled) SAME(addcmul) SAME(fmod) SAME(pow)              \
    SAME(square) SAME(cube) SAME(reciprocal) SAME(reciprocal_square) SAME(neg) SAME(abs)           \
    SAME(sign) SAME(sqrt) SAME(rsqrt) SAME(exp) SAME(log) SAME(log1p) SAME(lgamma) SAME(sigmoid)   \
    SAME(sin) SAME(cos) SAME(tan) SAME(asin) SAME(acos) SAME(atan) SAME(atan2) SAME(sinh)          \
    SAME(cosh) SAME(tanh) SAME(floor) SAME(ceil) SAME(trunc) SAME(frac) SAME(eq) SAME(ne)          \
    SAME(lt) SAME(le) SAME(gt) SAME(ge) SAME(bitwise_and) SAME(bitwise_or) SAME(bitwise_xor)       \
    X(div, div, trunc_divide)                                                                      \
    X(remainder, plain_remainder, remainder)                                                       \
    X(addcdiv, add_scaled_quotient, add_whole_quotient)                                            \
    X(lshift, times_two_to, bitwise_left_shift)                                                    \
    X(rshift, over_two_to, logical_right_shift)                                                    \
    X(max, first_if_larger, first_if_larger)                                                       \
    X(min, first_if_smaller, first_if_smaller)                                                     \
    X(clamp, clamp_low_first, clamp_low_first)                                                     \
    X(round, round_half_away, round_half_away)                                                     \
    X(lerp, plain_lerp, plain_lerp)
// clang-format on

#define LEGACY_OP_ENUMERATOR(name, ...) LEGACY_##name,
typedef enum { LEGACY_OPS(LEGACY_OP_ENUMERATOR, LEGACY_OP_ENUMERATOR) LEGACY_OP_COUNT } legacy_op;

/* The operations that have a fast path: its kernel, and whether the second operand is a scalar. */
#define LEGACY_SMALL_OPS(X)                                                                        \
    X(add, ADD_SCALAR, true)                                                                       \
    X(sub, SUB_SCALAR, true)                                                                       \
    X(mul, MUL_SCALAR, true)                                                                       \
    X(div, DIV_SCALAR, true)                                                                       \
    X(add_scaled, ADD_SCALED, false)                                                               \
    X(mul, MUL, false)                                                                             \
    X(div, DIV, false)

/* For views, which broadcast to the shape of `dst`. `parameter` may be NULL. */
th_status legacy_binary_op(legacy_op op, const th_view *dst, const th_view *a, const th_view *b,
                           const void *parameter);

/* dst = terms + beta * addend, which ends a matmul or convolution where `dst` has internal overlap.
 * The addend is not read if `beta` is 0. */
th_status legacy_add_beta(const th_view *dst, const th_view *terms, const void *beta,
                          const th_view *addend);
