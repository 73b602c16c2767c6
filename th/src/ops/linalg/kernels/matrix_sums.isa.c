#include "ops/linalg/kernels/matrix_sums.h"

#include <math.h>

enum { LANES = 8 };

#define DEFINE_SUMS(T)                                                                             \
    static double norm_##T(long n, long parts, const T *a, double scale)                           \
    {                                                                                              \
        double largest = 0;                                                                        \
        for (long length = n * parts; n > 0; n--, a += length) {                                   \
            double sums[LANES] = {0}, sum = 0;                                                     \
            long j = 0;                                                                            \
            for (; j + LANES <= length; j += LANES)                                                \
                for (int lane = 0; lane < LANES; lane++)                                           \
                    sums[lane] += fabs(a[j + lane]) * scale;                                       \
            for (int lane = 0; lane < LANES && j > 0; lane++)                                      \
                sum += sums[lane];                                                                 \
            for (; j < length; j++)                                                                \
                sum += fabs(a[j]) * scale;                                                         \
            largest = sum > largest || isnan(sum) ? sum : largest;                                 \
        }                                                                                          \
        return largest;                                                                            \
    }                                                                                              \
                                                                                                   \
    static void scale_##T(long n, long parts, T *a, T factor)                                      \
    {                                                                                              \
        for (long i = 0; i < n * n * parts; i++)                                                   \
            a[i] *= factor;                                                                        \
    }                                                                                              \
                                                                                                   \
    static void sum_##T(long n, long parts, T *restrict sum, char *const *matrices,                \
                        const double *weights, int count)                                          \
    {                                                                                              \
        const T *a = (T *)matrices[0], *b = (T *)matrices[1], *c = (T *)matrices[2],               \
                *d = (T *)matrices[count - 1];                                                     \
        T u = weights[1], v = weights[2], w = weights[3], x = count > 3 ? weights[4] : 0;          \
        for (long i = 0; i < n * n * parts; i++)                                                   \
            sum[i] = x * d[i] + w * c[i] + v * b[i] + u * a[i];                                    \
        for (long i = 0; i < n; i++)                                                               \
            sum[i * (n + 1) * parts] += (T)weights[0];                                             \
    }                                                                                              \
                                                                                                   \
    TH_INLINE void cross_terms_##T(long n, long parts, T *restrict sum, const T *a,                \
                                   const int *diagonal)                                            \
    {                                                                                              \
        for (long i = 0; i < n; i++, sum += n * parts, a += n * parts)                             \
            for (long j = 0; j < n; j++)                                                           \
                for (long part = 0; part < parts; part++)                                          \
                    sum[j * parts + part] = (diagonal[i] + diagonal[j]) * a[j * parts + part];     \
    }

DEFINE_SUMS(float)
DEFINE_SUMS(double)

#define FOR_TYPE(routine, ...)                                                                     \
    (th_to_real(dtype) == TH_Float ? routine##_float(n, 1 + th_is_complex(dtype), __VA_ARGS__)     \
                                   : routine##_double(n, 1 + th_is_complex(dtype), __VA_ARGS__))

double TH_OWN(th_matrix_norm)(th_dtype dtype, long n, const void *a, double scale)
{
    return FOR_TYPE(norm, a, scale);
}

void TH_OWN(th_scale_matrix)(th_dtype dtype, long n, void *a, double factor)
{
    FOR_TYPE(scale, a, factor);
}

void TH_OWN(th_sum_matrices)(th_dtype dtype, long n, void *sum, char *const *matrices,
                             const double *weights, int count)
{
    FOR_TYPE(sum, sum, matrices, weights, count);
}

void TH_OWN(th_cross_terms)(th_dtype dtype, long n, void *sum, const void *a, const int *diagonal)
{
    /* In each branch the number of parts is a constant. */
    if (th_is_complex(dtype))
        FOR_TYPE(cross_terms, sum, a, diagonal);
    else
        FOR_TYPE(cross_terms, sum, a, diagonal);
}
