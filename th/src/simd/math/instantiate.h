/* Defines the functions of the header TH_MATH_FILE for the floats of TH_REAL_BITS. */

#if TH_REAL_BITS == 32
#define real float
#define word uint32_t
#define F(name) name##f
#define BY_WIDTH(narrow, wide) ((float)(narrow))
#define FRACTION_BITS 23
#define BIAS 127
#else
#define real double
#define word uint64_t
#define F(name) name
#define BY_WIDTH(narrow, wide) (wide)
#define FRACTION_BITS 52
#define BIAS 1023
#endif

#define R(constant) ((real)(constant))
#define FMA F(th_fma)
#define ABS F(fabs)
#define POLYNOMIAL(x, terms) F(th_polynomial)(x, terms, sizeof terms / sizeof *terms)

/* These functions need fused multiply-adds. Where the processor has none, a double stands in for a
 * float's, and doubles are left to libm. */
#define USE_LIBM_WITHOUT_FMA(call)                                                                 \
    if (TH_REAL_BITS == 64 && !TH_HAS_FMA)                                                         \
    return call

/* Constants, and their rounding errors. */
#define LN2 R(M_LN2)
#define LN2_LOW BY_WIDTH(-1.9046542e-09, 2.3190468138462996e-17)
#define HALF_PI R(M_PI_2)
#define HALF_PI_LOW BY_WIDTH(-4.371139e-08, 6.123233995736766e-17)

/* Adding this rounds a number to an integer, which the low bits of the sum then hold. */
#define ROUNDER BY_WIDTH(0x1.8p23, 0x1.8p52)

#include TH_MATH_FILE

#undef real
#undef word
#undef F
#undef BY_WIDTH
#undef FRACTION_BITS
#undef BIAS
#undef R
#undef FMA
#undef ABS
#undef POLYNOMIAL
#undef USE_LIBM_WITHOUT_FMA
#undef LN2
#undef LN2_LOW
#undef HALF_PI
#undef HALF_PI_LOW
#undef ROUNDER
