/* Unique elements and slices, found as runs of equal ones, mostly after sorting, or by hashing. */
#include "base/memory.h"
#include "core/element.h"
#include "ops/sort/kernels/compare.h"
#include "ops/sort/packed_keys.h"

enum { MIN_HASHED_COUNT = 1 << 14, MAX_HASHED_KEYS = 1024, MAX_PROBES = 16 };
enum { SLOT_BITS = 12, SLOT_MASK = (1 << SLOT_BITS) - 1 };

static th_status allocate_results(th_unique_result *found, th_dtype dtype, long width,
                                  bool with_counts)
{
    found->counts = NULL;
    TH_TRY(th_storage_new(&found->values, dtype, found->count * width));
    th_status status = with_counts ? th_storage_new(&found->counts, TH_Long, found->count) : TH_OK;
    if (status != TH_OK)
        th_storage_release(found->values);
    return status;
}

static int64_t *counts_of(const th_unique_result *found)
{
    return found->counts ? (int64_t *)found->counts->data : NULL;
}

/* Sorted keys, of which the first `numbers` are not NaN. */
typedef struct {
    char *keys;
    const int64_t *indices; /* or NULL */
    long count, numbers;
} sorted_keys;

/* `ends` gets where each run ends, and `inverse` each element's run. */
TH_INLINE void number_runs(long size, sorted_keys sorted, int64_t *ends, int64_t *inverse)
{
    int64_t previous = th_key_at(size, sorted.keys, 0);
    for (long i = 0, run = 0; i < sorted.count; i++) {
        int64_t key = th_key_at(size, sorted.keys, i);
        run += (key != previous) | (i > sorted.numbers);
        previous = key;
        if (ends)
            ends[run] = i + 1;
        if (inverse)
            inverse[th_min(sorted.indices[i], sorted.count - 1)] = run;
    }
}

static void decode_numbers(char *values, const th_elements *src, const char *keys, long count)
{
    long size = th_item_size(src->order.dtype), key_size = th_key_size(src->order.dtype), zero = 0;
    if (TH_WIDEST(th_decode_keys)(src->order, values, keys, count))
        return;
    for (long left = count; left > 1; left -= left / 2)
        zero += th_key_at(key_size, keys, zero + left / 2) <= 0 ? left / 2 : 0;
    th_value_of_key(values + zero * size, src, 0);
}

static th_status collect_runs(th_unique_result *found, int64_t *inverse, const th_elements *src,
                              sorted_keys sorted, bool with_counts)
{
    th_dtype dtype = src->order.dtype;
    long size = th_key_size(dtype);
    while (sorted.numbers > 0 &&
           th_is_nan_key(dtype, th_key_at(size, sorted.keys, sorted.numbers - 1)))
        sorted.numbers--;
    found->count = 1 + TH_WIDEST(th_count_key_changes)(size, sorted.keys, sorted.count) +
                   th_max(0, sorted.count - sorted.numbers - 1);
    TH_TRY(allocate_results(found, dtype, 1, with_counts));

    int64_t *counts = counts_of(found);
    if (counts || inverse)
        TH_BY_KEY_SIZE(number_runs, size, sorted, counts, inverse);
    for (long run = found->count - 1; counts && run > 0; run--)
        counts[run] -= counts[run - 1];

    long numbers = sorted.numbers;
    if (found->count < sorted.count)
        numbers = TH_WIDEST(th_deduplicate_keys)(size, sorted.keys, numbers);
    decode_numbers(found->values->data, src, sorted.keys, numbers);
    for (double nan = NAN; numbers < found->count; numbers++)
        th_convert_element(dtype, found->values->data + numbers * th_item_size(dtype), TH_Double,
                           &nan);
    return TH_OK;
}

typedef struct {
    int64_t key;
    long number; /* its count, and later its rank from 1. 0 in a free slot */
} key_slot;

/* Counting in a small hash table beats sorting when few keys are distinct, as labels are. */
typedef struct {
    key_slot slots[1 << SLOT_BITS];
    int64_t keys[MAX_HASHED_KEYS]; /* the distinct ones, sorted, each of th_key_size bytes */
    long count;
} key_table;

static inline long hash(int64_t key)
{
    return (uint64_t)key * 0x9E3779B97F4A7C15UL >> (64 - SLOT_BITS);
}

/* The key's slot, or a free one for it, or NULL. */
static key_slot *probe(key_table *table, int64_t key)
{
    for (long step = 0; step < MAX_PROBES; step++) {
        key_slot *slot = &table->slots[(hash(key) + step) & SLOT_MASK];
        if (slot->key == key || slot->number == 0)
            return slot;
    }
    return NULL;
}

/* Goes through the keys from `i` on, up to the first that is not in the slot of its hash. */
TH_INLINE long count_hits(long size, key_table *table, const void *keys, long i, long count,
                          bool with_counts)
{
#pragma GCC unroll 4
    for (; i < count; i++) {
        int64_t key = th_key_at(size, keys, i);
        key_slot *slot = &table->slots[hash(key)];
        if (slot->key != key)
            break;
        if (with_counts)
            slot->number++;
    }
    return i;
}

TH_INLINE bool count_block(long size, key_table *table, const void *keys, long count,
                           bool with_counts)
{
    for (long i = 0;; i++) {
        i = with_counts ? count_hits(size, table, keys, i, count, true)
                        : count_hits(size, table, keys, i, count, false);
        if (i == count)
            return true;
        int64_t key = th_key_at(size, keys, i);
        key_slot *slot = probe(table, key);
        if (!slot || (slot->number == 0 && table->count == MAX_HASHED_KEYS))
            return false;
        if (slot->number++ == 0)
            th_set_key(size, table->keys, table->count++, slot->key = key);
    }
}

/* Gives up, with false, at a NaN, too many keys or too many collisions. Counts are right only if
 * `with_counts`. */
static TH_NOINLINE bool fill_key_table(key_table *table, const th_elements *src, bool with_counts)
{
    long size = th_key_size(src->order.dtype);
    int64_t keys[TH_SORT_BLOCK];
    th_block_reader reader;
    memset(table->slots, 0, sizeof table->slots);
    table->slots[hash(0)].key = 1; /* so that no free slot matches a key that hashes to it */
    table->count = 0;
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, keys);)
        if (th_is_nan_key(src->order.dtype, reader.range.high) ||
            !TH_BY_KEY_SIZE(count_block, size, table, keys, reader.count, with_counts))
            return false;
    TH_WIDEST(th_quicksort)(size, (char *)table->keys, table->count);
    return true;
}

/* A key that another thread has written since the count gets index 0. */
TH_INLINE void look_up_block(long size, key_table *table, int64_t *inverse, const void *keys,
                             long count)
{
    for (long i = 0; i < count; i++) {
        int64_t key = th_key_at(size, keys, i);
        const key_slot *slot = &table->slots[hash(key)];
        if (TH_UNLIKELY(slot->key != key))
            slot = probe(table, key);
        inverse[i] = slot ? th_max(slot->number - 1, 0) : 0;
    }
}

/* Writes each distinct key's count, and each element's index among them. Either may be NULL. */
static TH_NOINLINE void write_counts_and_inverse(key_table *table, int64_t *counts,
                                                 int64_t *inverse, const th_elements *src)
{
    long size = th_key_size(src->order.dtype);
    for (long index = 0; index < table->count; index++) {
        key_slot *slot = probe(table, th_key_at(size, table->keys, index));
        if (counts)
            counts[index] = slot->number;
        slot->number = index + 1;
    }
    if (!inverse)
        return;
    int64_t keys[TH_SORT_BLOCK];
    th_block_reader reader;
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, keys);)
        TH_BY_KEY_SIZE(look_up_block, size, table, inverse + reader.first, keys, reader.count);
}

/* Leaves the count at 0 if the elements do not suit a hash table. */
static th_status collect_by_table(th_unique_result *found, int64_t *inverse, const th_elements *src,
                                  bool with_counts)
{
    key_table *table;
    TH_TRY(th_alloc(&table, sizeof *table));
    th_status status = TH_OK;
    if (fill_key_table(table, src, with_counts)) {
        found->count = table->count;
        status = allocate_results(found, src->order.dtype, 1, with_counts);
        if (status == TH_OK) {
            write_counts_and_inverse(table, counts_of(found), inverse, src);
            decode_numbers(found->values->data, src, (char *)table->keys, table->count);
        }
    }
    th_free(table);
    return status;
}

th_status th_unique(th_unique_result *found, int64_t *inverse, const th_view *src, bool with_counts)
{
    long count = th_view_count(src), size = th_key_size(src->dtype);
    found->count = 0;
    if (count == 0)
        return allocate_results(found, src->dtype, 1, with_counts);

    th_loop loop;
    th_elements all = th_elements_of(&loop, src, inverse != NULL);
    if (count >= MIN_HASHED_COUNT)
        TH_TRY(collect_by_table(found, inverse, &all, with_counts));
    if (found->count > 0)
        return TH_OK;

    char *memory;
    TH_TRY(th_alloc_array(&memory, count, inverse ? 8 + size : size));
    sorted_keys sorted = {memory, NULL, count, count};
    if (inverse) {
        /* `inverse` holds the keys meanwhile, and they are sorted from there as integers. */
        th_elements keys = {{size == 4 ? TH_Int : TH_Long, false}, (char *)inverse, count, NULL};
        sorted.indices = (int64_t *)memory;
        sorted.keys = memory + 8 * count;
        th_encode_all(inverse, &all);
        th_stable_sort(&(th_sort_slice){keys, sorted.keys, (int64_t *)memory, .results = count});
    } else {
        th_encode_all(sorted.keys, &all);
        th_parallel_sort(size, sorted.keys, count, NULL);
    }
    th_status status = collect_runs(found, inverse, &all, sorted, with_counts);
    th_free(memory);
    return status;
}

typedef struct {
    th_dtype dtype;
    long size; /* of a key */
    long width;
    const char *keys;
} slice_keys;

static int compare_slices(const slice_keys *table, long a, long b)
{
    for (long i = 0; i < table->width; i++) {
        int64_t left = th_key_at(table->size, table->keys, a * table->width + i);
        int64_t right = th_key_at(table->size, table->keys, b * table->width + i);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

static bool slices_are_equal(const slice_keys *table, long a, long b)
{
    if (compare_slices(table, a, b) != 0)
        return false;
    for (long i = a * table->width; i < (a + 1) * table->width; i++)
        if (th_is_nan_key(table->dtype, th_key_at(table->size, table->keys, i)))
            return false;
    return true;
}

/* A stable merge sort of the slices numbered from `first`. */
static void sort_slices(const slice_keys *table, int64_t *order, int64_t *scratch, long first,
                        long count)
{
    if (count == 1) {
        *order = first;
        return;
    }
    long half = count / 2;
    sort_slices(table, order, scratch, first, half);
    sort_slices(table, order + half, scratch, first + half, count - half);
    memcpy(scratch, order, half * sizeof *order);
    for (long left = 0, right = half; left < half;) {
        bool right_goes = right < count && compare_slices(table, order[right], scratch[left]) < 0;
        order[left + right - half] = right_goes ? order[right] : scratch[left];
        right += right_goes;
        left += !right_goes;
    }
}

th_status th_unique_slices(th_unique_result *found, int64_t *inverse, const th_view *src,
                           bool with_counts)
{
    long count = src->dim[0].size;
    found->count = 0;
    if (count == 0)
        return allocate_results(found, src->dtype, 0, with_counts);

    slice_keys table = {src->dtype, th_key_size(src->dtype), th_view_count(src) / count, NULL};
    long bytes = table.width * th_item_size(src->dtype);
    int64_t *order;
    TH_TRY(th_alloc_array(&order, count, 2 * sizeof *order + table.width * table.size));
    int64_t *starts = order + count;
    table.keys = (char *)(starts + count);
    th_loop loop;
    th_elements all = th_elements_of(&loop, src, true);
    th_encode_all(starts + count, &all);
    sort_slices(&table, order, starts, 0, count);

    for (long i = 0; i < count; i++) {
        if (i == 0 || !slices_are_equal(&table, order[i - 1], order[i]))
            starts[found->count++] = i;
        if (inverse)
            inverse[order[i]] = found->count - 1;
    }
    th_status status = allocate_results(found, src->dtype, table.width, with_counts);
    for (long run = 0; status == TH_OK && run < found->count; run++) {
        memcpy(found->values->data + run * bytes, all.data + order[starts[run]] * bytes, bytes);
        if (with_counts)
            counts_of(found)[run] =
                (run + 1 < found->count ? starts[run + 1] : count) - starts[run];
    }
    th_free(order);
    return status;
}

/* Sets a bit for each slice that the next differs from, and counts them. */
static long mark_changes(uint64_t *marks, const th_view *src, long count, long width)
{
    long size = th_item_size(src->dtype), changes = 0;
    const char *slice = th_view_data(src);
    if (width == 1)
        return TH_WIDEST(th_mark_differences)(src->dtype, marks, slice, slice + size, count - 1);
    memset(marks, 0, th_ceil_div(count, 64) * sizeof *marks);
    for (long i = 0; i < count - 1; i++, slice += width * size) {
        uint64_t unused[TH_SORT_BLOCK / 64];
        bool differs = false;
        for (long at = 0; at < width && !differs; at += TH_SORT_BLOCK)
            differs = TH_WIDEST(th_mark_differences)(src->dtype, unused, slice + at * size,
                                                     slice + (width + at) * size,
                                                     th_min(TH_SORT_BLOCK, width - at));
        marks[i / 64] |= (uint64_t)differs << i % 64;
        changes += differs;
    }
    return changes;
}

/* A set bit is the end of a run. `size` is a constant, or else 0 for slices of `bytes`. */
TH_INLINE void write_runs(long size, long bytes, char *values, int64_t *counts, const char *src,
                          const uint64_t *ends, long count)
{
    for (long base = 0, start = 0; base < count; base += 64)
        for (uint64_t word = *ends++; word; word &= word - 1) {
            long end = base + __builtin_ctzl(word) + 1;
            if (size)
                th_move_element(size, values, src + start * size);
            else
                memcpy(values, src + start * bytes, bytes);
            values += size ? size : bytes;
            if (counts)
                *counts++ = end - start;
            start = end;
        }
}

static void number_elements(int64_t *inverse, const uint64_t *ends, long count)
{
    for (long base = 0, run = 0; base < count; base += 64) {
        uint64_t word = *ends++;
#pragma GCC unroll 4
        for (long i = base; i < th_min(base + 64, count); i++, word >>= 1)
            inverse[i] = run, run += word & 1;
    }
}

th_status th_unique_consecutive(th_unique_result *found, int64_t *inverse, const th_view *src,
                                bool by_slices, bool with_counts)
{
    long count = by_slices ? src->dim[0].size : th_view_count(src);
    found->count = 0;
    if (count == 0)
        return allocate_results(found, src->dtype, 0, with_counts);

    long width = th_view_count(src) / count, bytes = width * th_item_size(src->dtype),
         last = count - 1;
    uint64_t *ends;
    TH_TRY(th_alloc_array(&ends, last / 64 + 1, sizeof *ends));
    ends[last / 64] = 0;
    found->count = 1 + mark_changes(ends, src, count, width);
    ends[last / 64] |= 1UL << last % 64;
    th_status status = allocate_results(found, src->dtype, width, with_counts);
    if (status == TH_OK) {
        char *values = found->values->data, *data = th_view_data(src);
        if (width > 1)
            write_runs(0, bytes, values, counts_of(found), data, ends, count);
        else
            TH_WITH_REAL_SIZE(bytes,
                              write_runs(SIZE, 0, values, counts_of(found), data, ends, count));
        if (inverse)
            number_elements(inverse, ends, count);
    }
    th_free(ends);
    return status;
}
