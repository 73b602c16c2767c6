/* Sorting and selecting words: signed integers of `size` bytes, which is 4 or 8. All of it works in
 * place, and stays inside the array even if another thread writes there meanwhile. */
#pragma once

#include "simd/dispatch.h"

/* Both ends are included. */
typedef struct {
    int64_t low, high;
} th_span;

/* Evaluates to `function(size, ...)` with a constant size. */
#define TH_BY_WORD_SIZE(function, size, ...)                                                       \
    ((size) == 4 ? function(4, __VA_ARGS__) : function(8, __VA_ARGS__))

TH_INLINE int64_t th_word_at(long size, const void *words, long i)
{
    return size == 4 ? ((const int32_t *)words)[i] : ((const int64_t *)words)[i];
}

TH_INLINE void th_set_word(long size, void *words, long i, int64_t word)
{
    if (size == 4)
        ((int32_t *)words)[i] = (int32_t)word;
    else
        ((int64_t *)words)[i] = word;
}

TH_INLINE int64_t th_largest_word(long size)
{
    return size == 4 ? INT32_MAX : INT64_MAX;
}

/* Where to take sample `i`, within its own stretch of `spacing`. Even steps would let periodic data
 * hide. */
static inline long th_sample_place(long i, long spacing)
{
    return i * spacing + (long)((unsigned __int128)spacing * (i * 0x9E3779B97F4A7C15UL) >> 64);
}

TH_KERNEL(void, th_sort_words, long size, char *words, long count);

/* Gives the word that sorting would put at `rank`, and puts it there. None before it is larger, and
 * none after it is smaller. */
TH_KERNEL(int64_t, th_select_word, long size, char *words, long count, long rank);

/* Moves the words up to `bound` to the front, and counts them. */
TH_KERNEL(long, th_partition_words, long size, char *words, long count, int64_t bound);

/* Partitions at least one word near the middle, and gives the cut. Words that differ only in the
 * low bits of `together` stay on one side. */
TH_KERNEL(long, th_halve_words, long size, char *words, long count, int64_t together);

/* Lists `first` plus the place of each word within `wanted`, and counts them. */
TH_KERNEL(long, th_find_words, long size, int64_t *places, const char *words, long count,
          th_span wanted, long first);

/* Copies the words within `wanted` to `dst`, which has room for all or is `words`, and counts them.
 * `below` gets the number of smaller ones. */
TH_KERNEL(long, th_keep_words, long size, char *dst, const char *words, long count, th_span wanted,
          long *below);

/* Keeps one of each run in sorted words, and counts them. */
TH_KERNEL(long, th_drop_repeated_words, long size, char *words, long count);

TH_KERNEL(long, th_count_word, long size, const char *words, long count, int64_t word);
