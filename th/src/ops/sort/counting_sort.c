/* Deals tags into slots by their highest bits, keeping their order. Where a slot gets only one
 * distinct key, that sorts it. */
#include "base/threads.h"
#include "ops/sort/packed_keys.h"

enum {
    SLOT_BITS = 11,
    COUNTERS = 4096,   /* for all the shares together */
    FEWEST_SLOTS = 16, /* which keeps the shares' counters a cache line apart */
    ELEMENTS_PER_SLOT = 4,
    FEWEST_SAMPLED = 1 << 14,
    SAMPLES = 128,
    FEW_DISTINCT_SAMPLES = 40,
    WORK_PER_ELEMENT = 16,
};

typedef struct {
    th_tag_job *tags;
    long slots; /* a power of two */
    int shift;  /* from a tag to its slot */
    long shares;
    bool dealing; /* or still counting */
    _Alignas(TH_CACHE_LINE) long next[COUNTERS];
} deal_job;

static void visit_share(deal_job *job, long share)
{
    const th_elements *src = &job->tags->line->src;
    long each = th_ceil_div(src->count, job->shares), last = src->count - 1;
    long *next = job->next + share * job->slots, slot_mask = job->slots - 1;
    int64_t keys[TH_ORDER_BLOCK], tags[TH_ORDER_BLOCK], *dealt = job->tags->line->indices;
    int shift = job->shift;
    th_block_reader reader;
    th_span span;
    th_start_reading(&reader, src, th_min(share * each, src->count),
                     th_min((share + 1) * each, src->count));
    while (th_read_keys(&reader, keys, &span)) {
        long count = reader.count;
        TH_WIDEST(th_make_tags)
        (th_key_size(src->order.dtype), tags, keys, count, &job->tags->tagging, reader.first);
        if (job->dealing) {
#pragma GCC unroll 4
            for (long i = 0; i < count; i++) {
                int64_t tag = tags[i];
                dealt[th_min(next[tag >> shift & slot_mask]++, last)] = tag;
            }
        } else {
#pragma GCC unroll 4
            for (long i = 0; i < count; i++)
                next[tags[i] >> shift & slot_mask]++;
        }
    }
}

static void visit_shares(void *context, long begin, long end)
{
    for (; begin < end; begin++)
        visit_share(context, begin);
}

static void deal(deal_job *job, long work)
{
    memset(job->next, 0, job->shares * job->slots * sizeof *job->next);
    job->dealing = false;
    th_parallel_for(job->shares, work, visit_shares, job);
    for (long slot = 0, total = 0; slot < job->slots; slot++)
        for (long share = 0; share < job->shares; share++) {
            long *next = &job->next[share * job->slots + slot];
            total += *next;
            *next = total - *next;
        }
    job->dealing = true;
    th_parallel_for(job->shares, work, visit_shares, job);
}

static void finish_slots(void *context, long slot, long end_slot)
{
    const deal_job *job = context;
    const th_order_line *line = job->tags->line;
    const long *ends = job->next + (job->shares - 1) * job->slots;
    for (; slot < end_slot; slot++) {
        long begin = slot ? ends[slot - 1] : 0, end = th_min(ends[slot], line->src.count);
        if (begin >= end)
            continue;
        if (!TH_WIDEST(th_keys_ascend)(8, line->indices + begin, end - begin))
            TH_WIDEST(th_sort_words)(8, (char *)(line->indices + begin), end - begin);
        th_finish_tags(job->tags, begin, end);
    }
}

static bool seems_repetitive(const th_elements *src)
{
    int64_t keys[SAMPLES];
    if (src->count < FEWEST_SAMPLED)
        return false;
    th_sample_keys(keys, src, SAMPLES);
    return TH_WIDEST(th_count_key_changes)(th_key_size(src->order.dtype), keys, SAMPLES) <
           FEW_DISTINCT_SAMPLES;
}

bool th_sort_by_counting(th_tag_job *tags, th_span keys)
{
    const th_elements *src = &tags->line->src;
    int key_bits = th_bit_length((uint64_t)keys.high - keys.low) - tags->tagging.dropped_bits;
    int slot_bits = th_min(key_bits, SLOT_BITS);
    bool exact = slot_bits == key_bits && !tags->tagging.dropped_bits;
    if (src->count >> slot_bits < ELEMENTS_PER_SLOT || !(exact || seems_repetitive(src)))
        return false;

    long work = src->count * WORK_PER_ELEMENT;
    deal_job job;
    job.tags = tags;
    job.slots = th_max(1L << slot_bits, FEWEST_SLOTS);
    job.shift = tags->tagging.position_bits + key_bits - slot_bits;
    job.shares = th_min(th_min(th_thread_count(), COUNTERS / job.slots),
                        th_ceil_div(work, TH_WORK_PER_THREAD));
    deal(&job, work);
    if (exact)
        th_parallel_for(src->count, work, th_write_results, tags);
    else
        th_parallel_for(job.slots, work, finish_slots, &job);
    return true;
}
