// What the pointwise formulas mean on a GPU. ops/pointwise/kernels has the CPU's definitions.
#pragma once

#include "elements.cuh"

using int64_t = long;
using uint64_t = unsigned long;

#define WRAP(x) ((Wrapping<T>)(x))
#define REAL(name) name
#define STEPS(...) [&] { __VA_ARGS__; }()
#define YIELD return
#undef INFINITY
#define INFINITY __uint_as_float(0x7F800000)
#undef NAN
#define NAN __uint_as_float(0x7FC00000)
#undef M_PI
#define M_PI 3.141592653589793
#undef M_LOG2E
#define M_LOG2E 1.4426950408889634

// The CPU's polynomials exist to vectorise, which CUDA's own functions need not.
#define th_acos acos
#define th_acosh acosh
#define th_asin asin
#define th_asinh asinh
#define th_atan atan
#define th_atan2 atan2
#define th_atanh atanh
#define th_cosh cosh
#define th_erf erf
#define th_erfc erfc
#define th_erfcx erfcx
#define th_erfinv erfinv
#define th_exp exp
#define th_exp2 exp2
#define th_expm1 expm1
#define th_hypot hypot
#define th_log log
#define th_log10 log10
#define th_log1p log1p
#define th_log2 log2
#define th_ndtr normcdf
#define th_nextafter nextafter
#define th_sinh sinh
#define th_tanh tanh
#define far_ndtri normcdfinv
#define safe_lgamma lgamma

template <class T> __forceinline__ T th_times_sign(T x, T sign)
{
    return x * copysign((T)1, sign);
}

template <class T> __forceinline__ T th_sigmoid(T x)
{
    T small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

template <class T> __forceinline__ T th_decay(T x)
{
    return exp(-fabs(x));
}

template <class T> __forceinline__ T th_softplus_excess(T x)
{
    return log1p(th_decay(x));
}

template <class T> __forceinline__ T th_gelu(T x)
{
    return x < -40 ? (T)0 : x * normcdf(x);
}

template <class T> __forceinline__ T th_gelu_slope(T x)
{
    return normcdf(x) + (fabs(x) > 40 ? (T)0 : x * exp(x * x / -2) * (T)0.3989422804014327);
}

template <class T> __forceinline__ T th_logit(T p)
{
    return p < (T)0.25 ? log(p / (1 - p)) : log1p((2 * p - 1) / (1 - p));
}

// These two reflect to x > 0, take ten steps of the recurrence, and end with the asymptotic series.
__forceinline__ double th_digamma(double x)
{
    const double terms[] = {1. / 12,  -691. / 32760, 1. / 132, -1. / 240,
                            1. / 252, -1. / 120,     1. / 12};
    double y = x < 0 ? 1 - x : x, z = y + 10, series = 0;
    for (double term : terms)
        series = (series + term) / (z * z);
    double total = log(z) - 0.5 / z - series - 1 / y;
    for (int step = 1; step < 10; step++)
        total -= 1 / (y + step);
    return x >= 0 ? total : x == rint(x) ? NAN : total - M_PI * cospi(x) / sinpi(x);
}

__forceinline__ double th_trigamma(double x)
{
    const double terms[] = {7. / 6, -691. / 2730, 5. / 66, -1. / 30, 1. / 42, -1. / 30, 1. / 6};
    double y = x < 0 ? 1 - x : x, z = y + 10, series = 0;
    for (double term : terms)
        series = (series + term) / (z * z);
    double total = (1 + 0.5 / z + series) / z, pole = M_PI / sinpi(x);
    for (int step = 0; step < 10; step++)
        total += 1 / ((y + step) * (y + step));
    return x < 0 ? pole * pole - total : total;
}

// The formulas that compare within a tolerance read their parameters through `block`.
#define FORMULA(Name, Type, ...)                                                                   \
    struct Name {                                                                                  \
        using T = Type;                                                                            \
        static __forceinline__ T apply(T a, T b, T c, const th_cuda_map_job *block)                \
        {                                                                                          \
            [[maybe_unused]] const T p = unpack<T>(block->parameters[0]),                          \
                                     q = unpack<T>(block->parameters[1]);                          \
            return (T)(__VA_ARGS__);                                                               \
        }                                                                                          \
    }
