/* Quotients and remainders. No divisor traps, even one that changed after it was checked. */
#include "ops/pointwise/kernels/define_kernels.h"
#include "simd/math.h"

/* Integers divide as floats, which vectorises, and is exact while they have digits to spare. */
#define IS_HUGE(x) (sizeof(T) == 8 && (uint64_t)(x) + ((T) - 1 < 0 ? 1UL << 51 : 0) >= 1UL << 52)
#define HAS_HUGE (IS_HUGE(a) | IS_HUGE(b))
#define SAFE_B (b == 0 || b == (T) - 1 ? (T)1 : b)
#define AS_FLOAT(x) __builtin_choose_expr(sizeof(T) < 4, (float)(x), (double)(x))
#define AS_INTEGER(x) ((__typeof__(+(T)0))(x))
#define FAST_QUOTIENT AS_INTEGER(AS_FLOAT(IS_HUGE(a) ? 0 : a) / AS_FLOAT(SAFE_B))
#define SLOW_QUOTIENT (a / SAFE_B)

/* Evaluates `result`, an expression of the truncated `quotient`, of its remainder `rem`, and of
 * `lower`: whether floor division would give one less. */
#define INTEGER_DIVISION(safe_quotient, result)                                                    \
    STEPS(T quotient = safe_quotient;                                                              \
          if (b == (T) - 1) quotient = (T) - 1 > 0 ? a == b : -WRAP(a);                            \
          T rem = WRAP(a) - WRAP(quotient) * WRAP(b);                                              \
          __attribute__((unused)) bool lower = (rem != 0) & ((rem ^ b) < 0); YIELD result)
#define INTEGER_OP(X, name, result)                                                                \
    X(name, DIVISION, INTEGERS, INTEGER_DIVISION(FAST_QUOTIENT, result), HAS_HUGE,                 \
      INTEGER_DIVISION(SLOW_QUOTIENT, result))

/* While floats near the quotient are less than 1 apart, truncating it gives the right integer or
 * one more, and a fused multiply-add gives the remainder exactly. */
#define FMOD_IS_SPECIAL                                                                            \
    (!((REAL(fabs)(a) < REAL(fabs)(b) * (T)(sizeof(T) == 4 ? 0x1p22 : 0x1p51)) &                   \
       (REAL(fabs)(b) < (T)INFINITY)))
#define FAST_FMOD                                                                                  \
    STEPS(T size = REAL(fabs)(b), times = REAL(trunc)(REAL(fabs)(a / b));                          \
          T rest = REAL(th_fma)(-times, size, REAL(fabs)(a));                                      \
          YIELD REAL(copysign)(rest < 0 ? rest + size : rest, a))

/* Evaluates `result`, an expression of fmod's remainder `rem` and of `lower`, as above. */
#define FLOAT_DIVISION(remainder, result)                                                          \
    STEPS(T rem = remainder; __attribute__((unused)) bool lower = REAL(th_times_sign)(rem, b) < 0; \
          YIELD result)
#define FLOAT_OP(X, name, result)                                                                  \
    X(name, DIVISION, FLOATS, FLOAT_DIVISION(FAST_FMOD, result), FMOD_IS_SPECIAL,                  \
      FLOAT_DIVISION(REAL(fmod)(a, b), result))

/* Python's: the floor of the exact quotient, which a / b may have rounded past. */
#define FLOOR_QUOTIENT                                                                             \
    STEPS(T rounded = REAL(rint)((a - rem) / b - (lower ? (T)1 : 0));                              \
          YIELD b == 0 ? a / b                                                                     \
                       : REAL(th_times_sign)(REAL(th_times_sign)(REAL(fabs)(rounded), a), b))

/* The high half of a product, from 32-bit products, which vectorise. */
TH_INLINE uint64_t mulhi(uint64_t a, uint64_t b)
{
    const uint64_t low = UINT32_MAX;
    uint64_t middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
    return (a >> 32) * (b >> 32) + (middle >> 32) +
           (((a & low) * (b >> 32) + (middle & low)) >> 32);
}

/* Floor division of `a` by a constant from 2 up, given the bits of its reciprocal and a shift. The
 * floor for a negative `a` is the complement of that for its complement. Bytes multiply as 16 bits
 * anyway, so they take a reciprocal that long, with its upper byte in place of the shift. */
TH_INLINE int64_t floor_by_multiplying(long size, int64_t a, int64_t bits, int shift)
{
    if (size == 8)
        return (mulhi(a ^ a >> 63, bits) >> shift) ^ a >> 63;
    if (size == 4) {
        int32_t sign = (int32_t)a >> 31;
        return ((uint32_t)((uint64_t)(uint32_t)((int32_t)a ^ sign) * (uint32_t)bits >> 32) >>
                shift) ^
               sign;
    }
    int16_t sign = (int16_t)a >> 15;
    uint16_t magnitude = (int16_t)a ^ sign;
    uint16_t factor = size == 1 ? (uint8_t)shift << 8 | (uint8_t)bits : (uint16_t)bits;
    uint16_t high = (uint32_t)magnitude * factor >> 16;
    return (uint16_t)(size == 1 ? high : high >> (shift & 15)) ^ sign;
}

/* Without a sign bit to spare, the reciprocal is a bit too long for its type. The dividend stands
 * for the product with that top bit, and the sum is halved so that it cannot overflow. */
#define HIGH_PRODUCT                                                                               \
    (sizeof(T) == 8   ? (T)mulhi(a, p)                                                             \
     : sizeof(T) == 4 ? (T)((uint64_t)a * p >> 32)                                                 \
                      : (T)((uint32_t)a * p >> 16))
#define UNSIGNED_FLOOR                                                                             \
    STEPS(T high = HIGH_PRODUCT, half = (T)(a - high) >> 1;                                        \
          YIELD(T)(half + high) >> (q & (8 * sizeof(T) - 1)))

// clang-format off
#define OPS(X)                                                                                     \
    X(div, BINARY, FLOATS, a / b)                                                                  \
    X(reciprocal, UNARY, FLOATS, 1 / a)                                                            \
    X(reciprocal_square, UNARY, FLOATS, 1 / (a * a))                                               \
    X(trunc_divide, DIVISION, FLOATS, REAL(trunc)(a / b))                                          \
    FLOAT_OP(X, floor_divide, FLOOR_QUOTIENT)                                                      \
    FLOAT_OP(X, fmod, rem)                                                                         \
    FLOAT_OP(X, remainder, lower ? rem + b : rem)                                                  \
    INTEGER_OP(X, trunc_divide, quotient)                                                          \
    INTEGER_OP(X, floor_divide, WRAP(quotient) - lower)                                            \
    X(floor_by_reciprocal, UNARY, INTEGERS,                                                        \
      (T)-1 > UINT8_MAX ? UNSIGNED_FLOOR : (T)floor_by_multiplying(sizeof(T), a, p, q))            \
    INTEGER_OP(X, fmod, rem)                                                                       \
    INTEGER_OP(X, remainder, WRAP(rem) + (lower ? WRAP(b) : 0))
// clang-format on

#define TABLE th_division_ops
#include "ops/pointwise/kernels/kernel_table.h"
