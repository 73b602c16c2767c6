/* Chooses how to sort a line, and shares a long one among threads. */
#include "base/threads.h"
#include "ops/sort/packed_keys.h"

enum { FEWEST_SHARED = 1 << 13, MOST_PIECES = 256, PIECES_PER_THREAD = 8, WORK_PER_WORD = 64 };

/* Words are cut into pieces that each belong where they are, which threads then sort apart. */
typedef struct {
    long size;
    char *words;
    th_tag_job *tags; /* or NULL for plain keys */
    long longest;     /* of the pieces that need no cut */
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
            th_finish_tags(job->tags, edge[0], edge[1]);
    }
}

static void sort_in_pieces(long size, char *words, long count, th_tag_job *tags)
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
    const th_tag_job *job = context;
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

static TH_NOINLINE void sort_long_line(const th_order_line *line)
{
    long count = line->src.count, size = th_key_size(line->src.order.dtype);
    long work = count * (8 + size);
    th_span span;
    if (survey(&line->src, &span)) {
        th_parallel_for(count, work, keep_order, (void *)line);
        return;
    }
    th_tag_job job = {line, th_tagging_for(span, count)};
    if (th_sort_by_counting(&job, span))
        return;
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
    th_tag_job job = {line, th_tagging_for(span, count)};
    TH_WIDEST(th_make_tags)(size, line->indices, keys, count, &job.tagging, 0);
    TH_WIDEST(th_sort_words)(8, (char *)line->indices, count);
    th_finish_tags(&job, 0, count);
}

void th_sort_chosen(const th_order_line *line)
{
    int64_t largest = th_largest_word(th_key_size(line->src.order.dtype));
    th_tag_job job = {line, th_tagging_for((th_span){~largest, largest}, line->src.count)};
    th_retag(&line->src, line->indices, line->results, &job.tagging);
    sort_in_pieces(8, (char *)line->indices, line->results, &job);
}
