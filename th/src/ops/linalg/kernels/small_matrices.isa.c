/* A matrix here is `a[column][row]`. */
#include <complex.h>
#include <math.h>

#include "ops/linalg/kernels/small_matrices.h"

#define SWAP(T, a, b)                                                                              \
    do {                                                                                           \
        T saved = a;                                                                               \
        a = b;                                                                                     \
        b = saved;                                                                                 \
    } while (0)

/* A factor that keeps the squares of numbers up to `largest` in range. */
static double safe_scaling(double largest)
{
    return largest > 0x1p400 ? 0x1p-600 : largest < 0x1p-400 ? 0x1p600 : 1;
}

typedef float _Complex complex_float;
typedef double _Complex complex_double;

#define IS_REAL(z) (sizeof(z) == sizeof(__real__(z)))
#define CONJUGATE(z) _Generic(z, complex_float: conjf(z), complex_double: conj(z), default: z)
#define SQUARE(z) __real__(PRODUCT(z, CONJUGATE(z)))

/* What LAPACK chooses pivots by. */
#define MAGNITUDE(z) (IS_REAL(z) ? fabs(__real__(z)) : fabs(__real__(z)) + fabs(__imag__(z)))

/* C's own complex product checks for NaN, and its quotient is a call. */
#define PRODUCT(a, b)                                                                              \
    ({                                                                                             \
        __auto_type left = a;                                                                      \
        __typeof__(left) right = b;                                                                \
        _Generic(left,                                                                             \
            complex_float: PARTS_OF_PRODUCT,                                                       \
            complex_double: PARTS_OF_PRODUCT,                                                      \
            default: left * right);                                                                \
    })
#define PARTS_OF_PRODUCT                                                                           \
    __builtin_complex((__real__ left) * (__real__ right) - (__imag__ left) * (__imag__ right),     \
                      (__real__ left) * (__imag__ right) + (__imag__ left) * (__real__ right))
#define QUOTIENT(a, b) (IS_REAL(b) ? (a) / (b) : (__typeof__(b))complex_quotient(a, b))

TH_INLINE complex_double complex_quotient(complex_double a, complex_double b)
{
    double above = MAGNITUDE(a), below = MAGNITUDE(b);
    bool is_safe =
        above < 0x1p400 && (above > 0x1p-400 || above == 0) && below < 0x1p400 && below > 0x1p-400;
    return TH_UNLIKELY(!is_safe) ? a / b : PRODUCT(a, conj(b)) / SQUARE(b);
}

/* `Wide` is T in double precision. */
#define DEFINE_ROUTINES(T, Wide)                                                                   \
    TH_INLINE int lu_##T(int n, T a[n][n], int *pivots)                                            \
    {                                                                                              \
        int first_zero = 0;                                                                        \
        for (int j = 0; j < n; j++) {                                                              \
            int best = j;                                                                          \
            for (int i = j + 1; i < n; i++)                                                        \
                best = MAGNITUDE(a[j][i]) > MAGNITUDE(a[j][best]) ? i : best;                      \
            pivots[j] = best + 1;                                                                  \
            for (int column = 0; column < n; column++)                                             \
                SWAP(T, a[column][j], a[column][best]);                                            \
            if (a[j][j] == 0) {                                                                    \
                first_zero = first_zero ? first_zero : j + 1;                                      \
                continue;                                                                          \
            }                                                                                      \
            for (int i = j + 1; i < n; i++) {                                                      \
                T ratio = a[j][i] = QUOTIENT(a[j][i], a[j][j]);                                    \
                for (int column = j + 1; column < n; column++)                                     \
                    a[column][i] -= PRODUCT(ratio, a[column][j]);                                  \
            }                                                                                      \
        }                                                                                          \
        return first_zero;                                                                         \
    }                                                                                              \
                                                                                                   \
    /* The innermost loop is over right-hand sides, whose divisions then overlap. */               \
    TH_INLINE void solve_##T(int n, const T lu[n][n], const int *pivots, int nrhs, T x[][n])       \
    {                                                                                              \
        for (int rhs = 0; rhs < nrhs; rhs++)                                                       \
            for (int j = 0; j < n; j++)                                                            \
                SWAP(T, x[rhs][j], x[rhs][pivots[j] - 1]);                                         \
        for (int j = 0; j < n; j++)                                                                \
            for (int rhs = 0; rhs < nrhs; rhs++)                                                   \
                for (int i = j + 1; i < n; i++)                                                    \
                    x[rhs][i] -= PRODUCT(x[rhs][j], lu[j][i]);                                     \
        for (int j = n - 1; j >= 0; j--)                                                           \
            for (int rhs = 0; rhs < nrhs; rhs++) {                                                 \
                T known = x[rhs][j] = QUOTIENT(x[rhs][j], lu[j][j]);                               \
                for (int i = 0; i < j; i++)                                                        \
                    x[rhs][i] -= PRODUCT(known, lu[j][i]);                                         \
            }                                                                                      \
    }                                                                                              \
                                                                                                   \
    /* Element i, j of the lower triangle is at i * down + j * across. */                          \
    static int cholesky_##T(int n, T *a, int down, int across)                                     \
    {                                                                                              \
        for (int j = 0; j < n; j++)                                                                \
            for (int i = j; i < n; i++) {                                                          \
                T *entry = &a[i * down + j * across], rest = *entry;                               \
                for (int p = 0; p < j; p++)                                                        \
                    rest -=                                                                        \
                        PRODUCT(a[i * down + p * across], CONJUGATE(a[j * down + p * across]));    \
                if (i == j && !(__real__ rest > 0))                                                \
                    return j + 1;                                                                  \
                *entry = i == j ? (T)sqrt(__real__ rest) : rest / __real__ a[j * (down + across)]; \
            }                                                                                      \
        return 0;                                                                                  \
    }                                                                                              \
                                                                                                   \
    /* Applies to the later columns the Householder reflector of 1 and what lies below a[j][j]. */ \
    TH_INLINE void reflect_##T(int m, int n, T a[n][m], int j, T tau_j)                            \
    {                                                                                              \
        for (int column = j + 1; column < n && tau_j != 0; column++) {                             \
            T dot = a[column][j];                                                                  \
            for (int i = j + 1; i < m; i++)                                                        \
                dot += PRODUCT(CONJUGATE(a[j][i]), a[column][i]);                                  \
            dot = PRODUCT(dot, tau_j);                                                             \
            a[column][j] -= dot;                                                                   \
            for (int i = j + 1; i < m; i++)                                                        \
                a[column][i] -= PRODUCT(dot, a[j][i]);                                             \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void qr_##T(int m, int n, T a[n][m], T *tau)                                            \
    {                                                                                              \
        for (int j = 0; j < th_min(m, n); j++) {                                                   \
            double largest = 0, below = 0;                                                         \
            for (int i = j; i < m; i++)                                                            \
                largest = MAGNITUDE(a[j][i]) > largest ? MAGNITUDE(a[j][i]) : largest;             \
            double scaling = safe_scaling(largest);                                                \
            Wide alpha = a[j][j] * scaling;                                                        \
            for (int i = j + 1; i < m; i++)                                                        \
                below += SQUARE(a[j][i] * scaling);                                                \
            tau[j] = 0;                                                                            \
            if (below == 0 && __imag__ alpha == 0)                                                 \
                continue;                                                                          \
            double beta = -copysign(sqrt(SQUARE(alpha) + below), __real__ alpha);                  \
            for (int i = j + 1; i < m; i++)                                                        \
                a[j][i] = QUOTIENT(a[j][i] * scaling, alpha - beta);                               \
            a[j][j] = beta / scaling;                                                              \
            tau[j] = (beta - alpha) / beta;                                                        \
            reflect_##T(m, n, a, j, CONJUGATE(tau[j]));                                            \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void form_q_##T(int m, int n, int k, T a[n][m], const T *tau)                           \
    {                                                                                              \
        for (int j = n - 1; j >= 0; j--) {                                                         \
            T tau_j = j < k ? tau[j] : 0;                                                          \
            reflect_##T(m, n, a, j, tau_j);                                                        \
            for (int i = 0; i < m; i++)                                                            \
                a[j][i] = i == j ? 1 - tau_j : i > j && j < k ? PRODUCT(-tau_j, a[j][i]) : 0;      \
        }                                                                                          \
    }

DEFINE_ROUTINES(float, double)
DEFINE_ROUTINES(double, double)
DEFINE_ROUTINES(complex_float, complex_double)
DEFINE_ROUTINES(complex_double, complex_double)

#define FOR_TYPE(routine, ...)                                                                     \
    (dtype == TH_Float          ? routine##_float(__VA_ARGS__)                                     \
     : dtype == TH_Double       ? routine##_double(__VA_ARGS__)                                    \
     : dtype == TH_ComplexFloat ? routine##_complex_float(__VA_ARGS__)                             \
                                : routine##_complex_double(__VA_ARGS__))

/* The commonest sizes become constants, so that their loops unroll. */
#define FOR_TYPE_AND_SIZE(routine, n, ...)                                                         \
    (n == 2                            ? FOR_TYPE(routine, 2, __VA_ARGS__)                         \
     : n == 3                          ? FOR_TYPE(routine, 3, __VA_ARGS__)                         \
     : n == 4 && !th_is_complex(dtype) ? FOR_TYPE(routine, 4, __VA_ARGS__)                         \
                                       : FOR_TYPE(routine, n, __VA_ARGS__))

int TH_OWN(th_small_lu)(th_dtype dtype, int n, void *a, int *pivots)
{
    return FOR_TYPE_AND_SIZE(lu, n, a, pivots);
}

void TH_OWN(th_small_lu_solve)(th_dtype dtype, int n, const void *lu, const int *pivots, void *b,
                               int columns)
{
    FOR_TYPE_AND_SIZE(solve, n, lu, pivots, columns, b);
}

int TH_OWN(th_small_cholesky)(th_dtype dtype, int n, void *a, bool lower)
{
    return FOR_TYPE(cholesky, n, a, lower ? 1 : n, lower ? n : 1);
}

void TH_OWN(th_small_qr)(th_dtype dtype, int m, int n, void *a, void *tau)
{
    FOR_TYPE(qr, m, n, a, tau);
}

void TH_OWN(th_small_form_q)(th_dtype dtype, int m, int n, int k, void *a, const void *tau)
{
    FOR_TYPE(form_q, m, n, k, a, tau);
}
