/* Arithmetic for kernels that may use fused multiply-adds. `size` is a constant, 4 or 8. Doubles
 * travel as `floats` too: GCC copies the accumulators of a loop whose type is not its lanes'. */
#pragma once

#include "simd/vector.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
enum { VECTOR_REGISTERS = 32 };
#else
enum { VECTOR_REGISTERS = 16 };
#endif

/* Before a loop with a small constant count, whose arrays should live in registers. */
#define TH_UNROLLED _Pragma("GCC unroll 16")
#define TH_REPEAT(index, count) TH_UNROLLED for (int index = 0; index < (count); index++)

/* a * b + c */
TH_INLINE floats multiply_add(long size, floats a, floats b, floats c)
{
#ifdef __AVX2__
    if (size == 8) { /* with casts around an intrinsic, GCC keeps each accumulator in both types */
        __asm__("vfmadd231pd %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
        return c;
    }
#else
    doubles x = (doubles)a, y = (doubles)b, z = (doubles)c;
#endif
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return size == 4 ? (floats)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b)
                     : (floats)vfmaq_f64((float64x2_t)z, (float64x2_t)x, (float64x2_t)y);
#else
    return size == 4 ? a * b + c : (floats)(x * y + z);
#endif
}

TH_INLINE floats add_reals(long size, floats a, floats b)
{
    return size == 4 ? a + b : (floats)((doubles)a + (doubles)b);
}

/* One element in every lane. Subtracting 0 keeps the sign of a zero, and compiles to nothing. */
TH_INLINE floats broadcast_real(long size, const char *src)
{
    typedef float TH_UNALIGNED any_float;
    typedef double TH_UNALIGNED any_double;
    return size == 4 ? *(const any_float *)src - (floats){0}
                     : (floats)(*(const any_double *)src - (doubles){0});
}

/* These touch only the first `count` lanes, from 0 to all. The others load as 0. */
TH_INLINE floats load_reals(long size, const char *src, long count)
{
#ifdef __AVX512F__
    return _mm512_maskz_loadu_ps((1u << count * (size / 4)) - 1, src);
#else
    return (floats)load_partial(size, src, count * size);
#endif
}

TH_INLINE void store_reals(long size, char *dst, floats lanes, long count)
{
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(dst, (1u << count * (size / 4)) - 1, lanes);
#elif defined(__AVX2__)
    store_masked(size, dst, (vector)lanes, count);
#else
    store_partial(dst, (vector)lanes, count * size);
#endif
}
