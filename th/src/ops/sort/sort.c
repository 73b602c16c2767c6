/* Sorting and selecting along a dimension. */
#include "base/memory.h"
#include "core/element.h"
#include "ops/sort/packed_keys.h"

enum {
    MAX_FULL_SORT_LENGTH = 32, /* sorting so few is quicker than selecting among them */
    MIN_SAMPLED_COUNT = 1 << 16,
    SAMPLES = 1024,
    SAMPLE_MARGIN = 48, /* three standard deviations of a median's rank in the sample */
};

typedef struct {
    int64_t key;
    long earlier; /* equal keys that sort before it */
} ranked_key;

/* The keys that `find_rank` holds at once. */
static long capacity_for_rank(long count, long rank)
{
    return rank < count / 32 ? th_min(count, 4 * rank + 2 * TH_SORT_BLOCK) : count;
}

static long scratch_for_keys(th_dtype dtype, long count)
{
    return th_key_size(dtype) == 8 ? count : count / 2 + 1;
}

static ranked_key rank_among(long size, char *keys, long count, long rank)
{
    int64_t key = TH_WIDEST(th_quickselect)(size, keys, count, rank);
    return (ranked_key){key, TH_WIDEST(th_count_key)(size, keys, rank, key)};
}

/* Whenever `keys` fills, only the smallest are kept, and they set a bound that rejects most later
 * keys. So a low rank takes little more than one pass. */
static ranked_key rank_among_all(const th_elements *src, long rank, bool propagates_nan, char *keys)
{
    long size = th_key_size(src->order.dtype), capacity = capacity_for_rank(src->count, rank),
         held = 0;
    int64_t bound = 0;
    bool bounded = false;
    th_block_reader reader;
    th_start_reading(&reader, src, 0, src->count);
    while (th_read_keys(&reader, keys + held * size)) {
        if (propagates_nan && th_is_nan_key(src->order.dtype, reader.range.high))
            return (ranked_key){reader.range.high, 0};
        if (!bounded)
            held += reader.count;
        else if (reader.range.low < bound)
            held += TH_WIDEST(th_partition_keys)(size, keys + held * size, reader.count, bound - 1);
        if (capacity < src->count && held > capacity - TH_SORT_BLOCK) {
            bound = TH_WIDEST(th_quickselect)(size, keys, held, rank);
            bounded = true;
            held = rank + 1;
        }
    }
    return rank_among(size, keys, held, rank);
}

/* Keys between which the one at `rank` very likely lies, by a sample of contiguous elements. */
static th_key_range estimate_window(const th_elements *src, long rank)
{
    long key_size = th_key_size(src->order.dtype), middle = (double)rank / src->count * SAMPLES;
    int64_t keys[SAMPLES], largest = th_max_key(key_size);
    th_sample_keys(keys, src, SAMPLES);
    long low = middle - SAMPLE_MARGIN, high = middle + SAMPLE_MARGIN;
    return (th_key_range){low >= 0 ? th_key_at(key_size, keys, low) : ~largest,
                          high < SAMPLES ? th_key_at(key_size, keys, high) : largest};
}

/* Selects among only the keys in an estimated window. Returns false if the estimate was wrong. */
static bool rank_in_window(ranked_key *found, const th_elements *src, long rank,
                           bool propagates_nan, char *keys)
{
    long size = th_key_size(src->order.dtype), held = 0;
    int64_t memory[TH_SORT_BLOCK];
    char *block = (char *)memory;
    th_key_range window = estimate_window(src, rank);
    th_block_reader reader;
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, block);) {
        if (propagates_nan && th_is_nan_key(src->order.dtype, reader.range.high)) {
            *found = (ranked_key){reader.range.high, 0};
            return true;
        }
        long below, inside = TH_WIDEST(th_filter_keys)(size, keys + held * size, block,
                                                       reader.count, window, &below);
        held += inside;
        rank -= below;
    }
    if (rank < 0 || rank >= held)
        return false;
    *found = rank_among(size, keys, held, rank);
    return true;
}

static ranked_key find_rank(const th_elements *src, long rank, bool propagates_nan, char *keys)
{
    ranked_key found;
    bool samples = src->count >= MIN_SAMPLED_COUNT && !src->loop &&
                   capacity_for_rank(src->count, rank) == src->count;
    if (samples && rank_in_window(&found, src, rank, propagates_nan, keys))
        return found;
    return rank_among_all(src, rank, propagates_nan, keys);
}

static void sort_and_keep_first(const th_sort_slice *slice)
{
    long size = th_item_size(slice->src.order.dtype);
    int64_t *sorted = (int64_t *)slice->scratch;
    th_stable_sort(&(th_sort_slice){slice->src, NULL, sorted, .results = slice->src.count});
    for (long i = 0; i < slice->results; i++) {
        long index = slice->indices[i] = th_min(sorted[i], slice->src.count - 1);
        if (slice->values)
            th_move_element(size, slice->values + i * size, slice->src.data + index * size);
    }
}

/* Appends, up to `end`, the indices of the block's keys that lie within `wanted`. */
static int64_t *append_indices(int64_t *list, const int64_t *end, const th_block_reader *reader,
                               const char *keys, th_key_range wanted)
{
    int64_t indices[TH_SORT_BLOCK];
    long found = TH_WIDEST(th_find_in_range)(th_key_size(reader->from->order.dtype), indices, keys,
                                             reader->count, wanted, reader->first);
    found = th_min(found, end - list);
    memcpy(list, indices, found * sizeof *list);
    return list + found;
}

static void select_and_sort(const th_sort_slice *slice)
{
    char *keys = slice->scratch;
    ranked_key last = find_rank(&slice->src, slice->results - 1, false, keys);
    int64_t *end = slice->indices + slice->results, *smaller_end = end - last.earlier - 1;
    int64_t *smaller = slice->indices, *equal = smaller_end;
    th_block_reader reader;
    th_start_reading(&reader, &slice->src, 0, slice->src.count);
    while ((smaller < smaller_end || equal < end) && th_read_keys(&reader, keys)) {
        if (reader.range.low < last.key)
            smaller = append_indices(smaller, smaller_end, &reader, keys,
                                     (th_key_range){reader.range.low, last.key - 1});
        if (reader.range.low <= last.key && equal < end)
            equal = append_indices(equal, end, &reader, keys, (th_key_range){last.key, last.key});
    }
    th_sort_selected(slice);
}

th_status th_sort(const th_sort_operands *operands, bool descending)
{
    long length = operands->src->dim[operands->dim].size;
    long kept = operands->indices->dim[operands->dim].size;
    th_slice_method method = {.descending = descending, .selects_ranks = true};
    if (kept == length) {
        method.function = th_stable_sort;
        method.is_parallel = true;
    } else if (length <= MAX_FULL_SORT_LENGTH || kept > length - length / 4) {
        method.function = sort_and_keep_first;
        method.scratch_count = length;
        method.is_parallel = true;
    } else {
        method.function = select_and_sort;
        method.scratch_count =
            scratch_for_keys(operands->src->dtype, capacity_for_rank(length, kept - 1));
    }
    return th_for_each_slice(operands, &method);
}

static TH_NOINLINE long count_numbers(const th_elements *src)
{
    th_dtype dtype = src->order.dtype;
    long numbers = src->count;
    int64_t keys[TH_SORT_BLOCK];
    th_block_reader reader;
    for (th_start_reading(&reader, src, 0, src->count);
         th_is_floating(dtype) && th_read_keys(&reader, keys);)
        if (th_is_nan_key(dtype, reader.range.high))
            numbers -= TH_WIDEST(th_count_key)(th_key_size(dtype), (char *)keys, reader.count,
                                               reader.range.high);
    return numbers;
}

long th_count_numbers(const th_view *src)
{
    th_loop loop;
    th_elements all = th_elements_of(&loop, src, false);
    return count_numbers(&all);
}

static void select_rank(const th_sort_slice *slice)
{
    const th_slice_method *method = slice->method;
    long rank = method->skips_nan ? (count_numbers(&slice->src) - 1) / 2 : method->first_rank;
    ranked_key found = find_rank(&slice->src, rank, method->propagates_nan, slice->scratch);
    *slice->indices = th_find_key(slice->values, &slice->src, found.key, found.earlier);
}

th_status th_kth_value(const th_sort_operands *operands, long rank, bool propagates_nan)
{
    long capacity = capacity_for_rank(operands->src->dim[operands->dim].size, rank);
    return th_for_each_slice(operands,
                             &(th_slice_method){
                                 .function = select_rank,
                                 .selects_ranks = true,
                                 .first_rank = rank,
                                 .propagates_nan = propagates_nan,
                                 .scratch_count = scratch_for_keys(operands->src->dtype, capacity),
                             });
}

th_status th_nan_median(const th_sort_operands *operands)
{
    long length = operands->src->dim[operands->dim].size;
    return th_for_each_slice(operands,
                             &(th_slice_method){
                                 .function = select_rank,
                                 .selects_ranks = true,
                                 .first_rank = (length - 1) / 2,
                                 .skips_nan = true,
                                 .scratch_count = scratch_for_keys(operands->src->dtype, length),
                             });
}

th_status th_kth_of_all(void *value, const th_view *src, long rank, bool propagates_nan)
{
    th_loop loop;
    th_elements all = th_elements_of(&loop, src, false);
    char *keys;
    TH_TRY(th_alloc_array(&keys, capacity_for_rank(all.count, rank), th_key_size(src->dtype)));
    th_value_of_key(value, &all, find_rank(&all, rank, propagates_nan, keys).key);
    th_free(keys);
    return TH_OK;
}

/* The last of the first longest run in sorted keys. */
TH_INLINE ranked_key longest_run(long size, const char *keys, long count)
{
    long best_end = 0, best = 0;
    for (long i = 1, earlier = 0; i < count; i++) {
        earlier = (earlier + 1) & -(long)(th_key_at(size, keys, i) == th_key_at(size, keys, i - 1));
        best_end = earlier > best ? i : best_end;
        best = th_max(best, earlier);
    }
    return (ranked_key){th_key_at(size, keys, best_end), best};
}

static void find_mode(const th_sort_slice *slice)
{
    char *keys = slice->scratch;
    const th_elements *src = &slice->src;
    long size = th_key_size(src->order.dtype), numbers = src->count;
    TH_WIDEST(th_encode_keys)(src->order, keys, src->data, src->count);
    th_parallel_sort(size, keys, src->count, NULL);
    while (numbers > 0 && th_is_nan_key(src->order.dtype, th_key_at(size, keys, numbers - 1)))
        numbers--;
    ranked_key found = TH_BY_KEY_SIZE(longest_run, size, keys, numbers ? numbers : src->count);
    *slice->indices = th_find_key(slice->values, src, found.key, found.earlier);
}

th_status th_mode(const th_sort_operands *operands)
{
    long length = operands->src->dim[operands->dim].size;
    return th_for_each_slice(operands,
                             &(th_slice_method){
                                 .function = find_mode,
                                 .scratch_count = scratch_for_keys(operands->src->dtype, length),
                                 .is_parallel = true,
                             });
}
