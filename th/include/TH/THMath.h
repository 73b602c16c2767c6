/* Small functions that <math.h> lacks. TH.h does not include this header. */
#ifndef TH_MATH_H
#define TH_MATH_H

#include <math.h>

#define TH_DEFINE_MATH_(type, f)                                                                   \
    static inline type TH_sigmoid##f(type x)                                                       \
    {                                                                                              \
        return 1 / (1 + exp##f(-x));                                                               \
    }                                                                                              \
    static inline type TH_frac##f(type x)                                                          \
    {                                                                                              \
        return x - trunc##f(x);                                                                    \
    }                                                                                              \
    static inline type TH_rsqrt##f(type x)                                                         \
    {                                                                                              \
        return 1 / sqrt##f(x);                                                                     \
    }                                                                                              \
    static inline type TH_lerp##f(type a, type b, type weight)                                     \
    {                                                                                              \
        return a + weight * (b - a);                                                               \
    }

/* TH_sigmoid for doubles, TH_sigmoidf for floats, and so on. */
TH_DEFINE_MATH_(double, )
TH_DEFINE_MATH_(float, f)

#undef TH_DEFINE_MATH_

#endif
