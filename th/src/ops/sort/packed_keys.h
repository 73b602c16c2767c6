/* A line is sorted by sorting its tags, which lie where the indices will. Someone else may write to
 * any operand meanwhile, so no position is trusted. */
#pragma once

#include "ops/sort/slices.h"

typedef struct {
    const th_order_line *line;
    th_tagging tagging;
} th_tag_job;

static inline int th_bit_length(uint64_t number)
{
    return number ? 64 - __builtin_clzl(number) : 0;
}

th_tagging th_tagging_for(th_span keys, long length);

/* Makes tags anew from the positions in them. */
void th_retag(const th_elements *src, int64_t *tags, long count, const th_tagging *tagging);

/* Turns a range of sorted tags into values and indices. The range must not part tied tags. */
void th_finish_tags(th_tag_job *job, long begin, long end);
/* The same for any range, if the keys fitted whole. It is a task for the thread pool. */
void th_write_results(void *job, long begin, long end);

/* Sorts a long line by counting if it has few distinct keys, and says whether it did. */
bool th_sort_by_counting(th_tag_job *job, th_span keys);
