/* A matrix here is `a[column][row]`. */
#include <math.h>

#include "ops/linalg/kernels/small_matrices.h"

/* The commonest sizes become constants, so that their loops unroll. */
#define WITH_SIZE(n, statement)                                                                    \
    switch (n) {                                                                                   \
        SIZE_CASE(case 2, 2, statement)                                                            \
        SIZE_CASE(case 3, 3, statement)                                                            \
        SIZE_CASE(case 4, 4, statement)                                                            \
        SIZE_CASE(default, n, statement)                                                           \
    }
#define SIZE_CASE(label, size, statement)                                                          \
    label:                                                                                         \
    {                                                                                              \
        const int N = size;                                                                        \
        statement;                                                                                 \
        break;                                                                                     \
    }

#define EXCHANGE(T, a, b)                                                                          \
    do {                                                                                           \
        T held = a;                                                                                \
        a = b;                                                                                     \
        b = held;                                                                                  \
    } while (0)

/* A factor that keeps the squares of numbers up to `largest` in range. */
static double safe_unit(double largest)
{
    return largest > 0x1p400 ? 0x1p-600 : largest < 0x1p-400 ? 0x1p600 : 1;
}

#define DEFINE_ROUTINES(T)                                                                         \
    TH_INLINE int lu_##T(int n, T a[n][n], int *pivots)                                            \
    {                                                                                              \
        int first_zero = 0;                                                                        \
        for (int j = 0; j < n; j++) {                                                              \
            int best = j;                                                                          \
            for (int i = j + 1; i < n; i++)                                                        \
                best = fabs(a[j][i]) > fabs(a[j][best]) ? i : best;                                \
            pivots[j] = best + 1;                                                                  \
            for (int column = 0; column < n; column++)                                             \
                EXCHANGE(T, a[column][j], a[column][best]);                                        \
            if (a[j][j] == 0) {                                                                    \
                first_zero = first_zero ? first_zero : j + 1;                                      \
                continue;                                                                          \
            }                                                                                      \
            for (int i = j + 1; i < n; i++) {                                                      \
                T ratio = a[j][i] /= a[j][j];                                                      \
                for (int column = j + 1; column < n; column++)                                     \
                    a[column][i] -= ratio * a[column][j];                                          \
            }                                                                                      \
        }                                                                                          \
        return first_zero;                                                                         \
    }                                                                                              \
                                                                                                   \
    /* The innermost loop is over right-hand sides, whose divisions then overlap. */               \
    TH_INLINE void solve_##T(int n, const T lu[n][n], const int *pivots, int sides, T x[][n])      \
    {                                                                                              \
        for (int side = 0; side < sides; side++)                                                   \
            for (int j = 0; j < n; j++)                                                            \
                EXCHANGE(T, x[side][j], x[side][pivots[j] - 1]);                                   \
        for (int j = 0; j < n; j++)                                                                \
            for (int side = 0; side < sides; side++)                                               \
                for (int i = j + 1; i < n; i++)                                                    \
                    x[side][i] -= x[side][j] * lu[j][i];                                           \
        for (int j = n - 1; j >= 0; j--)                                                           \
            for (int side = 0; side < sides; side++) {                                             \
                T known = x[side][j] /= lu[j][j];                                                  \
                for (int i = 0; i < j; i++)                                                        \
                    x[side][i] -= known * lu[j][i];                                                \
            }                                                                                      \
    }                                                                                              \
                                                                                                   \
    /* Element i, j of the lower triangle is at i * down + j * across. */                          \
    static int cholesky_##T(int n, T *a, int down, int across)                                     \
    {                                                                                              \
        for (int j = 0; j < n; j++)                                                                \
            for (int i = j; i < n; i++) {                                                          \
                T *cell = &a[i * down + j * across], rest = *cell;                                 \
                for (int p = 0; p < j; p++)                                                        \
                    rest -= a[i * down + p * across] * a[j * down + p * across];                   \
                if (i == j && !(rest > 0))                                                         \
                    return j + 1;                                                                  \
                *cell = i == j ? (T)sqrt(rest) : rest / a[j * (down + across)];                    \
            }                                                                                      \
        return 0;                                                                                  \
    }                                                                                              \
                                                                                                   \
    /* Reflects the later columns in the vector of 1 and what lies below a[j][j]. */               \
    TH_INLINE void reflect_##T(int m, int n, T a[n][m], int j, T scale)                            \
    {                                                                                              \
        for (int column = j + 1; column < n && scale != 0; column++) {                             \
            T along = a[column][j];                                                                \
            for (int i = j + 1; i < m; i++)                                                        \
                along += a[j][i] * a[column][i];                                                   \
            along *= scale;                                                                        \
            a[column][j] -= along;                                                                 \
            for (int i = j + 1; i < m; i++)                                                        \
                a[column][i] -= along * a[j][i];                                                   \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void qr_##T(int m, int n, T a[n][m], T *scales)                                         \
    {                                                                                              \
        for (int j = 0; j < th_min(m, n); j++) {                                                   \
            double largest = 0, below = 0;                                                         \
            for (int i = j; i < m; i++)                                                            \
                largest = fabs(a[j][i]) > largest ? fabs(a[j][i]) : largest;                       \
            double unit = safe_unit(largest), head = a[j][j] * unit;                               \
            for (int i = j + 1; i < m; i++)                                                        \
                below += (a[j][i] * unit) * (a[j][i] * unit);                                      \
            scales[j] = 0;                                                                         \
            if (below == 0)                                                                        \
                continue;                                                                          \
            double image = -copysign(sqrt(head * head + below), head);                             \
            for (int i = j + 1; i < m; i++)                                                        \
                a[j][i] = a[j][i] * unit / (head - image);                                         \
            a[j][j] = image / unit;                                                                \
            scales[j] = (image - head) / image;                                                    \
            reflect_##T(m, n, a, j, scales[j]);                                                    \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void form_q_##T(int m, int n, int k, T a[n][m], const T *scales)                        \
    {                                                                                              \
        for (int j = n - 1; j >= 0; j--) {                                                         \
            T scale = j < k ? scales[j] : 0;                                                       \
            reflect_##T(m, n, a, j, scale);                                                        \
            for (int i = 0; i < m; i++)                                                            \
                a[j][i] = i == j ? 1 - scale : i > j && j < k ? -scale * a[j][i] : 0;              \
        }                                                                                          \
    }

DEFINE_ROUTINES(float)
DEFINE_ROUTINES(double)

#define FOR_TYPE(routine, ...)                                                                     \
    (dtype == TH_Float ? routine##_float(__VA_ARGS__) : routine##_double(__VA_ARGS__))

int TH_OWN(th_small_lu)(th_dtype dtype, int n, void *a, int *pivots)
{
    WITH_SIZE(n, return FOR_TYPE(lu, N, a, pivots))
}

void TH_OWN(th_small_lu_solve)(th_dtype dtype, int n, const void *lu, const int *pivots, void *b,
                               int columns)
{
    WITH_SIZE(n, FOR_TYPE(solve, N, lu, pivots, columns, b))
}

int TH_OWN(th_small_cholesky)(th_dtype dtype, int n, void *a, bool lower)
{
    return FOR_TYPE(cholesky, n, a, lower ? 1 : n, lower ? n : 1);
}

void TH_OWN(th_small_qr)(th_dtype dtype, int m, int n, void *a, void *scales)
{
    FOR_TYPE(qr, m, n, a, scales);
}

void TH_OWN(th_small_form_q)(th_dtype dtype, int m, int n, int k, void *a, const void *scales)
{
    FOR_TYPE(form_q, m, n, k, a, scales);
}
