/* A slice is sorted by sorting its packed keys, in the memory of the output indices. Another thread
 * may write to any operand meanwhile, so every index is clamped before use. */
#pragma once

#include "ops/sort/slices.h"

typedef struct {
    const th_sort_slice *slice;
    th_key_packing packing;
} th_packed_sort;

static inline int th_bit_length(uint64_t number)
{
    return number ? 64 - __builtin_clzl(number) : 0;
}

th_key_packing th_packing_for(th_key_range keys, long length);

/* Packs the keys again, reading the elements at the indices that they hold. */
void th_repack_keys(const th_elements *src, int64_t *packed, long count,
                    const th_key_packing *packing);

/* Turns a range of sorted packed keys into values and indices. The range must not split a tie. */
void th_finish_packed_sort(th_packed_sort *job, long begin, long end);
/* The same for any range, if no bits were dropped. It is a task for the thread pool. */
void th_write_results(void *job, long begin, long end);

/* Sorts keys in place, with many threads. If they are the packed keys of `job`, it finishes that.
 */
void th_parallel_sort(long size, char *keys, long count, th_packed_sort *job);

/* Sorts a long slice if it has few distinct keys, and returns whether it did. */
bool th_counting_sort(th_packed_sort *job, th_key_range keys);
