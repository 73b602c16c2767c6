/* CPU dispatch, and hints for the memory system. A *.isa.c file is compiled once per instruction
 * set, with TH_ISA naming it. Only those named *.wide.isa.c are built for AVX-512 too. Every build
 * of a kernel must give the same bits. */
#pragma once

#include "base/cpu.h"
#include "core/dtype.h"

/* Declares every build of a kernel. */
#define TH_KERNEL(result, name, ...)                                                               \
    result name##_baseline(__VA_ARGS__);                                                           \
    result name##_avx2(__VA_ARGS__);                                                               \
    result name##_avx512(__VA_ARGS__)

/* The build that this compilation defines. */
#define TH_OWN(name) TH_JOIN_ISA_(name, TH_ISA)
#define TH_JOIN_ISA_(name, isa) TH_PASTE_ISA_(name, isa)
#define TH_PASTE_ISA_(name, isa) name##_##isa

/* The build to call on this machine: TH_WIDEST for a *.wide.isa.c file, and otherwise TH_BEST. */
#ifdef TH_HAS_AVX_KERNELS
#define TH_BEST(name) (th_cpu.isa >= TH_ISA_AVX2 ? name##_avx2 : name##_baseline)
#define TH_WIDEST(name) (th_cpu.isa == TH_ISA_AVX512 ? name##_avx512 : TH_BEST(name))
#else
#define TH_BEST(name) name##_baseline
#define TH_WIDEST(name) name##_baseline
#endif

/* Runs `statement` with the constant SIZE equal to `size`, which is an element size. */
#define TH_WITH_SIZE(size, statement)                                                              \
    switch (size) {                                                                                \
        TH_SIZE_CASE_(1, statement)                                                                \
        TH_SIZE_CASE_(2, statement)                                                                \
        TH_SIZE_CASE_(4, statement)                                                                \
        TH_SIZE_CASE_(8, statement)                                                                \
        TH_SIZE_CASE_(16, statement)                                                               \
    }
_Static_assert(TH_MAX_ITEM_SIZE <= 16, "TH_WITH_SIZE and its users need a case for the new size");
#define TH_SIZE_CASE_(size, statement)                                                             \
    case size: {                                                                                   \
        enum { SIZE = size };                                                                      \
        statement;                                                                                 \
        break;                                                                                     \
    }

/* A switch on `dtype`, in which `CASE(Name, ...)` gives the case for each row of the table. */
#define TH_SWITCH_DTYPE(dtype, CASE)                                                               \
    switch (dtype) {                                                                               \
        TH_FOR_EACH_DTYPE(CASE)                                                                    \
    case TH_DTYPE_COUNT:                                                                           \
    default: __builtin_unreachable();                                                              \
    }

/* For code whose vectors need a lane type or a width that simd/vector.h does not have. */
#define TH_UNALIGNED_VECTOR(type, bytes)                                                           \
    type __attribute__((vector_size(bytes), aligned(1), may_alias))

/* Before a loop: no iteration reads what an earlier one wrote. */
#ifdef __clang__
#define TH_IVDEP _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed" /* a loop may still stay scalar */
#else
#define TH_IVDEP _Pragma("GCC ivdep")
#endif

/* How a kernel should access memory that is not in the cache. NULL stands for all zeros. */
typedef struct {
    bool stream;    /* write with non-temporal stores; only if th_cpu.can_stream */
    long dst_ahead; /* unless 0, prefetch this many bytes past each cache line written */
    long src_ahead; /* and likewise each line read */
} th_cache_hints;

/* Non-temporal stores bypass the cache. They are weakly ordered, so a task that used them ends with
 * this. */
static inline void th_stream_fence(void)
{
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}

/* The address may lie outside any object: a prefetch never faults. These must be inlined, since GCC
 * drops a call to a function that only prefetches. */
TH_INLINE void th_prefetch(const char *base, long offset)
{
    __builtin_prefetch((const void *)((uintptr_t)base + offset), 0, 3);
}

/* Compilers reorder the loads of an unrolled loop, which hides the stream from the processor. */
TH_INLINE void th_keep_loads_in_order(void)
{
    __asm__ volatile("" ::: "memory");
}

TH_INLINE void th_prefetch_span(const char *base, long bytes, long offset)
{
#pragma GCC unroll 8
    for (long at = 0; at < bytes; at += TH_CACHE_LINE)
        th_prefetch(base + at, offset);
}

/* Stores wait for each cache line to arrive from L2, unless it is prefetched. */
TH_INLINE void th_prefetch_for_store(const char *dst)
{
    __builtin_prefetch((const void *)((uintptr_t)dst + 8 * TH_CACHE_LINE), 1, 3);
}
