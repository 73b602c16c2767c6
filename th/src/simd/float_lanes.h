/* Arithmetic on vectors of floats or doubles, for matrix products. Each `size` is a constant: the
 * bytes in a lane. */
#pragma once

#include "simd/vector.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#define FLOATWISE(size, a, operator, b)                                                            \
    (size == 4 ? (vector)((floats)(a) operator(floats)(b))                                         \
               : (vector)((doubles)(a) operator(doubles)(b)))

TH_INLINE vector add_floats(long size, vector a, vector b)
{
    return FLOATWISE(size, a, +, b);
}

/* a * b + c, fused where the processor can. */
TH_INLINE vector multiply_add_floats(long size, vector a, vector b, vector c)
{
#if defined(__AVX512F__)
    return size == 4 ? (vector)_mm512_fmadd_ps((__m512)a, (__m512)b, (__m512)c)
                     : (vector)_mm512_fmadd_pd((__m512d)a, (__m512d)b, (__m512d)c);
#elif defined(__AVX2__)
    return size == 4 ? (vector)_mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)c)
                     : (vector)_mm256_fmadd_pd((__m256d)a, (__m256d)b, (__m256d)c);
#elif defined(__aarch64__)
    return size == 4 ? (vector)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b)
                     : (vector)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
#else
    return add_floats(size, FLOATWISE(size, a, *, b), c);
#endif
}

/* Or the compiler loads a vector again for each instruction that uses it. */
#ifdef __AVX2__
#define KEEP_IN_REGISTER(lanes) __asm__("" : "+v"(lanes))
#else
#define KEEP_IN_REGISTER(lanes) (void)(lanes)
#endif
