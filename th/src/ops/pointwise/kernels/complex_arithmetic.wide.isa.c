/* Arithmetic and comparisons of complex numbers, and making them from real ones. */
#include "ops/pointwise/kernels/define_kernels.h"
#include "simd/complex_math.h"

#define MUL REAL(th_cmul)
#define DIV REAL(th_cdiv)
/* A real factor multiplies each part, so an infinite part does not make the other NaN. */
#define SCALED(z)                                                                                  \
    STEPS(T plain = z, product = MUL(p, plain); bool is_real = TH_IM(p) == 0;                      \
          YIELD TH_COMPLEX_OF(is_real ? TH_RE(p) * TH_RE(plain) : TH_RE(product),                  \
                              is_real ? TH_RE(p) * TH_IM(plain) : TH_IM(product)))

#define EQUAL(x, y) ((TH_RE(x) == TH_RE(y)) & (TH_IM(x) == TH_IM(y)))
#define IS_INFINITE(x) (REAL(fabs)(x) == INFINITY)
#define IS_FINITE(x) (REAL(fabs)(x) < INFINITY)

/* The parameters are the relative and the absolute tolerance, as doubles. */
#define PARAMETER(i) ((PART(T))block->parameters[i].floating)
#define LENGTH(z) REAL(th_length)(TH_RE(z), TH_IM(z))
#define IS_CLOSE                                                                                   \
    STEPS(PART(T) distance = LENGTH(a - b), tolerance = PARAMETER(1) + LENGTH(PARAMETER(0) * b);   \
          YIELD EQUAL(a, b) | (IS_FINITE(distance) & (distance <= tolerance)))

#define POLAR(sine, cosine) TH_COMPLEX_OF(a *(T)cosine(b), a *(T)sine(b))

// clang-format off
#define OPS(X)                                                                                     \
    X(complex, TO_COMPLEX, FLOATS, TH_COMPLEX_OF(a, b))                                            \
    X(polar, SLOW_TO_COMPLEX, FLOATS, POLAR(REAL(th_sin), REAL(th_cos)),                           \
      REAL(th_angle_is_huge)(b), POLAR(sin, cos))                                                  \
    X(complex_add, BINARY, COMPLEX, a + b)                                                         \
    X(complex_sub, BINARY, COMPLEX, a - b)                                                         \
    X(complex_mul, BINARY, COMPLEX, MUL(a, b))                                                     \
    X(complex_div, SLOW_BINARY, COMPLEX, DIV(a, b))                                                \
    X(complex_add_scaled, BINARY, COMPLEX, a + SCALED(b))                                          \
    X(complex_addcmul, TERNARY, COMPLEX, a + SCALED(MUL(b, c)))                                    \
    X(complex_addcdiv, SLOW_TERNARY, COMPLEX, a + SCALED(DIV(b, c)))                               \
    X(complex_lerp, SLOW_TERNARY, COMPLEX, REAL(th_clerp)(a, b, c))                                \
    X(complex_square, UNARY, COMPLEX, MUL(a, a))                                                   \
    X(complex_cube, UNARY, COMPLEX, MUL(MUL(a, a), a))                                             \
    X(complex_reciprocal, SLOW_UNARY, COMPLEX, DIV(1, a))                                          \
    X(complex_reciprocal_square, SLOW_UNARY, COMPLEX, MUL(DIV(1, a), DIV(1, a)))                   \
    X(complex_neg, UNARY, COMPLEX, -a)                                                             \
    X(complex_conj, UNARY, COMPLEX, TH_COMPLEX_OF(TH_RE(a), -TH_IM(a)))                            \
    X(complex_abs, TO_REAL, COMPLEX, REAL(th_cabs)(a))                                             \
    X(complex_angle, TO_REAL, COMPLEX, REAL(th_atan2)(TH_IM(a), TH_RE(a)))                         \
    X(complex_sgn, SLOW_UNARY, COMPLEX, REAL(th_csgn)(a))                                          \
    X(complex_eq, BINARY_PREDICATE, COMPLEX, EQUAL(a, b))                                          \
    X(complex_ne, BINARY_PREDICATE, COMPLEX, !EQUAL(a, b))                                         \
    X(complex_isclose, SLOW_PREDICATE, COMPLEX, IS_CLOSE)                                          \
    X(complex_isclose_or_nan, SLOW_PREDICATE, COMPLEX, IS_CLOSE | (!EQUAL(a, a) & !EQUAL(b, b)))   \
    X(complex_isnan, UNARY_PREDICATE, COMPLEX, !EQUAL(a, a))                                       \
    X(complex_isinf, UNARY_PREDICATE, COMPLEX, IS_INFINITE(TH_RE(a)) | IS_INFINITE(TH_IM(a)))      \
    X(complex_isfinite, UNARY_PREDICATE, COMPLEX, IS_FINITE(TH_RE(a)) & IS_FINITE(TH_IM(a)))       \
    X(complex_logical_not, UNARY_PREDICATE, COMPLEX, (TH_RE(a) == 0) & (TH_IM(a) == 0))            \
    X(complex_where, SELECTION, COMPLEX,                                                           \
      TH_COMPLEX_OF(a ? TH_RE(b) : TH_RE(c), a ? TH_IM(b) : TH_IM(c)))
// clang-format on

#define TABLE th_complex_arithmetic_ops
#define HOST_ONLY
#include "ops/pointwise/kernels/kernel_table.h"
