/* The activations that most networks use, and the derivatives that need AVX-512 to be quick. In a
 * backward kernel `a` is the gradient, and `b` the input, or for sigmoid and tanh the result. */
#include "ops/pointwise/kernels/define_kernels.h"
#include "simd/special_math.h"

#define TH_MATH_FILE "simd/math/gelu.h"
#include "simd/math/both_widths.h"

#define TH_MATH_FILE "simd/math/softplus.h"
#include "simd/math/both_widths.h"

#define AT_MOST(x, limit) ((x) > (limit) ? (T)(limit) : (x))
/* Past this a sigmoid is 0 or 1, and an infinity must not multiply that 0. */
#define SATURATED(x) ((x) < -1000 ? -(T)1000 : AT_MOST(x, 1000))

/* A gated unit is x sigmoid(GATE(x)), and RATE(x) is x times the slope of its gate. */
#define SILU_GATE(x) (x)
#define SILU_RATE(x) (x)
#define TANH_GATE(x) ((x) * ((T)1.5957691216057308 + (T)0.07135481627260025 * ((x) * (x))))
#define TANH_RATE(x) ((x) * ((T)1.5957691216057308 + (T)0.21406444881780073 * ((x) * (x))))

#define GATED(X, name, GATE)                                                                       \
    X(name, SLOW_UNARY, FLOATS, a / (1 + REAL(th_fast_exp)(-AT_MOST(GATE(a), 80))),                \
      !(GATE(a) > -86),                                                                            \
      STEPS(T x = a < -1000 ? -(T)1000 : a; YIELD x * REAL(th_sigmoid)(GATE(x))))
#define GATED_BACKWARD(X, name, GATE, RATE)                                                        \
    X(name, SLOW_BINARY, FLOATS,                                                                   \
      STEPS(T odds = REAL(th_fast_exp)(-GATE(b)); T open = 1 / (1 + odds);                         \
            YIELD a * (open * (1 + RATE(b) * (odds * open)))),                                     \
      REAL(th_exp_is_special)(GATE(b)),                                                            \
      STEPS(T x = SATURATED(b); T small = REAL(th_exp)(-REAL(fabs)(GATE(x)));                      \
            T large = 1 / (1 + small); small *= large;                                             \
            YIELD a * (x < 0 ? small * (1 + RATE(x) * large) : large * (1 + RATE(x) * small))))

#define SIGMOID(x) STEPS(T decay = REAL(th_decay)(x); YIELD((x) < 0 ? decay : 1) / (1 + decay))
#define SIXTH ((T)(1.0 / 6))

// clang-format off
#define OPS(X)                                                                                     \
    X(threshold_backward, BINARY, FLOATS, b <= p ? 0 : a)                                          \
    X(sigmoid_backward, BINARY, FLOATS, a * (1 - b) * b)                                           \
    X(tanh_backward, BINARY, FLOATS, a * (1 - b * b))                                              \
    X(hardtanh, UNARY, FLOATS, STEPS(T raised = a < p ? p : a; YIELD AT_MOST(raised, q)))          \
    X(hardtanh_backward, BINARY, FLOATS, ((b > p) & (b < q)) ? a : 0)                              \
    X(leaky_relu, UNARY, FLOATS, a * (a > 0 ? 1 : p))                                              \
    X(leaky_relu_backward, BINARY, FLOATS, a * (b > 0 ? 1 : p))                                    \
    X(hardswish, UNARY, FLOATS,                                                                    \
      STEPS(T x = a < -3 ? -(T)3 : a; T gate = (x + 3) * SIXTH; YIELD x * AT_MOST(gate, 1)))       \
    X(hardswish_backward, BINARY, FLOATS,                                                          \
      STEPS(T inside = a * ((b + b + 3) * SIXTH); YIELD b <= -3 ? 0 : b >= 3 ? a : inside))        \
    X(softplus_backward, SLOW_BINARY, FLOATS,                                                      \
      STEPS(T slope = SIGMOID(b * p); YIELD a * (b * p > q ? 1 : slope)))                          \
    X(logsigmoid_backward, SLOW_BINARY, FLOATS, a * SIGMOID(-b))                                   \
    X(celu_backward, SLOW_BINARY, FLOATS, a * REAL(th_exp)(AT_MOST(b, 0) / p))                     \
    X(gelu, SLOW_UNARY, FLOATS, REAL(th_gelu)(a))                                                  \
    X(gelu_backward, SLOW_BINARY, FLOATS, a * REAL(th_gelu_slope)(b))                              \
    GATED(X, silu, SILU_GATE)                                                                      \
    GATED_BACKWARD(X, silu_backward, SILU_GATE, SILU_RATE)                                         \
    GATED(X, tanh_gelu, TANH_GATE)                                                                 \
    GATED_BACKWARD(X, tanh_gelu_backward, TANH_GATE, TANH_RATE)
// clang-format on

#define TABLE th_activation_ops
#include "ops/pointwise/kernels/kernel_table.h"
