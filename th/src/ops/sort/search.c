/* A group of searches goes down together, a step at a time. No branch depends on the data, and
 * their cache misses overlap. */
#include "ops/sort/search.h"

#include "base/memory.h"
#include "core/element.h"
#include "core/parallel.h"
#include "ops/copy/strided_copy.h"
#include "ops/sort/kernels/compare.h"
#include "ops/sort/packed_keys.h"

enum {
    GROUP = 256,
    FEW_VALUES = 64, /* too few for a step to pay for calls to the kernels */
    WORK_PER_STEP = 8,
    FEW_TEST_BYTES = 32,   /* of keys: comparing with each is quicker than anything else */
    SOME_TEST_BYTES = 256, /* and up to here quicker than a binary search */
    BITS_PER_ELEMENT = 16, /* the most that a bitmap may take */
};

typedef struct {
    const char *data;
    long step, length;
    th_dtype stored, dtype;
    const char *sorter;
} sorted_rows;

TH_INLINE void gather(long size, char *restrict dst, const char *src, long step,
                      const int64_t *indices, long count)
{
#pragma GCC unroll 8
    for (long i = 0; i < count; i++)
        th_move_element(size, dst + i * size, src + indices[i] * step);
}

/* The keys at `offset` from each position. `origins` are where the rows start. */
static void probe(void *keys, const sorted_rows *rows, const int64_t *origins,
                  const int64_t *positions, long offset, long count)
{
    int64_t indices[GROUP], elements[GROUP];
    if (rows->sorter) {
        for (long i = 0; i < count; i++) {
            unsigned long index = th_load_bits(8, rows->sorter + 8 * (positions[i] + offset));
            /* Another thread may have written to the sorter since it was checked. */
            indices[i] = origins[i] + (index < (unsigned long)rows->length ? index : 0);
        }
        positions = indices, offset = 0;
    }
    bool are_keys =
        rows->stored == rows->dtype && (rows->dtype == TH_Int || rows->dtype == TH_Long);
    char *found = are_keys ? keys : (char *)elements;
    long size = th_item_size(rows->stored);
    TH_WITH_REAL_SIZE(
        size, gather(SIZE, found, rows->data + offset * rows->step, rows->step, positions, count));
    if (rows->stored != rows->dtype) {
        th_copy_1d(rows->dtype, indices, th_item_size(rows->dtype), rows->stored, found, size,
                   count);
        found = (char *)indices;
    }
    if (!are_keys)
        TH_WIDEST(th_encode_keys)((th_sort_order){rows->dtype, false}, keys, found, count);
}

/* Moves each position on from the start of its row, by at most `length`. */
static void search_group(int64_t *positions, const sorted_rows *rows, const int64_t *origins,
                         long length, const void *keys, long count, bool right)
{
    int64_t probes[GROUP];
    for (long candidates = length + 1, half; candidates > 1; candidates -= half) {
        /* Exact halves of a power of two would put all the probes in the same cache sets. */
        half = candidates / 2 - candidates / 256;
        probe(probes, rows, origins, positions, half - 1, count);
        TH_WIDEST(th_advance_searches)(th_key_size(rows->dtype), positions, probes, keys, count,
                                       half, right);
    }
}

TH_INLINE bool precedes(th_dtype dtype, bool right, const char *element, const char *value)
{
#define PRECEDES(load)                                                                             \
    (right ? load(dtype, element) <= load(dtype, value) : load(dtype, element) < load(dtype, value))
    return dtype == TH_Float    ? PRECEDES(th_load_float)
           : dtype == TH_Double ? PRECEDES(th_load_double)
                                : PRECEDES(th_load_integer);
}

TH_INLINE bool search_elements(th_dtype dtype, bool right, int64_t *restrict positions,
                               sorted_rows rows, const char *values, long count)
{
    long size = th_item_size(dtype);
    for (long i = 0; th_is_floating(dtype) && i < count; i++)
        if (isnan(th_load_double(dtype, values + i * size)))
            return false;
    for (long candidates = rows.length + 1, half; candidates > 1; candidates -= half) {
        half = candidates / 2;
        const char *ahead = rows.data + (half - 1) * size;
#pragma GCC unroll 2
        for (long i = 0; i < count; i++)
            positions[i] += half & -(long)precedes(dtype, right, ahead + positions[i] * size,
                                                   values + i * size);
    }
    return true;
}

/* The same without keys, for the commonest dtypes and no NaN values. Returns whether it applied. */
static bool search_directly(int64_t *positions, const sorted_rows *rows, const char *values,
                            long count, bool right)
{
#define SEARCH(Name)                                                                               \
    (rows->dtype == TH_##Name &&                                                                   \
     (right ? search_elements(TH_##Name, true, positions, *rows, values, count)                    \
            : search_elements(TH_##Name, false, positions, *rows, values, count)))
    if (rows->sorter || rows->stored != rows->dtype || rows->step != th_item_size(rows->dtype))
        return false;
    return SEARCH(Float) || SEARCH(Double) || SEARCH(Long) || SEARCH(Int);
}

static bool read_keys_as(th_block_reader *reader, th_dtype dtype, void *keys)
{
    const char *block = th_read_block(reader, dtype);
    if (block)
        reader->range =
            TH_WIDEST(th_encode_keys)((th_sort_order){dtype, false}, keys, block, reader->count);
    return block;
}

typedef struct {
    char *dst;
    th_dtype to;
    th_elements values;
    sorted_rows rows;
    long values_per_row;
    bool right;
} search_job;

static void find_origins(int64_t *origins, const search_job *job, long first, long count)
{
    long row = first < job->values_per_row ? 0 : first / job->values_per_row;
    for (long i = 0; i < count; row++)
        for (long end = th_min(count, (row + 1) * job->values_per_row - first); i < end; i++)
            origins[i] = row * job->rows.length;
}

static void search_values(const search_job *job, const char *values, long first, long count)
{
    int64_t keys[GROUP], origins[GROUP], positions[GROUP];
    find_origins(origins, job, first, count);
    memcpy(positions, origins, count * sizeof *origins);
    if (count > FEW_VALUES || !search_directly(positions, &job->rows, values, count, job->right)) {
        TH_WIDEST(th_encode_keys)((th_sort_order){job->rows.dtype, false}, keys, values, count);
        search_group(positions, &job->rows, origins, job->rows.length, keys, count, job->right);
    }
    if (job->to == TH_Int)
        for (long i = 0; i < count; i++)
            ((int32_t *)job->dst)[first + i] = positions[i] - origins[i];
    else
        for (long i = 0; i < count; i++)
            ((int64_t *)job->dst)[first + i] = positions[i] - origins[i];
}

static void search_range(void *context, long begin, long end)
{
    const search_job *job = context;
    th_block_reader reader;
    th_start_reading(&reader, &job->values, begin, end);
    for (const char *block; (block = th_read_block(&reader, job->rows.dtype));)
        for (long at = 0; at < reader.count; at += GROUP)
            search_values(job, block + at * th_item_size(job->rows.dtype), reader.first + at,
                          th_min(GROUP, reader.count - at));
}

static TH_NOINLINE th_status check_sorter(const th_view *sorter, long length)
{
    th_elements indices = {{TH_Long, false}, th_view_data(sorter), th_view_count(sorter), NULL};
    th_key_range range = th_range_of_keys(&indices, NULL);
    if (range.low < 0 || range.high >= length)
        return th_fail(TH_EINDEX, "sorter has the index %ld, for a sequence of length %ld",
                       (long)(range.low < 0 ? range.low : range.high), length);
    return TH_OK;
}

th_status th_search_sorted(const th_view *dst, const th_view *values, const th_view *sequence,
                           const th_view *sorter, th_dtype dtype, bool right)
{
    long count = th_view_count(values), size = th_item_size(sequence->dtype);
    th_dim along = sequence->dim[sequence->rank - 1];
    sorted_rows rows = {.step = size, .length = along.size, sequence->dtype, dtype};
    if (th_view_count(sequence) > 0) {
        rows.data = th_view_data(sequence);
        rows.step *= along.size > 1 ? along.stride : 1;
        rows.sorter = sorter ? th_view_data(sorter) : NULL;
        TH_TRY(sorter ? check_sorter(sorter, along.size) : TH_OK);
    }
    if (count == 0)
        return TH_OK;
    th_loop loop;
    search_job job = {th_view_data(dst),
                      dst->dtype,
                      th_elements_of(&loop, values, true),
                      rows,
                      sequence->rank == 1 ? count : values->dim[values->rank - 1].size,
                      right};
    th_parallel_for(count, th_work(count, WORK_PER_STEP * (2 + th_bit_length(along.size))),
                    search_range, &job);
    return TH_OK;
}

typedef struct {
    uint8_t *dst;
    th_elements values;
    th_dtype dtype;
    bool invert;
    char *tests; /* their keys, without NaN's */
    long count;
    th_key_range range;
    uint64_t *bitmap; /* of that range and one key more, or NULL */
    bool sorted;
} membership_job;

TH_INLINE void look_up(long size, uint8_t *restrict found, const membership_job *job,
                       const void *keys, long count)
{
    uint64_t low = job->range.low, past = job->range.high - low + 1;
    const uint64_t *bitmap = job->bitmap;
#pragma GCC unroll 4
    for (long i = 0; i < count; i++) {
        uint64_t bit = th_key_at(size, keys, i) - low;
        bit = bit < past ? bit : past;
        found[i] = bitmap[bit / 64] >> bit % 64 & 1;
    }
}

TH_INLINE void search_for(long size, uint8_t *restrict found, const membership_job *job,
                          const char *keys, long count)
{
    th_dtype dtype = size == 4 ? TH_Int : TH_Long;
    sorted_rows rows = {job->tests, size, job->count, dtype, dtype, NULL};
    for (long at = 0; at < count; at += GROUP) {
        int64_t positions[GROUP];
        long length = th_min(GROUP, count - at);
        memset(positions, 0, length * sizeof *positions);
        search_group(positions, &rows, NULL, job->count - 1, keys + at * size, length, false);
        for (long i = 0; i < length; i++)
            found[at + i] =
                th_key_at(size, job->tests, positions[i]) == th_key_at(size, keys, at + i);
    }
}

static void test_range(void *context, long begin, long end)
{
    const membership_job *job = context;
    long size = th_key_size(job->dtype);
    _Alignas(TH_CACHE_LINE) int64_t keys[TH_SORT_BLOCK];
    th_block_reader reader;
    for (th_start_reading(&reader, &job->values, begin, end);
         read_keys_as(&reader, job->dtype, keys);) {
        long count = reader.count, padding = -count & (TH_MATCH_GROUP - 1), i = 0;
        uint8_t *found = job->dst + reader.first;
        memset((char *)keys + count * size, 0, padding * size);
        if (job->bitmap)
            TH_BY_KEY_SIZE(look_up, size, found, job, keys, count);
        else if (job->sorted)
            TH_BY_KEY_SIZE(search_for, size, found, job, (char *)keys, count);
        else
            TH_WIDEST(th_match_keys)(size, found, keys, count, job->tests, job->count);
        if (!job->invert)
            continue;
        for (; i + 8 <= count; i += 8)
            th_store_bits(8, found + i, th_load_bits(8, found + i) ^ 0x0101010101010101);
        for (; i < count; i++)
            found[i] ^= 1;
    }
}

static TH_NOINLINE void read_tests(membership_job *job, const th_view *tests)
{
    long size = th_key_size(job->dtype);
    th_loop loop;
    th_elements all = th_elements_of(&loop, tests, false);
    th_block_reader reader;
    th_start_reading(&reader, &all, 0, all.count);
    for (char *keys; read_keys_as(&reader, job->dtype, keys = job->tests + job->count * size);) {
        th_key_range range = reader.range;
        job->count += th_is_nan_key(job->dtype, range.high)
                          ? TH_WIDEST(th_partition_keys)(size, keys, reader.count, range.high - 1)
                          : reader.count;
        job->range =
            (th_key_range){th_min(job->range.low, range.low), th_max(job->range.high, range.high)};
    }
}

/* Makes a bitmap, or sorts the keys, if there are enough of them for that to pay. */
static th_status index_tests(membership_job *job)
{
    long size = th_key_size(job->dtype);
    if (job->count * size <= FEW_TEST_BYTES)
        return TH_OK;
    uint64_t span = (uint64_t)job->range.high - job->range.low;
    if (span / BITS_PER_ELEMENT < (uint64_t)job->count + job->values.count) {
        long words = span / 64 + 2;
        TH_TRY(th_alloc_array(&job->bitmap, words, sizeof *job->bitmap));
        memset(job->bitmap, 0, words * sizeof *job->bitmap);
        for (long i = 0; i < job->count; i++) {
            uint64_t bit = (uint64_t)th_key_at(size, job->tests, i) - job->range.low;
            job->bitmap[bit / 64] |= 1UL << bit % 64;
        }
    } else if (job->count * size > SOME_TEST_BYTES && job->values.count > TH_MATCH_GROUP) {
        th_parallel_sort(size, job->tests, job->count, NULL);
        job->sorted = true;
    }
    return TH_OK;
}

th_status th_is_in(const th_view *dst, const th_view *values, const th_view *tests, th_dtype dtype,
                   bool invert)
{
    long count = th_view_count(values);
    if (count == 0)
        return TH_OK;
    th_loop loop;
    membership_job job = {(uint8_t *)th_view_data(dst), th_elements_of(&loop, values, true), dtype,
                          invert, .range = {INT64_MAX, INT64_MIN}};
    TH_TRY(th_alloc_array(&job.tests, th_view_count(tests), th_key_size(dtype)));
    if (job.tests)
        read_tests(&job, tests);
    th_status status = index_tests(&job);
    if (status == TH_OK)
        th_parallel_for(
            count, th_work(count, WORK_PER_STEP * (job.bitmap ? 2 : 1 + th_bit_length(job.count))),
            test_range, &job);
    th_free(job.bitmap);
    th_free(job.tests);
    return status;
}
