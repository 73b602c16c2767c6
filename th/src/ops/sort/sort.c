/* Sorting and selecting along a dimension. */
#include "base/memory.h"
#include "core/element.h"
#include "ops/sort/slices.h"

enum {
    LONGEST_SORTED_WHOLE = 32, /* sorting so few is quicker than selecting among them */
    FEWEST_SAMPLED = 1 << 16,
    SAMPLES = 1024,
    SAMPLE_MARGIN = 48, /* three standard deviations of a median's rank in the sample */
};

typedef struct {
    int64_t key;
    long earlier; /* equal keys that sort before it */
} ranked_key;

/* The keys that `find_rank` holds at once. */
static long room_for_rank(long count, long rank)
{
    return rank < count / 32 ? th_min(count, 4 * rank + 2 * TH_ORDER_BLOCK) : count;
}

static long words_for_keys(th_dtype dtype, long count)
{
    return th_key_size(dtype) == 8 ? count : count / 2 + 1;
}

static ranked_key rank_among(long size, char *keys, long count, long rank)
{
    int64_t key = TH_WIDEST(th_select_word)(size, keys, count, rank);
    return (ranked_key){key, TH_WIDEST(th_count_word)(size, keys, rank, key)};
}

/* Whenever `keys` fills, only the smallest are kept, and they set a bound that most later keys
 * miss. So a low rank takes little more than one reading. */
static ranked_key rank_among_all(const th_elements *src, long rank, bool nan_wins, char *keys)
{
    long size = th_key_size(src->order.dtype), room = room_for_rank(src->count, rank), held = 0;
    int64_t bound = 0;
    bool bounded = false;
    th_block_reader reader;
    th_span span;
    th_start_reading(&reader, src, 0, src->count);
    while (th_read_keys(&reader, keys + held * size, &span)) {
        if (nan_wins && th_is_nan_key(src->order.dtype, span.high))
            return (ranked_key){span.high, 0};
        if (!bounded)
            held += reader.count;
        else if (span.low < bound)
            held +=
                TH_WIDEST(th_partition_words)(size, keys + held * size, reader.count, bound - 1);
        if (room < src->count && held > room - TH_ORDER_BLOCK) {
            bound = TH_WIDEST(th_select_word)(size, keys, held, rank);
            bounded = true;
            held = rank + 1;
        }
    }
    return rank_among(size, keys, held, rank);
}

/* Keys between which the one at `rank` very likely lies, by a sample of dense elements. */
static th_span guess_window(const th_elements *src, long rank)
{
    long key_size = th_key_size(src->order.dtype), middle = (double)rank / src->count * SAMPLES;
    int64_t keys[SAMPLES], largest = th_largest_word(key_size);
    th_sample_keys(keys, src, SAMPLES);
    long low = middle - SAMPLE_MARGIN, high = middle + SAMPLE_MARGIN;
    return (th_span){low >= 0 ? th_word_at(key_size, keys, low) : ~largest,
                     high < SAMPLES ? th_word_at(key_size, keys, high) : largest};
}

/* Holds only the keys in a guessed window, and gives false if the guess was wrong. */
static bool rank_in_window(ranked_key *found, const th_elements *src, long rank, bool nan_wins,
                           char *keys)
{
    long size = th_key_size(src->order.dtype), held = 0;
    int64_t memory[TH_ORDER_BLOCK];
    char *block = (char *)memory;
    th_span window = guess_window(src, rank), span;
    th_block_reader reader;
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, block, &span);) {
        if (nan_wins && th_is_nan_key(src->order.dtype, span.high)) {
            *found = (ranked_key){span.high, 0};
            return true;
        }
        long below, inside = TH_WIDEST(th_keep_words)(size, keys + held * size, block, reader.count,
                                                      window, &below);
        held += inside;
        rank -= below;
    }
    if (rank < 0 || rank >= held)
        return false;
    *found = rank_among(size, keys, held, rank);
    return true;
}

static ranked_key find_rank(const th_elements *src, long rank, bool nan_wins, char *keys)
{
    ranked_key found;
    bool guesses =
        src->count >= FEWEST_SAMPLED && !src->loop && room_for_rank(src->count, rank) == src->count;
    if (guesses && rank_in_window(&found, src, rank, nan_wins, keys))
        return found;
    return rank_among_all(src, rank, nan_wins, keys);
}

static void sort_all(const th_order_line *line, char *scratch, const th_line_method *method)
{
    (void)scratch, (void)method;
    th_sort_line(line);
}

static void sort_and_keep_first(const th_order_line *line, char *scratch,
                                const th_line_method *method)
{
    (void)method;
    long size = th_item_size(line->src.order.dtype);
    int64_t *sorted = (int64_t *)scratch;
    th_sort_line(&(th_order_line){line->src, NULL, sorted, line->src.count});
    for (long i = 0; i < line->results; i++) {
        long position = line->indices[i] = th_min(sorted[i], line->src.count - 1);
        if (line->values)
            th_move_element(size, line->values + i * size, line->src.data + position * size);
    }
}

/* Lists, up to `end`, the positions of the reader's keys that are `wanted`. */
static int64_t *list_positions(int64_t *list, const int64_t *end, const th_block_reader *reader,
                               const char *keys, th_span wanted)
{
    int64_t places[TH_ORDER_BLOCK];
    long found = TH_WIDEST(th_find_words)(th_key_size(reader->from->order.dtype), places, keys,
                                          reader->count, wanted, reader->first);
    found = th_min(found, end - list);
    memcpy(list, places, found * sizeof *list);
    return list + found;
}

static void choose_and_sort(const th_order_line *line, char *keys, const th_line_method *method)
{
    (void)method;
    ranked_key last = find_rank(&line->src, line->results - 1, false, keys);
    int64_t *end = line->indices + line->results, *smaller_end = end - last.earlier - 1;
    int64_t *smaller = line->indices, *equal = smaller_end;
    th_block_reader reader;
    th_span span;
    th_start_reading(&reader, &line->src, 0, line->src.count);
    while ((smaller < smaller_end || equal < end) && th_read_keys(&reader, keys, &span)) {
        if (span.low < last.key)
            smaller = list_positions(smaller, smaller_end, &reader, keys,
                                     (th_span){span.low, last.key - 1});
        if (span.low <= last.key && equal < end)
            equal = list_positions(equal, end, &reader, keys, (th_span){last.key, last.key});
    }
    th_sort_chosen(line);
}

th_status th_sort(const th_ordering *operands, bool descending)
{
    long length = operands->src->dim[operands->dim].size;
    long kept = operands->indices->dim[operands->dim].size;
    th_line_method method = {.descending = descending, .goes_by_rank = true};
    if (kept == length) {
        method.function = sort_all;
        method.shares_work = true;
    } else if (length <= LONGEST_SORTED_WHOLE || kept > length - length / 4) {
        method.function = sort_and_keep_first;
        method.scratch_words = length;
        method.shares_work = true;
    } else {
        method.function = choose_and_sort;
        method.scratch_words =
            words_for_keys(operands->src->dtype, room_for_rank(length, kept - 1));
    }
    return th_order_lines(operands, &method);
}

static void select_rank(const th_order_line *line, char *keys, const th_line_method *method)
{
    ranked_key found = find_rank(&line->src, method->first_rank, method->nan_wins, keys);
    *line->indices = th_find_key(line->values, &line->src, found.key, found.earlier);
}

th_status th_kth_value(const th_ordering *operands, long rank, bool nan_wins)
{
    long room = room_for_rank(operands->src->dim[operands->dim].size, rank);
    return th_order_lines(operands, &(th_line_method){
                                        .function = select_rank,
                                        .goes_by_rank = true,
                                        .first_rank = rank,
                                        .nan_wins = nan_wins,
                                        .scratch_words = words_for_keys(operands->src->dtype, room),
                                    });
}

th_status th_kth_of_all(void *value, const th_view *src, long rank, bool nan_wins)
{
    th_loop loop;
    th_elements all = th_elements_of(&loop, src, false);
    char *keys;
    TH_TRY(th_alloc_array(&keys, room_for_rank(all.count, rank), th_key_size(src->dtype)));
    th_value_of_key(value, &all, find_rank(&all, rank, nan_wins, keys).key);
    th_free(keys);
    return TH_OK;
}

/* The last of the first longest run in sorted keys. */
TH_INLINE ranked_key longest_run(long size, const char *keys, long count)
{
    long best_end = 0, best = 0;
    for (long i = 1, earlier = 0; i < count; i++) {
        earlier =
            (earlier + 1) & -(long)(th_word_at(size, keys, i) == th_word_at(size, keys, i - 1));
        best_end = earlier > best ? i : best_end;
        best = th_max(best, earlier);
    }
    return (ranked_key){th_word_at(size, keys, best_end), best};
}

static void find_mode(const th_order_line *line, char *keys, const th_line_method *method)
{
    (void)method;
    const th_elements *src = &line->src;
    long size = th_key_size(src->order.dtype), numbers = src->count;
    TH_WIDEST(th_encode_keys)(src->order, keys, src->data, src->count);
    th_sort_keys(size, keys, src->count);
    while (numbers > 0 && th_is_nan_key(src->order.dtype, th_word_at(size, keys, numbers - 1)))
        numbers--;
    ranked_key found = TH_BY_WORD_SIZE(longest_run, size, keys, numbers ? numbers : src->count);
    *line->indices = th_find_key(line->values, src, found.key, found.earlier);
}

th_status th_mode(const th_ordering *operands)
{
    long length = operands->src->dim[operands->dim].size;
    return th_order_lines(operands,
                          &(th_line_method){
                              .function = find_mode,
                              .scratch_words = words_for_keys(operands->src->dtype, length),
                              .shares_work = true,
                          });
}
