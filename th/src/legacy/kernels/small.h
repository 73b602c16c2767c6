/* Loops for runs so short that setting up any other kernel would take longer than the work. They
 * take their arguments in registers, and give the same bits as the other kernels. Nothing needs
 * alignment. Steps are in elements, and may be negative. */
#pragma once

#include "core/element.h"
#include "simd/dispatch.h"

/* Up to this many floats, the engine too adds a dot product's terms in order. */
enum { TH_LONGEST_SHORT_RUN = 256 };

/* `p` is a number. */
typedef enum {
    TH_SHORT_FILL,       /* p */
    TH_SHORT_COPY,       /* a */
    TH_SHORT_ADD_NUMBER, /* a + p */
    TH_SHORT_SUB_NUMBER, /* a - p */
    TH_SHORT_MUL_NUMBER, /* a * p */
    TH_SHORT_DIV_NUMBER, /* a / p */
    TH_SHORT_ADD_SCALED, /* a + p * b */
    TH_SHORT_MUL,        /* a * b */
    TH_SHORT_DIV,        /* a / b */
    TH_SHORT_OPS,
} th_short_op;

/* An input lies exactly on `out`, or apart from it. A number is passed as its bits. */
typedef struct {
    void (*dense[TH_SHORT_OPS])(void *out, const void *a, const void *b, long count, int64_t p);
    void (*strided[TH_SHORT_OPS])(void *out, const void *a, const void *b, long count, int64_t p,
                                  const long *steps);
    void (*swap)(void *a, long a_step, void *b, long b_step, long count);
    bool (*has_zero)(const void *a, long step, long count);
    /* These give a Long for integers. Only those have a sum. */
    int64_t (*dot)(const void *a, long a_step, const void *b, long b_step, long count);
    int64_t (*sum)(const void *a, long step, long count);
} th_short_kernels;

/* For the types that Torch7 computes in. */
extern __attribute__((visibility("hidden"))) const th_short_kernels th_short_baseline[],
    th_short_avx2[], th_short_avx512[];

/* TH_SHORT_ADD_SCALED for one float or double, without even a call. Gives false if the processor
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
    T sum = *(const th_##T##_cell *)a;                                                             \
    FUSE_(suffix, sum, *(const T *)p, *(const th_##T##_cell *)b);                                  \
    *(th_##T##_cell *)out = sum
    if (dtype == TH_Float) {
        ONCE_(float, "ss");
    } else if (dtype == TH_Double) {
        ONCE_(double, "sd");
    }
    return th_is_floating(dtype);
}
