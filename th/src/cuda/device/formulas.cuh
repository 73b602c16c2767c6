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
#define th_exp exp
#define th_expm1 expm1
#define th_log log
#define th_log10 log10
#define th_log1p log1p
#define th_log2 log2
#define th_sinh sinh
#define th_tanh tanh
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
