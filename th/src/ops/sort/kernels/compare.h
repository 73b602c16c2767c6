/* The comparisons behind searches, membership tests and runs. `size` is that of a key. */
#pragma once

#include "ops/sort/kernels/keys.h"

/* A step of many binary searches: a position moves on by `distance` if its probe is below its key,
 * or with `right` equal to it. */
TH_KERNEL(void, th_advance_searches, long size, int64_t *positions, const void *probes,
          const void *keys, long count, long distance, bool right);

/* Whether each key is among a few others. It overwrites the keys, up to a multiple of
 * TH_MATCH_GROUP. */
enum { TH_MATCH_GROUP = 32 };
TH_KERNEL(void, th_match_keys, long size, uint8_t *found, void *keys, long count,
          const void *others, long other_count);

/* Sets a bit for each element of `a` that is not equal to that of `b`, and counts them. The rest of
 * the last word is 0. */
TH_KERNEL(long, th_mark_differences, th_dtype dtype, uint64_t *marks, const char *a, const char *b,
          long count);
