#include <math.h>

#include "ops/lapack_routines.h"

#define EXCHANGE(T, a, b)                                                                          \
    do {                                                                                           \
        T held = a;                                                                                \
        a = b;                                                                                     \
        b = held;                                                                                  \
    } while (0)

#define DEFINE_ELIMINATION(T)                                                                      \
    static int factor_##T(int n, T a[n][n], int *pivots)                                           \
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
    static void solve_##T(int n, const T lu[n][n], const int *pivots, T *x)                        \
    {                                                                                              \
        for (int j = 0; j < n; j++)                                                                \
            EXCHANGE(T, x[j], x[pivots[j] - 1]);                                                   \
        for (int j = 0; j < n; j++)                                                                \
            for (int i = j + 1; i < n; i++)                                                        \
                x[i] -= x[j] * lu[j][i];                                                           \
        for (int j = n - 1; j >= 0; j--) {                                                         \
            T known = x[j] /= lu[j][j];                                                            \
            for (int i = 0; i < j; i++)                                                            \
                x[i] -= known * lu[j][i];                                                          \
        }                                                                                          \
    }

DEFINE_ELIMINATION(float)
DEFINE_ELIMINATION(double)

int th_small_lu(th_dtype dtype, int n, void *a, int *pivots)
{
    return dtype == TH_Float ? factor_float(n, a, pivots) : factor_double(n, a, pivots);
}

void th_small_lu_solve(th_dtype dtype, int n, const void *lu, const int *pivots, void *b,
                       int columns)
{
    for (long column = 0; column < columns; column++)
        if (dtype == TH_Float)
            solve_float(n, lu, pivots, (float *)b + column * n);
        else
            solve_double(n, lu, pivots, (double *)b + column * n);
}
