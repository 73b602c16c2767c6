/* The functions of complex numbers that vectorise. Their special cases are C's, in doubles. */
#include <complex.h>

#include "ops/pointwise/kernels/define_kernels.h"
#include "ops/pointwise/kernels/scalar_functions.h"
#include "simd/complex_math.h"
#include "simd/special_math.h"

#define TH_MATH_FILE "simd/math/complex_functions.h"
#include "simd/math/both_widths.h"

/* Quarter turns, which take a hyperbolic function to a circular one. */
#define TIMES_I(z) TH_COMPLEX_OF(-TH_IM(z), TH_RE(z))
#define OVER_I(z) STEPS(T turned = z; YIELD TH_COMPLEX_OF(TH_IM(turned), -TH_RE(turned)))

#define EXPONENTIAL(X, name, result, exponent, slow_result)                                        \
    X(complex_##name, SLOW_UNARY, COMPLEX, result, REAL(th_cexp_is_special)(exponent), slow_result)
#define LOGARITHMIC(X, name, result, slow_result)                                                  \
    X(complex_##name, SLOW_UNARY, COMPLEX, result, REAL(th_clog_is_special)(a), slow_result)

/* Powers work in doubles. Within these limits the exponent is in range; whole powers multiply. */
#define POWER_EXPONENT th_cmul(b, th_clog(a))
#define SIZE(z) (REAL(fabs)(TH_RE(z)) + REAL(fabs)(TH_IM(z)))
#define POWER_IS_SPECIAL                                                                           \
    (!((SIZE(b) < 64) & (SIZE(a) > 0x1p-12f) & (SIZE(a) < 0x1p12f) &                               \
       ((TH_IM(b) != 0) | (REAL(rint)(TH_RE(b)) != TH_RE(b)))))

/* For a whole exponent from 1 to 15. */
TH_INLINE double _Complex small_power(double _Complex base, double exponent)
{
    double _Complex power = 1;
#pragma GCC unroll 4
    for (int bit = 8; bit > 0; bit /= 2) {
        double _Complex square = th_cmul(power, power), product = th_cmul(square, base);
        bool is_set = exponent >= bit;
        exponent -= is_set ? bit : 0.0;
        power = TH_COMPLEX_OF(is_set ? TH_RE(product) : TH_RE(square),
                              is_set ? TH_IM(product) : TH_IM(square));
    }
    return power;
}

// clang-format off
#define OPS(X)                                                                                     \
    EXPONENTIAL(X, exp, REAL(th_cexp)(a), a, cexp(a))                                              \
    EXPONENTIAL(X, exp2, REAL(th_cexp2)(a), a, th_complex_exp2(a))                                 \
    EXPONENTIAL(X, expm1, REAL(th_cexpm1)(a), a, th_complex_expm1(a))                              \
    EXPONENTIAL(X, sigmoid, REAL(th_csigmoid)(a), a, th_complex_sigmoid(a))                        \
    EXPONENTIAL(X, sinh, REAL(th_csinh)(a), a, csinh(a))                                           \
    EXPONENTIAL(X, cosh, REAL(th_ccosh)(a), a, ccosh(a))                                           \
    EXPONENTIAL(X, sin, OVER_I(REAL(th_csinh)(TIMES_I(a))), TIMES_I(a), csin(a))                   \
    EXPONENTIAL(X, cos, REAL(th_ccosh)(TIMES_I(a)), TIMES_I(a), ccos(a))                           \
    EXPONENTIAL(X, tanh, REAL(th_ctanh)(a), a + a, ctanh(a))                                       \
    EXPONENTIAL(X, tan, OVER_I(REAL(th_ctanh)(TIMES_I(a))), TIMES_I(a + a), ctan(a))               \
    LOGARITHMIC(X, log, REAL(th_clog)(a), clog(a))                                                 \
    LOGARITHMIC(X, log2, REAL(th_clog)(a) / (PART(T))M_LN2, clog(a) / M_LN2)                       \
    LOGARITHMIC(X, log10, REAL(th_clog)(a) / (PART(T))M_LN10, clog(a) / M_LN10)                    \
    LOGARITHMIC(X, sqrt, REAL(th_csqrt)(a), csqrt(a))                                              \
    LOGARITHMIC(X, rsqrt, REAL(th_cdiv)(1, REAL(th_csqrt)(a)), th_complex_rsqrt(a))                \
    X(complex_log1p, SLOW_UNARY, COMPLEX, REAL(th_clog1p)(a), REAL(th_clog_is_special)(1 + a),     \
      th_complex_log1p(a))                                                                         \
    X(complex_small_power, SLOW_BINARY, COMPLEX, small_power(a, TH_RE(b)),                         \
      !((SIZE(a) > 0x1p-60f) & (SIZE(a) < 0x1p60f)), th_complex_pow(a, b))                         \
    X(complex_pow, SLOW_BINARY, COMPLEX, th_cexp(POWER_EXPONENT), POWER_IS_SPECIAL,                \
      th_complex_pow(a, b))
// clang-format on

#define TABLE th_complex_function_ops
#define HOST_ONLY
#include "ops/pointwise/kernels/kernel_table.h"
