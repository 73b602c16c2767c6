/* Sorting and selecting keys: signed integers of `size` bytes, which is 4 or 8. All of it works in
 * place, and stays inside the array even if another thread writes there meanwhile. */
#pragma once

#include "simd/dispatch.h"

/* Both ends are included. */
typedef struct {
    int64_t low, high;
} th_key_range;

/* Evaluates to `function(size, ...)` with a constant size. */
#define TH_BY_KEY_SIZE(function, size, ...)                                                        \
    ((size) == 4 ? function(4, __VA_ARGS__) : function(8, __VA_ARGS__))

TH_INLINE int64_t th_key_at(long size, const void *keys, long i)
{
    return size == 4 ? ((const int32_t *)keys)[i] : ((const int64_t *)keys)[i];
}

TH_INLINE void th_set_key(long size, void *keys, long i, int64_t key)
{
    if (size == 4)
        ((int32_t *)keys)[i] = (int32_t)key;
    else
        ((int64_t *)keys)[i] = key;
}

TH_INLINE int64_t th_max_key(long size)
{
    return size == 4 ? INT32_MAX : INT64_MAX;
}

/* A pseudo-random index for sample `i`, within its own interval of `spacing`. Even steps would be
 * biased by periodic data. */
static inline long th_sample_index(long i, long spacing)
{
    return i * spacing + (long)((unsigned __int128)spacing * (i * 0x9E3779B97F4A7C15UL) >> 64);
}

TH_KERNEL(void, th_quicksort, long size, char *keys, long count);

/* Returns the key that sorting would put at `rank`, and puts it there. None before it is larger,
 * and none after it is smaller. */
TH_KERNEL(int64_t, th_quickselect, long size, char *keys, long count, long rank);

/* Moves the keys up to `bound` to the front, and counts them. */
TH_KERNEL(long, th_partition_keys, long size, char *keys, long count, int64_t bound);

/* Partitions one or more keys near their median, and returns the partition point. Keys that differ
 * only in the low bits of `tie_mask` stay on one side. */
TH_KERNEL(long, th_partition_at_median, long size, char *keys, long count, int64_t tie_mask);

/* Lists `first` plus the index of each key within `wanted`, and counts them. */
TH_KERNEL(long, th_find_in_range, long size, int64_t *indices, const char *keys, long count,
          th_key_range wanted, long first);

/* Copies the keys within `wanted` to `dst`, which can hold them all or is `keys`, and counts them.
 * `below` gets the number of smaller ones. */
TH_KERNEL(long, th_filter_keys, long size, char *dst, const char *keys, long count,
          th_key_range wanted, long *below);

/* Keeps one of each run of equal sorted keys, and counts them. */
TH_KERNEL(long, th_deduplicate_keys, long size, char *keys, long count);

TH_KERNEL(long, th_count_key, long size, const char *keys, long count, int64_t key);
