/* The operations that do not vectorise, and so have one build for every instruction set. */
#include <complex.h>

#include "ops/pointwise/kernels/define_kernels.h"
#include "ops/pointwise/kernels/scalar_functions.h"

/* Stein's algorithm, after one division, which settles operands of very different sizes. */
static TH_NOINLINE uint64_t greatest_divisor(uint64_t a, uint64_t b)
{
    uint64_t small = a < b ? a : b, large = a < b ? b : a;
    if (small == 0)
        return large;
    if ((large %= small) == 0)
        return small;
    int twos = __builtin_ctzl(small | large);
    large >>= __builtin_ctzl(large), small >>= __builtin_ctzl(small);
    while (large != small) {
        int shift = __builtin_ctzl(large - small);
        uint64_t distance = large > small ? large - small : small - large;
        small = large < small ? large : small;
        large = distance >> shift;
    }
    return small << twos;
}

#define MAGNITUDE(x) ((x) < 0 ? -(uint64_t)(x) : (uint64_t)(x))
#define GCD greatest_divisor(MAGNITUDE(a), MAGNITUDE(b))
/* It wraps in C's arithmetic, where small types are promoted to int first. */
#define LCM                                                                                        \
    STEPS(__typeof__(+a) product = MAGNITUDE(a) / (GCD ?: 1) * MAGNITUDE(b);                       \
          YIELD(T) - 1 < 0 ? MAGNITUDE(product) : (uint64_t)product)

#define IS_DOUBLE (sizeof(T) == sizeof(double))

// clang-format off
#define OPS(X)                                                                                     \
    X(gcd, SLOW_BINARY, INTEGERS, GCD)                                                             \
    X(lcm, SLOW_BINARY, INTEGERS, LCM)                                                             \
    X(zeta, SLOW_BINARY, FLOATS, th_zeta(a, b, IS_DOUBLE))                                         \
    X(polygamma, SLOW_UNARY, FLOATS, th_polygamma(p, a, IS_DOUBLE))                                \
    X(igamma, SLOW_BINARY, FLOATS, REAL(th_incomplete_gamma)(a, b, false))                         \
    X(igammac, SLOW_BINARY, FLOATS, REAL(th_incomplete_gamma)(a, b, true))                         \
    X(complex_asin, SLOW_UNARY, COMPLEX, REAL(casin)(a))                                           \
    X(complex_acos, SLOW_UNARY, COMPLEX, REAL(cacos)(a))                                           \
    X(complex_atan, SLOW_UNARY, COMPLEX, REAL(catan)(a))                                           \
    X(complex_asinh, SLOW_UNARY, COMPLEX, REAL(casinh)(a))                                         \
    X(complex_acosh, SLOW_UNARY, COMPLEX, REAL(cacosh)(a))                                         \
    X(complex_atanh, SLOW_UNARY, COMPLEX, REAL(catanh)(a))                                         \
    X(complex_logaddexp, SLOW_BINARY, COMPLEX, th_complex_logaddexp(a, b))                         \
    X(complex_ldexp, SLOW_BINARY, COMPLEX, th_complex_times_exp2(a, b))                            \
    X(complex_sinc, SLOW_UNARY, COMPLEX, th_complex_sinc(a))
// clang-format on

#define TH_ISA baseline
#define TABLE th_scalar_ops
#define HOST_ONLY
#include "ops/pointwise/kernels/kernel_table.h"
