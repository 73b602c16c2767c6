/* Kernels for spans so short that setting up any other would take longer than the work. They take
 * their arguments in registers, and give the same bits as the other kernels. Nothing needs
 * alignment. Steps are in elements, and may be negative. */
#pragma once

#include "core/element.h"
#include "simd/dispatch.h"

/* Up to this many floats, the engine too adds a dot product's terms in order. */
enum { TH_MAX_SMALL_SPAN = 256 };

/* `p` is a scalar. */
typedef enum {
    TH_SMALL_FILL,       /* p */
    TH_SMALL_COPY,       /* a */
    TH_SMALL_ADD_SCALAR, /* a + p */
    TH_SMALL_SUB_SCALAR, /* a - p */
    TH_SMALL_MUL_SCALAR, /* a * p */
    TH_SMALL_DIV_SCALAR, /* a / p */
    TH_SMALL_ADD_SCALED, /* a + p * b */
    TH_SMALL_MUL,        /* a * b */
    TH_SMALL_DIV,        /* a / b */
    TH_SMALL_OPS,
} th_small_op;

/* An input is `out` itself, or does not overlap it. A scalar is passed as its bits. */
typedef struct {
    void (*dense[TH_SMALL_OPS])(void *out, const void *a, const void *b, long count, int64_t p);
    void (*strided[TH_SMALL_OPS])(void *out, const void *a, const void *b, long count, int64_t p,
                                  const long *steps);
    void (*swap)(void *a, long a_step, void *b, long b_step, long count);
    bool (*has_zero)(const void *a, long step, long count);
    /* These return a Long for integers. Only those have a sum. */
    int64_t (*dot)(const void *a, long a_step, const void *b, long b_step, long count);
    int64_t (*sum)(const void *a, long step, long count);
} th_small_kernels;

/* For the types that Torch7 computes in. */
extern __attribute__((visibility("hidden"))) const th_small_kernels th_small_baseline[],
    th_small_avx2[], th_small_avx512[];

/* TH_SMALL_ADD_SCALED for one float or double, without even a call. Returns false if the processor
 * has no instruction for that. */
TH_INLINE bool th_add_scaled_once(th_dtype dtype, void *out, const void *a, const void *b,
                                  const void *p)
{
#if defined(TH_HAS_AVX_KERNELS)
/* Volatile, or the compiler could run it ahead of the check. */
#define FUSE_(suffix, sum, x, y)                                                                   \
    __asm__ volatile("vfmadd231" suffix " %2, %1, %0" : "+x"(sum) : "x"(x), "xm"(y))
    if (TH_UNLIKELY(th_cpu.isa < TH_ISA_AVX2))
        return false;
#else
#define FUSE_(suffix, sum, x, y) sum = _Generic(sum, float: fmaf, double: fma)(x, y, sum)
#endif
#define ONCE_(T, suffix)                                                                           \
    typedef T TH_UNALIGNED unaligned;                                                              \
    T sum = *(const unaligned *)a;                                                                 \
    FUSE_(suffix, sum, *(const T *)p, *(const unaligned *)b);                                      \
    *(unaligned *)out = sum
    if (dtype == TH_Float) {
        ONCE_(float, "ss");
    } else if (dtype == TH_Double) {
        ONCE_(double, "sd");
    }
    return th_is_floating(dtype);
}
