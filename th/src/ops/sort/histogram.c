#include "ops/sort/histogram.h"

#include <float.h>

#include "base/memory.h"
#include "core/element.h"
#include "core/parallel.h"
#include "ops/copy/kernels/convert.h"
#include "ops/copy/strided_copy.h"
#include "ops/sort/kernels/bins.h"
#include "ops/sort/key_reader.h"

enum {
    WORK_PER_ELEMENT = 16,
    MAX_CACHED_SUMS = 1 << 17,
    PREFETCH_DISTANCE = 48,
    ELEMENTS_PER_TABLE_ENTRY = 8, /* fewer do not pay for a table of a thread's own */
    ELEMENTS_PER_CELL = 16,
    MAX_EXTRA_CELLS = 16384,
};

/* Equal bins, or else a grid of equal cells, each of which leaves only a few edges to search. */
typedef struct {
    th_binning equal;
    const double *inner_edges; /* all but the first and the last, or NULL */
    const long *first_edges;   /* to search in each cell, from cell -1 */
    long window;               /* how many to search */
} bin_finder;

typedef struct {
    th_elements src;
    const bin_finder *finder; /* or NULL, if the elements are bin indices */
    long bins;
    long chunks;
    int64_t *first_table;
    int64_t *other_tables;
} count_job;

/* Tables are a cache line apart, to avoid false sharing. */
static long table_pitch(const count_job *job)
{
    return job->bins + TH_CACHE_LINE / sizeof(int64_t);
}

static int64_t *table_of(const count_job *job, long chunk)
{
    return chunk ? job->other_tables + chunk * table_pitch(job) - job->bins : job->first_table;
}

/* Turns cells into bins, a step of every search at a time. */
TH_INLINE void search_edges(long size, th_dtype dtype, const bin_finder *finder, void *indices,
                            const char *src, long count)
{
    const long *first_edges = finder->first_edges;
    long bins[TH_SORT_BLOCK];
    for (long candidates = finder->window + 1, first = true; first || candidates > 1;
         first = false) {
        long half = candidates / 2;
        const double *edges = finder->inner_edges + half - 1;
        candidates -= half;
#pragma GCC unroll 2
        for (long i = 0; i < count; i++) {
            long cell = th_key_at(size, indices, i), bin = first ? first_edges[cell] : bins[i];
            bin +=
                half & -(long)(edges[bin] <= th_load_double(dtype, src + i * th_item_size(dtype)));
            if (candidates > 1)
                bins[i] = bin;
            else
                th_set_key(size, indices, i, bin | cell >> 63);
        }
    }
}

/* As th_find_bins. */
static bool find_bins(const bin_finder *finder, void *indices, const char *src, long count)
{
    bool all_inside = TH_WIDEST(th_find_bins)(indices, src, count, &finder->equal);
    long size = th_bin_index_size(&finder->equal);
    if (finder->inner_edges && finder->equal.dtype == TH_Float)
        TH_BY_KEY_SIZE(search_edges, size, TH_Float, finder, indices, src, count);
    else if (finder->inner_edges)
        TH_BY_KEY_SIZE(search_edges, size, TH_Double, finder, indices, src, count);
    return all_inside;
}

/* The bounds are checked again, since another thread may have changed the input. */
TH_INLINE void count_block(long size, int64_t *table, unsigned long bins, const char *indices,
                           long count)
{
#pragma GCC unroll 8
    for (long i = 0; i < count; i++) {
        unsigned long bin = th_load_unsigned(size, indices + i * size);
        if (__builtin_expect(bin < bins, 1))
            table[bin]++;
    }
}

static void count_chunks(void *context, long chunk, long end)
{
    const count_job *job = context;
    th_dtype dtype = job->finder ? job->finder->equal.dtype : job->src.order.dtype;
    long size = job->finder ? th_bin_index_size(&job->finder->equal) : th_item_size(dtype);
    long chunk_size = th_ceil_div(job->src.count, job->chunks);
    int64_t indices[TH_SORT_BLOCK], *table = table_of(job, chunk);
    for (long other = chunk; other < end; other++)
        memset(table_of(job, other), 0, job->bins * sizeof *table);

    th_block_reader reader;
    th_start_reading(&reader, &job->src, th_min(chunk * chunk_size, job->src.count),
                     th_min(end * chunk_size, job->src.count));
    for (const char *block; (block = th_read_block(&reader, dtype));) {
        long count = reader.count;
        if (job->finder) {
            char *found = (char *)indices;
            if (!find_bins(job->finder, found, block, count))
                count = TH_WIDEST(th_filter_keys)(size, found, found, count,
                                                  (th_key_range){0, job->bins - 1}, &(long){0});
            block = found;
        }
        TH_WITH_REAL_SIZE(size, count_block(SIZE, table, job->bins, block, count));
    }
}

static void clear(const th_view *dst)
{
    if (dst->dim[0].size > 0)
        memset(th_view_data(dst), 0, dst->dim[0].size * th_item_size(dst->dtype));
}

static th_status count_into_bins(const th_view *dst, const th_view *src, const bin_finder *finder)
{
    th_loop loop;
    count_job job = {th_elements_of(&loop, src, false), finder, .bins = dst->dim[0].size};
    long work = th_work(job.src.count, WORK_PER_ELEMENT);
    long worthwhile =
        th_min(work / TH_WORK_PER_THREAD, job.src.count / ELEMENTS_PER_TABLE_ENTRY / job.bins);
    job.chunks = th_max(1, th_min(worthwhile, th_thread_count()));

    bool in_place = dst->dtype == TH_Long;
    int64_t *memory;
    TH_TRY(th_alloc_array(&memory, (job.chunks - in_place) * table_pitch(&job), sizeof *memory));
    job.first_table = in_place ? (int64_t *)th_view_data(dst) : memory;
    job.other_tables = in_place ? memory : memory + job.bins;
    th_parallel_for(job.chunks, work, count_chunks, &job);

    for (long chunk = 1; chunk < job.chunks; chunk++)
        for (long bin = 0; bin < job.bins; bin++)
            job.first_table[bin] += table_of(&job, chunk)[bin];
    if (!in_place)
        TH_BEST(th_convert)(dst->dtype, th_view_data(dst), TH_Long, (char *)memory, job.bins, NULL);
    th_free(memory);
    return TH_OK;
}

static th_key_range key_range_of(const th_view *src)
{
    th_loop loop;
    th_elements all = th_elements_of(&loop, src, false);
    return th_range_of_keys(&all, NULL);
}

static double value_of_key(th_dtype dtype, int64_t key)
{
    th_element stored, value;
    th_set_key(th_key_size(dtype), &stored, 0, key);
    TH_WIDEST(th_decode_keys)((th_sort_order){dtype, false}, value.bytes, &stored, 1);
    return th_load_double(dtype, &value);
}

static double rounded(th_dtype dtype, double number)
{
    th_element value;
    th_convert_element(dtype, &value, TH_Double, &number);
    return th_load_double(dtype, &value);
}

/* `bound` moved by 1 in `direction`, or to the next float if it is too large for that to show. */
static double widened(th_dtype dtype, double bound, double direction)
{
    double largest = dtype == TH_Double ? DBL_MAX : FLT_MAX;
    if (rounded(dtype, bound + direction) != bound)
        return rounded(dtype, bound + direction);
    return dtype == TH_Double ? nextafter(bound, direction * largest)
                              : nextafterf(bound, direction * largest);
}

th_status th_histc(const th_view *dst, const th_view *src, double low, double high,
                   th_bin_edges edges)
{
    bool empty = th_view_count(src) == 0, is_point = low == high;
    if (is_point && !empty) {
        th_key_range range = key_range_of(src);
        low = value_of_key(src->dtype, range.low);
        high = value_of_key(src->dtype, range.high);
        is_point = low == high;
    }
    th_binning binning = {src->dtype == TH_Double ? TH_Double : TH_Float,
                          dst->dim[0].size,
                          rounded(src->dtype, low),
                          rounded(src->dtype, high),
                          1,
                          edges == TH_TORCH7_EDGES};
    if (!isfinite(binning.low) || !isfinite(binning.high))
        return th_fail(TH_EVALUE, "the range %g to %g is not finite in pyth.%s", low, high,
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
    return count_into_bins(dst, src, &(bin_finder){.equal = binning});
}

th_status th_count_bins(long *bins, const th_view *src)
{
    *bins = 0;
    if (th_view_count(src) == 0)
        return TH_OK;
    th_key_range range = key_range_of(src);
    int64_t bias = th_key_bias(src->dtype);
    if (range.low < bias)
        return th_fail(TH_EVALUE, "elements must be non-negative, got %ld", (long)range.low);
    unsigned long max = (unsigned long)range.high - bias;
    if (max >= LONG_MAX)
        return th_fail(TH_EOVERFLOW, "the element %lu needs too many bins", max);
    *bins = max + 1;
    return TH_OK;
}

TH_INLINE void add_block(long size, double *sums, unsigned long bins, const char *indices,
                         th_dtype dtype, const char *weights, long count)
{
    long prefetching = bins > MAX_CACHED_SUMS ? count - PREFETCH_DISTANCE : 0;
#pragma GCC unroll 4
    for (long i = 0; i < count; i++) {
        unsigned long bin = th_load_unsigned(size, indices + i * size);
        if (i < prefetching)
            th_prefetch((char *)sums,
                        th_load_unsigned(size, indices + (i + PREFETCH_DISTANCE) * size) *
                            sizeof *sums);
        if (__builtin_expect(bin < bins, 1))
            sums[bin] += th_load_double(dtype, weights + i * th_item_size(dtype));
    }
}

static void add_weights(double *sums, unsigned long bins, const th_view *src,
                        const bin_finder *finder, const th_view *weights)
{
    int64_t found[TH_SORT_BLOCK];
    th_dtype read_as = finder ? finder->equal.dtype : src->dtype;
    long size = finder ? th_bin_index_size(&finder->equal) : th_item_size(src->dtype);
    th_loop loops[2];
    th_elements from[] = {th_elements_of(&loops[0], src, true),
                          th_elements_of(&loops[1], weights, true)};
    th_block_reader readers[2];
    for (int i = 0; i < 2; i++)
        th_start_reading(&readers[i], &from[i], 0, from[0].count);
    memset(sums, 0, bins * sizeof *sums);
    th_dtype dtype = weights->dtype == TH_Float ? TH_Float : TH_Double;
    for (const char *indices; (indices = th_read_block(&readers[0], read_as));) {
        const char *addends = th_read_block(&readers[1], dtype);
        long count = readers[0].count;
        if (finder) {
            find_bins(finder, found, indices, count);
            indices = (char *)found;
        }
        TH_WITH_REAL_SIZE(size,
                          dtype == TH_Float
                              ? add_block(SIZE, sums, bins, indices, TH_Float, addends, count)
                              : add_block(SIZE, sums, bins, indices, TH_Double, addends, count));
    }
}

static th_status fill_bins(const th_view *dst, const th_view *src, const bin_finder *finder,
                           const th_view *weights)
{
    long bins = dst->dim[0].size;
    if (th_view_count(src) == 0 || bins == 0) {
        clear(dst);
        return TH_OK;
    }
    if (!weights)
        return count_into_bins(dst, src, finder);
    if (dst->dtype == TH_Double) {
        add_weights((double *)th_view_data(dst), bins, src, finder, weights);
        return TH_OK;
    }
    double *sums;
    TH_TRY(th_alloc_array(&sums, bins, sizeof *sums));
    add_weights(sums, bins, src, finder, weights);
    TH_BEST(th_convert)(dst->dtype, th_view_data(dst), TH_Double, (char *)sums, bins, NULL);
    th_free(sums);
    return TH_OK;
}

th_status th_bincount(const th_view *dst, const th_view *src, const th_view *weights)
{
    return fill_bins(dst, src, NULL, weights);
}

/* Rounding keeps the order, so an edge in an earlier cell than an element's is below it, and one in
 * a later cell is above it. */
static TH_NOINLINE void index_edges(bin_finder *finder, long *first_edges, long count)
{
    long cells = finder->equal.bins, size = th_bin_index_size(&finder->equal);
    th_elements edges = {{TH_Double, false}, (const char *)finder->inner_edges, count, NULL};
    int64_t found[TH_SORT_BLOCK];
    th_block_reader reader;
    memset(first_edges - 1, 0, (cells + 1) * sizeof *first_edges);
    th_start_reading(&reader, &edges, 0, count);
    for (const char *block; (block = th_read_block(&reader, finder->equal.dtype));) {
        TH_WIDEST(th_find_bins)(found, block, reader.count, &finder->equal);
        for (long i = 0; i < reader.count; i++)
            finder->window = th_max(finder->window, ++first_edges[th_key_at(size, found, i)]);
    }
    for (long cell = 0, before = 0; cell < cells; cell++) {
        long inside = first_edges[cell];
        first_edges[cell] = th_min(before, count - finder->window);
        before += inside;
    }
    finder->first_edges = first_edges;
}

th_status th_histogram(const th_view *dst, const th_view *src, const th_view *edges,
                       const th_view *weights)
{
    long bins = dst->dim[0].size;
    long cells = th_max(2 * bins, th_min(th_view_count(src) / ELEMENTS_PER_CELL, MAX_EXTRA_CELLS));
    double *bounds;
    TH_TRY(th_alloc_array(&bounds, bins + 1 + cells + 1, 8));
    th_copy_1d(TH_Double, bounds, sizeof *bounds, edges->dtype, th_view_data(edges),
               edges->dim[0].stride * th_item_size(edges->dtype), bins + 1);
    th_status status = TH_OK;
    for (long i = 0; i < bins && status == TH_OK; i++)
        if (!(bounds[i] <= bounds[i + 1]))
            status = th_fail(TH_EVALUE, "the edges must ascend, but %g follows %g", bounds[i + 1],
                             bounds[i]);
    if (status == TH_OK) {
        bin_finder finder = {.equal = {src->dtype == TH_Double ? TH_Double : TH_Float, cells,
                                       bounds[0], bounds[bins], 1, true},
                             .inner_edges = bounds + 1};
        index_edges(&finder, (long *)(bounds + bins + 1) + 1, bins - 1);
        status = fill_bins(dst, src, &finder, weights);
    }
    th_free(bounds);
    return status;
}
