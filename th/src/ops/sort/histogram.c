#include "ops/sort/histogram.h"

#include <float.h>

#include "base/memory.h"
#include "base/threads.h"
#include "core/element.h"
#include "ops/copy/kernels/convert.h"
#include "ops/sort/kernels/bins.h"
#include "ops/sort/key_reader.h"

enum {
    WORK_PER_ELEMENT = 16,
    MOST_CACHED_SUMS = 1 << 17,
    SUMS_AHEAD = 48,
    ELEMENTS_PER_TABLE_ENTRY = 8, /* fewer do not pay for a table of a thread's own */
};

typedef struct {
    th_elements src;
    const th_binning *binning; /* or NULL, if the elements are bin numbers */
    long bins;
    long shares;
    int64_t *first_table;
    int64_t *other_tables;
} tally_job;

/* Tables are a cache line apart, since threads write to them all the time. */
static long table_pitch(const tally_job *job)
{
    return job->bins + TH_CACHE_LINE / sizeof(int64_t);
}

static int64_t *table_of(const tally_job *job, long share)
{
    return share ? job->other_tables + share * table_pitch(job) - job->bins : job->first_table;
}

/* Numbers are checked again as they are used, since another thread may have changed them. */
TH_INLINE unsigned long bin_at(long size, const char *numbers, long i)
{
    return size == 1 ? (uint8_t)numbers[i] : th_load_bits(size, numbers + i * size);
}

TH_INLINE void tally_block(long size, int64_t *table, unsigned long bins, const char *numbers,
                           long count)
{
#pragma GCC unroll 8
    for (long i = 0; i < count; i++) {
        unsigned long bin = bin_at(size, numbers, i);
        if (__builtin_expect(bin < bins, 1))
            table[bin]++;
    }
}

static void tally_shares(void *context, long share, long end)
{
    const tally_job *job = context;
    th_dtype dtype = job->binning ? job->binning->dtype : job->src.order.dtype;
    long size = job->binning ? th_bin_number_size(job->binning) : th_item_size(dtype);
    long each = th_ceil_div(job->src.count, job->shares);
    int64_t numbers[TH_ORDER_BLOCK], *table = table_of(job, share);
    for (long other = share; other < end; other++)
        memset(table_of(job, other), 0, job->bins * sizeof *table);

    th_block_reader reader;
    th_start_reading(&reader, &job->src, th_min(share * each, job->src.count),
                     th_min(end * each, job->src.count));
    for (const char *block; (block = th_read_block(&reader, dtype));) {
        long count = reader.count;
        if (job->binning) {
            char *found = (char *)numbers;
            if (!TH_WIDEST(th_find_bins)(found, block, count, job->binning))
                count = TH_WIDEST(th_keep_words)(size, found, found, count,
                                                 (th_span){0, job->bins - 1}, &(long){0});
            block = found;
        }
        TH_WITH_SIZE(size, tally_block(SIZE, table, job->bins, block, count));
    }
}

static void clear(const th_view *dst)
{
    if (dst->dim[0].size > 0)
        memset(th_view_data(dst), 0, dst->dim[0].size * th_item_size(dst->dtype));
}

static th_status tally(const th_view *dst, const th_view *src, const th_binning *binning)
{
    th_loop loop;
    tally_job job = {th_elements_of(&loop, src, false), binning, .bins = dst->dim[0].size};
    long work = th_min(job.src.count, LONG_MAX / WORK_PER_ELEMENT) * WORK_PER_ELEMENT;
    long worthwhile =
        th_min(work / TH_WORK_PER_THREAD, job.src.count / ELEMENTS_PER_TABLE_ENTRY / job.bins);
    job.shares = th_max(1, th_min(worthwhile, th_thread_count()));

    bool in_place = dst->dtype == TH_Long;
    int64_t *memory;
    TH_TRY(th_alloc_array(&memory, (job.shares - in_place) * table_pitch(&job), sizeof *memory));
    job.first_table = in_place ? (int64_t *)th_view_data(dst) : memory;
    job.other_tables = in_place ? memory : memory + job.bins;
    th_parallel_for(job.shares, work, tally_shares, &job);

    for (long share = 1; share < job.shares; share++)
        for (long bin = 0; bin < job.bins; bin++)
            job.first_table[bin] += table_of(&job, share)[bin];
    if (!in_place)
        TH_BEST(th_convert)(dst->dtype, th_view_data(dst), TH_Long, (char *)memory, job.bins, NULL);
    th_free(memory);
    return TH_OK;
}

static th_span span_of(const th_view *src)
{
    th_loop loop;
    th_elements all = th_elements_of(&loop, src, false);
    return th_span_of_keys(&all);
}

static double number_of_key(th_dtype dtype, int64_t key)
{
    th_element word, value;
    th_set_word(th_key_size(dtype), &word, 0, key);
    TH_WIDEST(th_decode_keys)((th_order){dtype, false}, value.bytes, &word, 1);
    return th_load_double(dtype, &value);
}

static double rounded(th_dtype dtype, double number)
{
    th_element value;
    th_convert_element(dtype, &value, TH_Double, &number);
    return th_load_double(dtype, &value);
}

/* One further in `direction`, or the next number if that is too large to change. */
static double widened(th_dtype dtype, double bound, double direction)
{
    double largest = dtype == TH_Double ? DBL_MAX : FLT_MAX;
    if (rounded(dtype, bound + direction) != bound)
        return rounded(dtype, bound + direction);
    return dtype == TH_Double ? nextafter(bound, direction * largest)
                              : nextafterf(bound, direction * largest);
}

th_status th_histc(const th_view *dst, const th_view *src, double low, double high, th_edges edges)
{
    bool empty = th_view_count(src) == 0, is_point = low == high;
    if (is_point && !empty) {
        th_span span = span_of(src);
        low = number_of_key(src->dtype, span.low);
        high = number_of_key(src->dtype, span.high);
        is_point = low == high;
    }
    th_binning binning = {src->dtype == TH_Double ? TH_Double : TH_Float,
                          dst->dim[0].size,
                          rounded(src->dtype, low),
                          rounded(src->dtype, high),
                          1,
                          edges == TH_TORCH7_EDGES};
    if (!isfinite(binning.low) || !isfinite(binning.high))
        return th_fail(TH_EVALUE, "the range %g to %g is not finite in %s", low, high,
                       th_dtypes[src->dtype].name);
    if (low > high)
        return th_fail(TH_EVALUE, "min %g is above max %g", low, high);
    if (empty) {
        clear(dst);
        return TH_OK;
    }
    if (is_point) {
        binning.low = widened(binning.dtype, low, -1);
        binning.high = widened(binning.dtype, high, 1);
    }
    if (isinf(rounded(binning.dtype, 2 * (binning.high - binning.low) * binning.bins)))
        binning.scale = 0x1p-66;
    return tally(dst, src, &binning);
}

th_status th_count_bins(long *bins, const th_view *src)
{
    th_span span = th_view_count(src) ? span_of(src) : (th_span){0, -1};
    if (span.low < 0)
        return th_fail(TH_EVALUE, "elements cannot be negative, got %ld", (long)span.low);
    if (span.high == LONG_MAX)
        return th_fail(TH_EOVERFLOW, "the element %ld needs too many bins", LONG_MAX);
    *bins = span.high + 1;
    return TH_OK;
}

TH_INLINE void add_block(long size, double *sums, unsigned long bins, const char *numbers,
                         th_dtype dtype, const char *weights, long count)
{
    long prefetching = bins > MOST_CACHED_SUMS ? count - SUMS_AHEAD : 0;
#pragma GCC unroll 4
    for (long i = 0; i < count; i++) {
        unsigned long bin = bin_at(size, numbers, i);
        if (i < prefetching)
            th_prefetch((char *)sums, bin_at(size, numbers, i + SUMS_AHEAD) * sizeof *sums);
        if (__builtin_expect(bin < bins, 1))
            sums[bin] += th_load_double(dtype, weights + i * th_item_size(dtype));
    }
}

static void add_weights(double *sums, unsigned long bins, const th_view *src,
                        const th_view *weights)
{
    th_loop loops[2];
    th_elements from[] = {th_elements_of(&loops[0], src, true),
                          th_elements_of(&loops[1], weights, true)};
    th_block_reader readers[2];
    for (int i = 0; i < 2; i++)
        th_start_reading(&readers[i], &from[i], 0, from[0].count);
    memset(sums, 0, bins * sizeof *sums);
    th_dtype dtype = weights->dtype == TH_Float ? TH_Float : TH_Double;
    for (const char *numbers; (numbers = th_read_block(&readers[0], src->dtype));) {
        const char *addends = th_read_block(&readers[1], dtype);
        long count = readers[0].count;
        TH_WITH_SIZE(th_item_size(src->dtype),
                     dtype == TH_Float
                         ? add_block(SIZE, sums, bins, numbers, TH_Float, addends, count)
                         : add_block(SIZE, sums, bins, numbers, TH_Double, addends, count));
    }
}

th_status th_bincount(const th_view *dst, const th_view *src, const th_view *weights)
{
    long bins = dst->dim[0].size;
    if (th_view_count(src) == 0 || bins == 0) {
        clear(dst);
        return TH_OK;
    }
    if (!weights)
        return tally(dst, src, NULL);
    if (dst->dtype == TH_Double) {
        add_weights((double *)th_view_data(dst), bins, src, weights);
        return TH_OK;
    }
    double *sums;
    TH_TRY(th_alloc_array(&sums, bins, sizeof *sums));
    add_weights(sums, bins, src, weights);
    TH_BEST(th_convert)(dst->dtype, th_view_data(dst), TH_Double, (char *)sums, bins, NULL);
    th_free(sums);
    return TH_OK;
}
