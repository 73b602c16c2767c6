/* Quotients and remainders. No divisor traps, even one that changed after it was checked. */
#include "ops/pointwise/kernels/define_kernels.h"
#include "simd/math.h"

/* Integers divide as floats, which vectorises, and is exact while they have digits to spare. */
#define IS_LONG(x) (sizeof(T) == 8 && (uint64_t)(x) + (1UL << 51) >= 1UL << 52)
#define HAS_LONG (IS_LONG(a) | IS_LONG(b))
#define SAFE_B (b == 0 || b == (T) - 1 ? (T)1 : b)
#define AS_FLOAT(x) _Generic((T)0, int32_t: (double)(x), int64_t: (double)(x), default: (float)(x))
#define AS_WHOLE(x) _Generic((T)0, int64_t: (int64_t)(x), default: (int32_t)(x))
#define QUICK_QUOTIENT AS_WHOLE(AS_FLOAT(IS_LONG(a) ? 0 : a) / AS_FLOAT(SAFE_B))
#define SLOW_QUOTIENT (a / SAFE_B)

/* Gives `result`, an expression of the truncated quotient, of what it leaves, and of whether
 * flooring would give one less. */
#define WHOLE_DIVISION(safe_quotient, result)                                                      \
    STEPS(T quotient = safe_quotient;                                                              \
          if (b == (T) - 1) quotient = (T) - 1 > 0 ? a == b : -WRAP(a);                            \
          T left = WRAP(a) - WRAP(quotient) * WRAP(b);                                             \
          __attribute__((unused)) bool lower = (left != 0) & ((left ^ b) < 0); YIELD result)
#define WHOLE_LINE(X, name, result)                                                                \
    X(name, DIVISION, INTEGERS, WHOLE_DIVISION(QUICK_QUOTIENT, result), HAS_LONG,                  \
      WHOLE_DIVISION(SLOW_QUOTIENT, result))

/* While the quotient's floats are less than 1 apart, truncating it gives the right whole number or
 * one more, and a fused multiply-add gives the remainder exactly. */
#define FMOD_IS_HARD                                                                               \
    (!((REAL(fabs)(a) < REAL(fabs)(b) * (T)(sizeof(T) == 4 ? 0x1p22 : 0x1p51)) &                   \
       (REAL(fabs)(b) < (T)INFINITY)))
#define QUICK_FMOD                                                                                 \
    STEPS(T size = REAL(fabs)(b), times = REAL(trunc)(REAL(fabs)(a / b));                          \
          T rest = REAL(th_fma)(-times, size, REAL(fabs)(a));                                      \
          YIELD REAL(copysign)(rest < 0 ? rest + size : rest, a))

/* Gives `result`, an expression of what fmod leaves and of whether flooring leaves b more. */
#define FLOAT_DIVISION(remainder, result)                                                          \
    STEPS(T left = remainder;                                                                      \
          __attribute__((unused)) bool lower = REAL(th_times_sign)(left, b) < 0; YIELD result)
#define FLOAT_LINE(X, name, result)                                                                \
    X(name, DIVISION, FLOATS, FLOAT_DIVISION(QUICK_FMOD, result), FMOD_IS_HARD,                    \
      FLOAT_DIVISION(REAL(fmod)(a, b), result))

/* Python's: the floor of the exact quotient, which a / b may have rounded past. */
#define FLOOR_QUOTIENT                                                                             \
    STEPS(T whole = REAL(rint)((a - left) / b - (lower ? (T)1 : 0));                               \
          YIELD b == 0 ? a / b                                                                     \
                       : REAL(th_times_sign)(REAL(th_times_sign)(REAL(fabs)(whole), a), b))

/* The high half of a product, in pieces that vectorise. */
TH_INLINE uint64_t high_product(uint64_t a, uint64_t b)
{
    const uint64_t low = UINT32_MAX;
    uint64_t middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
    return (a >> 32) * (b >> 32) + (middle >> 32) +
           (((a & low) * (b >> 32) + (middle & low)) >> 32);
}

/* Floors `a` over a number from 2 up, given the bits of its reciprocal and a shift. The floor for a
 * negative `a` is the complement of that for its complement. Bytes multiply as 16 bits anyway, so
 * they take a reciprocal that long, with its upper byte in place of the shift. */
TH_INLINE int64_t multiplied_floor(long size, int64_t a, int64_t bits, int shift)
{
    if (size == 8)
        return (high_product(a ^ a >> 63, bits) >> shift) ^ a >> 63;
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

// clang-format off
#define LINES(X)                                                                                   \
    X(div, BINARY, FLOATS, a / b)                                                                  \
    X(reciprocal, UNARY, FLOATS, 1 / a)                                                            \
    X(reciprocal_square, UNARY, FLOATS, 1 / (a * a))                                               \
    X(trunc_divide, DIVISION, FLOATS, REAL(trunc)(a / b))                                          \
    FLOAT_LINE(X, floor_divide, FLOOR_QUOTIENT)                                                    \
    FLOAT_LINE(X, fmod, left)                                                                      \
    FLOAT_LINE(X, remainder, lower ? left + b : left)                                              \
    WHOLE_LINE(X, trunc_divide, quotient)                                                          \
    WHOLE_LINE(X, floor_divide, WRAP(quotient) - lower)                                            \
    X(floor_by_reciprocal, UNARY, INTEGERS, multiplied_floor(sizeof(T), a, p, q))                  \
    WHOLE_LINE(X, fmod, left)                                                                      \
    WHOLE_LINE(X, remainder, WRAP(left) + (lower ? WRAP(b) : 0))
// clang-format on

#define FAMILY th_division_rows
#include "ops/pointwise/kernels/kernel_table.h"
