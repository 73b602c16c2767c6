// What NVRTC gives every kernel, for the host's compiler.
#include "grid.h"

static Place stand_in_place;
#define threadIdx stand_in_place.thread
#define blockIdx stand_in_place.block
#define gridDim stand_in_place.grid
#define __syncthreads stand_in_place.barrier
#define __global__
#define __launch_bounds__(threads)
#define __forceinline__ inline
#define __shared__ static
#define memcpy __builtin_memcpy
#define __uint_as_float(bits) __builtin_bit_cast(float, (unsigned)(bits))
#define __float_as_uint(value) __builtin_bit_cast(unsigned, (float)(value))
#define __umulhi(a, b) (unsigned)((unsigned long)(a) * (b) >> 32)
#define __umul64hi(a, b) (unsigned long)((unsigned __int128)(a) * (b) >> 64)
#define PTX_TO_FLOAT(out, in) out = __builtin_bit_cast(_Float16, in)
#define PTX_TO_HALF(out, in) out = __builtin_bit_cast(unsigned short, (_Float16)in)

// clang-format off
#define REAL_FUNCTION(name, parameters, arguments)                                                 \
    namespace narrow { using T = float; inline T name parameters { return __builtin_##name##f arguments; } } \
    namespace wide { using T = double; inline T name parameters { return __builtin_##name arguments; } } \
    using narrow::name, wide::name;
#define OF_ONE(name) REAL_FUNCTION(name, (T a), (a))
#define OF_TWO(name) REAL_FUNCTION(name, (T a, T b), (a, b))

OF_ONE(fabs) OF_ONE(sqrt) OF_ONE(floor) OF_ONE(ceil) OF_ONE(trunc) OF_ONE(rint) OF_ONE(erf)
OF_ONE(exp) OF_ONE(expm1) OF_ONE(log) OF_ONE(log2) OF_ONE(log10) OF_ONE(log1p) OF_ONE(lgamma)
OF_ONE(sin) OF_ONE(cos) OF_ONE(tan) OF_ONE(asin) OF_ONE(acos) OF_ONE(atan)
OF_ONE(sinh) OF_ONE(cosh) OF_ONE(tanh) OF_ONE(asinh) OF_ONE(acosh) OF_ONE(atanh)
OF_TWO(pow) OF_TWO(fmod) OF_TWO(atan2) OF_TWO(copysign)
OF_ONE(exp2) OF_ONE(erfc) OF_TWO(hypot) OF_TWO(nextafter)
REAL_FUNCTION(fma, (T a, T b, T c), (a, b, c))
template <class T> T sinpi(T x) { return sin(x * 3.14159265358979323846); }
template <class T> T cospi(T x) { return cos(x * 3.14159265358979323846); }
// clang-format on

// The C library lacks these, so they are computed slowly, in long double.
inline long double normal_cdf(long double x) { return __builtin_erfcl(-x / __builtin_sqrtl(2)) / 2; }

// By bisection, of an increasing function whose limits are `least` and 1.
template <class T, class Function> T inverse(Function function, T y, T least)
{
    if (!(y > least && y < 1))
        return y == 1 ? __builtin_inf() : y == least ? -__builtin_inf() : __builtin_nan("");
    if (function(0) == y)
        return least < 0 ? y : 0;
    long double low = -40, high = 40, middle;
    while (middle = (low + high) / 2, (T)low != (T)high && low < middle && middle < high)
        (function(middle) < y ? low : high) = middle;
    return middle;
}

template <class T> T normcdf(T x) { return normal_cdf(x); }
template <class T> T normcdfinv(T p) { return inverse(normal_cdf, p, (T)0); }
template <class T> T erfinv(T y)
{
    return inverse([](long double x) { return __builtin_erfl(x); }, y, (T)-1);
}
template <class T> T erfcx(T x)
{
    long double square = (long double)x * x, t = 0.5 / square;
    if (x > 100)
        return (1 - t * (1 - 3 * t * (1 - 5 * t))) / (x * __builtin_sqrtl(3.14159265358979323846L));
    return __builtin_expl(square) * __builtin_erfcl(x);
}

template <auto function> struct Launcher;
template <class... Parameters, void (*function)(Parameters...)> struct Launcher<function> {
    template <int... places> static void call(const void *const *arguments)
    {
        function(*(const Parameters *)arguments[places]...);
    }

    static constexpr Kernel described = {call<__integer_pack((int)sizeof...(Parameters))...>,
                                         &stand_in_place,
                                         {sizeof(Parameters)...},
                                         0};
};
