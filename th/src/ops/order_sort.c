/* Sorts one line by sorting its tags, which lie where the indices will. Someone else may write to
 * any operand meanwhile, so no position is trusted. */
#include "base/threads.h"
#include "core/element.h"
#include "ops/order_lines.h"

enum {
    TAG_BITS = 63, /* so that none is negative */
    MOST_COUNTED_KEYS = 2048,
    FEWEST_SHARED = 1 << 13,
    MOST_PIECES = 256,
    PIECES_PER_THREAD = 8,
    WORK_PER_WORD = 64,
    /* In a line no longer than this, looking a value up is quicker than decoding it. */
    LONGEST_LOOKED_UP = 64,
};

typedef struct {
    const th_order_line *line;
    th_tagging tagging;
} tag_job;

static int bit_length(uint64_t number)
{
    return number ? 64 - __builtin_clzl(number) : 0;
}

static th_tagging tagging_for(th_span span, long length)
{
    int position_bits = bit_length(length - 1);
    int key_bits = bit_length((uint64_t)span.high - span.low);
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

/* Makes tags anew from the positions in them. */
static void retag(const th_elements *src, int64_t *tags, long count, const th_tagging *tagging)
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
        retag(src, run, length, &finer);
        if (!TH_WIDEST(th_keys_ascend)(8, run, length))
            TH_WIDEST(th_sort_words)(8, (char *)run, length);
        if (finer.dropped_bits)
            break_ties(src, run, length, &finer);
        at += length;
    }
}

static void write_results(void *context, long begin, long end)
{
    const tag_job *job = context;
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

static void finish_tags(tag_job *job, long begin, long end)
{
    if (job->tagging.dropped_bits)
        break_ties(&job->line->src, job->line->indices + begin, end - begin, &job->tagging);
    write_results(job, begin, end);
}

/* Words are cut into pieces that each belong where they are, which threads then sort apart. */
typedef struct {
    long size;
    char *words;
    tag_job *tags; /* or NULL for plain keys */
    long longest;  /* of the pieces that need no cut */
    long edge[2 * MOST_PIECES + 1];
} piece_job;

/* Each piece lies between even edges, and its cut goes to the odd one. */
static void cut_pieces(void *context, long begin, long end)
{
    piece_job *job = context;
    const th_tagging *tagging = job->tags ? &job->tags->tagging : NULL;
    int64_t together = tagging && tagging->dropped_bits ? th_position_mask(tagging) : 0;
    for (long *edge = job->edge + 2 * begin; begin < end; begin++, edge += 2) {
        edge[1] = edge[0];
        if (edge[2] - edge[0] > job->longest)
            edge[1] += TH_WIDEST(th_halve_words)(job->size, job->words + edge[0] * job->size,
                                                 edge[2] - edge[0], together);
    }
}

static void sort_pieces(void *context, long begin, long end)
{
    piece_job *job = context;
    for (const long *edge = job->edge + begin; begin < end; begin++, edge++) {
        TH_WIDEST(th_sort_words)(job->size, job->words + edge[0] * job->size, edge[1] - edge[0]);
        if (job->tags)
            finish_tags(job->tags, edge[0], edge[1]);
    }
}

static void sort_in_pieces(long size, char *words, long count, tag_job *tags)
{
    long threads = count < FEWEST_SHARED ? 1 : th_thread_count(), pieces = 1;
    long wanted = threads == 1 ? 1 : th_min(PIECES_PER_THREAD * threads, MOST_PIECES);
    piece_job job;
    job.size = size;
    job.words = words;
    job.tags = tags;
    job.edge[0] = 0;
    job.edge[1] = count;
    job.longest = wanted == 1 ? count : th_max(count / wanted, FEWEST_SHARED / 4);
    for (; pieces < wanted; pieces *= 2) {
        for (long i = pieces; i > 0; i--)
            job.edge[2 * i] = job.edge[i];
        th_parallel_for(pieces, count * 2 * size, cut_pieces, &job);
    }
    if (pieces == 1)
        sort_pieces(&job, 0, 1);
    else
        th_parallel_for(pieces, count * WORK_PER_WORD, sort_pieces, &job);
}

void th_sort_keys(long size, char *keys, long count)
{
    sort_in_pieces(size, keys, count, NULL);
}

static void tag_range(void *context, long begin, long end)
{
    const tag_job *job = context;
    const th_elements *src = &job->line->src;
    int64_t keys[TH_ORDER_BLOCK];
    th_block_reader reader;
    th_span span;
    for (th_start_reading(&reader, src, begin, end); th_read_keys(&reader, keys, &span);)
        TH_WIDEST(th_make_tags)
    (th_key_size(src->order.dtype), job->line->indices + reader.first, keys, reader.count,
     &job->tagging, reader.first);
}

static void keep_order(void *context, long begin, long end)
{
    const th_order_line *line = context;
    long size = th_item_size(line->src.order.dtype);
    for (long i = begin; i < end; i++)
        line->indices[i] = i;
    if (line->values)
        memcpy(line->values + begin * size, line->src.data + begin * size, (end - begin) * size);
}

/* Gives the span of the keys, and whether they are in order already. */
static bool survey(const th_elements *src, th_span *whole)
{
    long size = th_key_size(src->order.dtype);
    int64_t keys[TH_ORDER_BLOCK];
    th_block_reader reader;
    th_span span;
    bool sorted = true;
    *whole = (th_span){INT64_MAX, INT64_MIN};
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, keys, &span);) {
        sorted = sorted && span.low >= whole->high &&
                 TH_WIDEST(th_keys_ascend)(size, keys, reader.count);
        *whole = (th_span){th_min(whole->low, span.low), th_max(whole->high, span.high)};
    }
    return sorted;
}

/* A counting sort, for keys whose span is less than `slots`, a power of two. */
TH_INLINE void count_into_place(long size, const tag_job *job, long slots)
{
    const th_elements *src = &job->line->src;
    int64_t keys[TH_ORDER_BLOCK], *tags = job->line->indices;
    uint64_t origin = job->tagging.origin;
    long next[MOST_COUNTED_KEYS], last = src->count - 1;
    int position_bits = job->tagging.position_bits;
    th_block_reader reader;
    th_span span;

    memset(next, 0, slots * sizeof *next);
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, keys, &span);)
        for (long i = 0, count = reader.count; i < count; i++)
            next[(th_word_at(size, keys, i) - origin) & (slots - 1)]++;
    for (long slot = 0, total = 0; slot < slots; slot++) {
        total += next[slot];
        next[slot] = total - next[slot];
    }
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, keys, &span);)
        for (long i = 0, count = reader.count, first = reader.first; i < count; i++) {
            long slot = (th_word_at(size, keys, i) - origin) & (slots - 1);
            tags[th_min(next[slot]++, last)] = slot << position_bits | (first + i);
        }
}

static TH_NOINLINE void sort_long_line(const th_order_line *line)
{
    long count = line->src.count, size = th_key_size(line->src.order.dtype);
    long work = count * (8 + size);
    th_span span;
    if (survey(&line->src, &span)) {
        th_parallel_for(count, work, keep_order, (void *)line);
        return;
    }
    tag_job job = {line, tagging_for(span, count)};
    uint64_t width = (uint64_t)span.high - span.low;
    if (width < MOST_COUNTED_KEYS && !job.tagging.dropped_bits) {
        TH_BY_WORD_SIZE(count_into_place, size, &job, 1L << bit_length(width));
        th_parallel_for(count, work, write_results, &job);
        return;
    }
    th_parallel_for(count, work, tag_range, &job);
    sort_in_pieces(8, (char *)line->indices, count, &job);
}

void th_sort_line(const th_order_line *line)
{
    long count = line->src.count, size = th_key_size(line->src.order.dtype);
    if (count > TH_ORDER_BLOCK) {
        sort_long_line(line);
        return;
    }
    int64_t keys[TH_ORDER_BLOCK];
    th_span span = TH_WIDEST(th_encode_keys)(line->src.order, keys, line->src.data, count);
    tag_job job = {line, tagging_for(span, count)};
    TH_WIDEST(th_make_tags)(size, line->indices, keys, count, &job.tagging, 0);
    TH_WIDEST(th_sort_words)(8, (char *)line->indices, count);
    finish_tags(&job, 0, count);
}

void th_sort_chosen(const th_order_line *line)
{
    int64_t largest = th_largest_word(th_key_size(line->src.order.dtype));
    tag_job job = {line, tagging_for((th_span){~largest, largest}, line->src.count)};
    retag(&line->src, line->indices, line->results, &job.tagging);
    sort_in_pieces(8, (char *)line->indices, line->results, &job);
}
