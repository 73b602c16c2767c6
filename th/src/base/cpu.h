/* CPU features, detected once as the library loads. */
#pragma once

#include "base/compiler.h"

#if defined(__x86_64__) && !defined(TH_BASELINE_ONLY)
#define TH_HAS_AVX_KERNELS
#endif

typedef enum { TH_ISA_BASELINE, TH_ISA_AVX2, TH_ISA_AVX512 } th_isa;

typedef struct {
    th_isa isa;
    long cache_bytes;         /* of the last-level cache */
    bool can_stream;          /* the kernels have streaming (non-temporal) stores */
    bool prefers_streaming;   /* they beat prefetching for long spans */
    bool has_fast_prefetcher; /* software prefetches only slow the hardware's own */
} th_cpu_traits;

extern th_cpu_traits th_cpu;

/* Whether this much traffic is too much for a core's own cache, and so worth prefetching. */
static inline bool th_exceeds_core_cache(long bytes)
{
    return bytes > 2 << 20;
}

/* And whether it is too much for the shared cache too. */
static inline bool th_exceeds_shared_cache(long bytes)
{
    return th_exceeds_core_cache(bytes) && bytes > th_cpu.cache_bytes * 3 / 4;
}

/* Whether to write long spans with streaming stores. Threads share their bandwidth, so with
 * several it pays to stay in a cache that holds only part of the work. */
static inline bool th_should_stream(long bytes, int threads)
{
    return th_cpu.prefers_streaming && th_exceeds_shared_cache(threads > 1 ? bytes / 2 : bytes);
}

TH_ENGINE const char *th_isa_name(void);

/* The cores that this process may run on. */
int th_core_count(void);
