#include "base/cpu.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

th_cpu_traits th_cpu = {.isa = TH_ISA_BASELINE, .cache_bytes = 16 << 20};

static const char *const isa_names[] = {
    [TH_ISA_BASELINE] = "baseline", [TH_ISA_AVX2] = "avx2", [TH_ISA_AVX512] = "avx512"};

const char *th_isa_name(void)
{
    return isa_names[th_cpu.isa];
}

static th_isa best_isa(void)
{
#ifdef TH_HAS_AVX_KERNELS
    unsigned eax, ebx, ecx, edx;
    __builtin_cpu_init();
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C))
        return has_avx512 ? TH_ISA_AVX512 : TH_ISA_AVX2;
#endif
    return TH_ISA_BASELINE;
}

static th_isa chosen_isa(void)
{
    th_isa best = best_isa();
    const char *wanted = getenv("PYTH_ISA");
    if (!wanted || !*wanted)
        return best;
    for (th_isa isa = TH_ISA_BASELINE; isa <= best; isa++)
        if (strcmp(wanted, isa_names[isa]) == 0)
            return isa;
    fprintf(stderr, "pyth: PYTH_ISA=%s is not an instruction set of this machine; using %s\n",
            wanted, isa_names[best]);
    return best;
}

/* One core of a Skylake server (model 85, with Cascade and Cooper Lake) streams at two thirds of
 * the speed of ordinary stores to prefetched lines. */
static bool streams_slowly(void)
{
#ifdef __x86_64__
    const unsigned family_and_model = 0x0FFF0FF0, skylake_server = 0x00050650;
    unsigned signature, ebx, ecx, edx;
    return __builtin_cpu_is("intel") && __get_cpuid(1, &signature, &ebx, &ecx, &edx) &&
           (signature & family_and_model) == skylake_server;
#else
    return true;
#endif
}

static bool chosen_streaming(void)
{
    const char *wanted = getenv("PYTH_STREAMING");
    return wanted && *wanted ? strcmp(wanted, "0") != 0 : !streams_slowly();
}

__attribute__((constructor)) static void detect_cpu(void)
{
    th_cpu.isa = chosen_isa();
    th_cpu.can_stream = th_cpu.isa >= TH_ISA_AVX2;
    th_cpu.prefers_streaming = th_cpu.can_stream && chosen_streaming();
#ifdef __x86_64__
    th_cpu.has_fast_prefetcher = __builtin_cpu_is("amd");
#endif
#ifdef _SC_LEVEL3_CACHE_SIZE
    /* Virtual machines report a whole socket's cache, of which one process sees a part. */
    long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (bytes > 0)
        th_cpu.cache_bytes = th_min(bytes, 32 << 20);
#endif
}

int th_core_count(void)
{
    cpu_set_t allowed[8]; /* room for the 8,192 cores that Linux supports */
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return 1;
    return CPU_COUNT_S(sizeof allowed, allowed);
}
