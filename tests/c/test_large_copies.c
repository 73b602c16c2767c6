/* Copies too large for the cache, which take the streaming and prefetching paths. */
#include "base/cpu.h"
#include "harness/layouts.h"

/* Read and written together. No cache counts as more than 32 MiB. */
enum { BEYOND_ANY_CACHE = 41 << 20, BEYOND_A_CORES_CACHE = 2100 << 10 };

static long count_beyond_cache(element_type to, element_type from)
{
    return BEYOND_ANY_CACHE / (item_sizes[to] + item_sizes[from]) + 13;
}

TEST(dense_copies_past_40_mb)
{
    element_type pairs[][2] = {{FLOAT, FLOAT}, {FLOAT, BYTE}, {HALF, FLOAT}, {INT, DOUBLE}};
    for (long i = 0; i < COUNT(pairs); i++) {
        th_cpu.prefers_streaming = th_cpu.can_stream && i != 1;
        long count = count_beyond_cache(pairs[i][0], pairs[i][1]);
        check_copy(at_offset(vector(pairs[i][0], count, 1), i), vector(pairs[i][1], count, 1));
    }
}

TEST(strided_and_repeated_sources_past_40_mb)
{
    long count = count_beyond_cache(DOUBLE, FLOAT);
    check_copy(vector(DOUBLE, count, 1), vector(FLOAT, count, 2));
    check_copy(vector(DOUBLE, count, 2), vector(FLOAT, count, 1));
    check_copy(at_offset(vector(LONG, 2 * count, 1), 1), at_offset(vector(SHORT, 2 * count, 0), 7));
}

TEST(transposes_past_40_mb)
{
    check_copy(matrix(FLOAT, 2311, 2333), transposed(FLOAT, 2311, 2333));
    check_copy(matrix(DOUBLE, 1321, 2048), transposed(DOUBLE, 1321, 2048));
    check_copy(matrix(DOUBLE, 1901, 1907), transposed(FLOAT, 1901, 1907));
    check_copy(matrix(FLOAT, 3, 2900003), transposed(BYTE, 3, 2900003));
}

TEST(overlapping_copies_past_40_mb)
{
    check_overlapping_copy(matrix(LONG, 1643, 1643), transposed(LONG, 1643, 1643));
    check_overlapping_copy(at_offset(vector(LONG, 2700001, 1), 1), vector(LONG, 2700001, 1));
}

/* The tests below shrink the shared cache, to take the same paths in less time. */
typedef enum { FITS_SHARED_CACHE, PREFETCHES, STREAMS, REGIMES } regime;

static void enter(regime wanted)
{
    th_cpu.cache_bytes = wanted == FITS_SHARED_CACHE ? 1L << 40 : 1;
    th_cpu.prefers_streaming = wanted == STREAMS && th_cpu.can_stream;
}

/* The number of rows of `length` elements that is just too much for a core's own cache. */
static long rows_beyond_core(long bytes_per_element, long length)
{
    return BEYOND_A_CORES_CACHE / bytes_per_element / length + 1;
}

/* One type of each size. Moving data depends on nothing else. */
static const element_type sized[] = {BYTE, HALF, FLOAT, LONG};

/* The odd pitch starts the rows at every alignment, and leaves gaps between them. */
static void check_rows(element_type to, element_type from, long length, long stride, long skew)
{
    long rows = rows_beyond_core(item_sizes[to] + (stride ? item_sizes[from] : 0), length);
    check_copy((layout){to, .size = {rows, length}, .stride = {(length + 2) | 1, 1}, .skew = skew},
               (layout){from, .size = {rows, length}, .stride = {stride * length + 1, stride}});
}

TEST(streamed_rows_convert_for_every_pair_and_alignment)
{
    enter(STREAMS);
    FOR_EACH_PAIR(to, from)
        check_rows(to, from, 601, 1, 0);
}

TEST(long_dense_strided_and_repeated_rows_arrive_in_every_regime)
{
    for (regime each = 0; each < REGIMES; each++)
        for (long t = 0; t < COUNT(sized); t++)
            for (long stride = 0; stride <= 2; stride++) {
                enter(each);
                check_rows(sized[t], sized[(t + each) % COUNT(sized)], 1201, stride, 0);
            }
}

TEST(streamed_rows_may_start_at_any_byte)
{
    enter(STREAMS);
    for (long stride = 0; stride <= 2; stride++) {
        check_rows(DOUBLE, DOUBLE, 301, stride, 3);
        check_rows(FLOAT, DOUBLE, 301, stride, 1);
    }
}

static void check_transpose(element_type to, element_type from, long columns, long gap, long skew)
{
    long rows = rows_beyond_core(item_sizes[to] + item_sizes[from], columns);
    layout dst = matrix(to, rows, columns);
    dst.stride[0] += gap;
    dst.skew = skew;
    check_copy(dst, transposed(from, rows, columns));
}

TEST(large_transposes_convert_between_every_two_sizes)
{
    for (long t = 0; t < COUNT(sized); t++)
        for (long f = 0; f < COUNT(sized); f++) {
            enter(STREAMS);
            check_transpose(sized[t], sized[f], 1087, 0, 0);
            check_transpose(sized[t], sized[f], 2048, 0, 8 * f);
            enter(FITS_SHARED_CACHE);
            check_transpose(sized[t], sized[f], 515, 0, 0);
        }
}

TEST(large_transposes_take_any_pitch_and_alignment)
{
    enter(STREAMS);
    for (long t = 0; t < COUNT(sized); t++) {
        check_transpose(sized[t], sized[t], 4099, 5, 24);
        check_transpose(sized[t], sized[t], 1087, 1, 40);
        check_transpose(sized[t], sized[t], 1025, 0, 1);
        check_transpose(sized[t], sized[t], 40, 0, 0);
        check_transpose(sized[t], sized[t], 40, 3, 0);
    }
}

TEST(thin_transposes_arrive_streamed_or_prefetched)
{
    for (regime each = PREFETCHES; each <= STREAMS; each++)
        for (long t = 0; t < COUNT(sized); t++) {
            enter(each);
            long length = rows_beyond_core(item_sizes[sized[t]] + sizeof(float), 3);
            check_copy(matrix(FLOAT, 3, length), transposed(sized[t], 3, length));
            check_copy(matrix(sized[t], length, 3), transposed(FLOAT, length, 3));
        }
}

TEST(large_transpose_needs_no_memory_to_succeed)
{
    enum { ROWS = 467, COLUMNS = 601 };
    enter(STREAMS);
    THSetNumThreads(1);
    THFloatTensor *src = TENSOR(THFloatTensor_newTranspose(counting_matrix(COLUMNS, ROWS), 0, 1));
    THFloatTensor *dst = counting_matrix(ROWS, COLUMNS);
    fail_allocation(1, true);
    THFloatTensor_copy(dst, src);
    fail_allocation(0, false);
    for (long i = 0; i < ROWS * COLUMNS; i++)
        CHECK_EQUAL(dst->storage->data[i], i % COLUMNS * ROWS + i / COLUMNS);
}
