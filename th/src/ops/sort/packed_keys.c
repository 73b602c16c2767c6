#include "ops/sort/packed_keys.h"

#include "core/element.h"

enum {
    TAG_BITS = 63, /* so that none is negative */
    /* In a line no longer than this, looking a value up is quicker than decoding it. */
    LONGEST_LOOKED_UP = 64,
};

th_tagging th_tagging_for(th_span span, long length)
{
    int position_bits = th_bit_length(length - 1);
    int key_bits = th_bit_length((uint64_t)span.high - span.low);
    return (th_tagging){span.low, UINT64_MAX, th_max(0, key_bits + position_bits - TAG_BITS),
                        position_bits};
}

TH_INLINE void look_up_sized(long size, char *dst, const char *src, long last, const int64_t *tags,
                             long count, int64_t mask)
{
    for (long i = 0; i < count; i++)
        th_move_element(size, dst + i * size, src + th_min(tags[i] & mask, last) * size);
}

static void look_up(char *dst, const th_elements *src, const int64_t *tags, long count,
                    const th_tagging *tagging)
{
    TH_WITH_SIZE(th_item_size(src->order.dtype),
                 look_up_sized(SIZE, dst, src->data, src->count - 1, tags, count,
                               th_position_mask(tagging)));
}

void th_retag(const th_elements *src, int64_t *tags, long count, const th_tagging *tagging)
{
    int64_t elements[TH_ORDER_BLOCK], keys[TH_ORDER_BLOCK];
    for (long at = 0; at < count; at += TH_ORDER_BLOCK) {
        long length = th_min(TH_ORDER_BLOCK, count - at);
        look_up((char *)elements, src, tags + at, length, tagging);
        TH_WIDEST(th_encode_keys)(src->order, keys, (char *)elements, length);
        TH_WIDEST(th_make_tags)
        (th_key_size(src->order.dtype), tags + at, keys, length, tagging, TH_SAME_POSITIONS);
    }
}

/* Sorts each run of tied tags by the bits that did not fit. */
static void break_ties(const th_elements *src, int64_t *tags, long count, const th_tagging *tagging)
{
    th_tagging finer = *tagging;
    finer.unsorted = (1UL << tagging->dropped_bits) - 1;
    finer.dropped_bits = th_max(0, tagging->dropped_bits + tagging->position_bits - TAG_BITS);
    for (long at = 0;
         (at += TH_WIDEST(th_find_tied_tag)(tags + at, count - at, tagging)) < count;) {
        int64_t *run = tags + at, largest = *run | th_position_mask(tagging);
        long length = 1;
        while (at + length < count && run[length] <= largest)
            length++;
        th_retag(src, run, length, &finer);
        if (!TH_WIDEST(th_keys_ascend)(8, run, length))
            TH_WIDEST(th_sort_words)(8, (char *)run, length);
        if (finer.dropped_bits)
            break_ties(src, run, length, &finer);
        at += length;
    }
}

void th_write_results(void *context, long begin, long end)
{
    const th_tag_job *job = context;
    const th_order_line *line = job->line;
    th_order order = line->src.order;
    bool decodes = line->values && !job->tagging.dropped_bits && line->results > LONGEST_LOOKED_UP;
    int64_t keys[TH_ORDER_BLOCK];
    for (; begin < end; begin += TH_ORDER_BLOCK) {
        long count = th_min(TH_ORDER_BLOCK, end - begin);
        int64_t *tags = line->indices + begin;
        TH_WIDEST(th_split_tags)
        (th_key_size(order.dtype), tags, decodes ? keys : NULL, count, &job->tagging);
        if (!line->values)
            continue;
        char *values = line->values + begin * th_item_size(order.dtype);
        if (!decodes || !TH_WIDEST(th_decode_keys)(order, values, keys, count))
            look_up(values, &line->src, tags, count, &job->tagging);
    }
}

void th_finish_tags(th_tag_job *job, long begin, long end)
{
    if (job->tagging.dropped_bits)
        break_ties(&job->line->src, job->line->indices + begin, end - begin, &job->tagging);
    th_write_results(job, begin, end);
}
