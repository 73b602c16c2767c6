/* What the library asks of the compiler beyond C11. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Exported for pyth's own extension modules. Not a stable interface. */
#define TH_ENGINE __attribute__((visibility("default")))

/* For generic code that must specialise on its constant arguments. */
#define TH_INLINE static inline __attribute__((always_inline))
#define TH_NOINLINE __attribute__((noinline))

#define TH_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define TH_CACHE_LINE 64

static inline long th_min(long a, long b)
{
    return a < b ? a : b;
}

static inline long th_max(long a, long b)
{
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
static inline long th_ceil_div(long a, long b)
{
    return a <= b ? a > 0 : (a - 1) / b + 1;
}
