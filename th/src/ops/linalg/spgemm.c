#include "ops/linalg/spgemm.h"

#include <stdlib.h>

#include "base/memory.h"

enum { LEFT, RIGHT, RESULT };

/* From one column in this many, a scan of all the columns is quicker than a sort. */
enum { SPARSEST_SCANNED = 32 };
enum { PREFETCH_DISTANCE = 8 };

typedef struct {
    long begin, end;
} range;

/* The left entries in the row that starts at `entry`. */
static range row_from(const th_sparse_matmul *job, long entry)
{
    long end = entry + 1;
    while (end < job->counts[LEFT] && job->left_rows[end] == job->left_rows[entry])
        end++;
    return (range){entry, end};
}

/* For each column, the last of the result's entries so far that lay in it. */
static th_status new_entry_table(long **entry_in, long width)
{
    TH_TRY(th_alloc_array(entry_in, width, sizeof **entry_in));
    for (long column = 0; column < width; column++)
        (*entry_in)[column] = -1;
    return TH_OK;
}

/* Short rows would otherwise wait for one cache miss after another. */
TH_INLINE void prefetch_after(const th_sparse_matmul *job, long left, const long *entry_in)
{
    if (left + 2 * PREFETCH_DISTANCE >= job->counts[LEFT])
        return;
    long near = job->begins[left + PREFETCH_DISTANCE];
    __builtin_prefetch(&job->right_columns[job->begins[left + 2 * PREFETCH_DISTANCE]]);
    if (near < job->counts[RIGHT])
        __builtin_prefetch(&entry_in[job->right_columns[near]]);
}

/* Numbers from `first` the columns that a row of the result has, in the order that they are met,
 * and returns the next number. */
static long find_columns(const th_sparse_matmul *job, range row, long *entry_in, long first)
{
    const long *columns = job->right_columns;
    long next = first, *found = job->columns;
    for (long left = row.begin; left < row.end; left++) {
        prefetch_after(job, left, entry_in);
        for (long i = job->begins[left], end = job->ends[left]; i < end; i++) {
            if (entry_in[columns[i]] >= first)
                continue;
            if (found)
                found[next] = columns[i];
            entry_in[columns[i]] = next++;
        }
    }
    return next;
}

static int compare(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static void sort_columns(long *columns, range entries, const long *entry_in, long width)
{
    if (entries.end - entries.begin < 2)
        return;
    if (entries.end - entries.begin <= width / SPARSEST_SCANNED) {
        qsort(columns + entries.begin, entries.end - entries.begin, sizeof *columns, compare);
        return;
    }
    for (long column = 0, next = entries.begin; next < entries.end; column++) {
        columns[next] = column;
        next += entry_in[column] >= entries.begin;
    }
}

th_status th_sparse_matmul_pattern(th_sparse_matmul *job)
{
    long *entry_in;
    TH_TRY(new_entry_table(&entry_in, job->width));
    range row = {0}, entries = {0};
    while (row.end < job->counts[LEFT]) {
        row = row_from(job, row.end);
        entries = (range){entries.end, find_columns(job, row, entry_in, entries.end)};
        job->row_ends[row.begin] = entries.end;
        if (!job->columns)
            continue;
        sort_columns(job->columns, entries, entry_in, job->width);
        for (long i = entries.begin; i < entries.end; i++)
            job->rows[i] = job->left_rows[row.begin];
    }
    job->counts[RESULT] = entries.end;
    th_free(entry_in);
    return TH_OK;
}

#define ACCUMULATE(Type)                                                                           \
    do {                                                                                           \
        Type *a = job->values[LEFT], *b = job->values[RIGHT], *c = job->values[RESULT];            \
        for (long i = job->begins[left]; i < job->ends[left]; i++)                                 \
            if (target == RESULT)                                                                  \
                c[entry_in[columns[i]]] += a[left] * b[i];                                         \
            else if (target == RIGHT)                                                              \
                b[i] += a[left] * c[entry_in[columns[i]]];                                         \
            else                                                                                   \
                a[left] += b[i] * c[entry_in[columns[i]]];                                         \
    } while (0)

static void accumulate(const th_sparse_matmul *job, th_dtype dtype, int target, long left,
                       const long *entry_in)
{
    const long *columns = job->right_columns;
    prefetch_after(job, left, entry_in);
    if (dtype == TH_Float)
        ACCUMULATE(float);
    else if (dtype == TH_Double)
        ACCUMULATE(double);
    else
        ACCUMULATE(unsigned long);
}

th_status th_sparse_matmul_values(const th_sparse_matmul *job, th_dtype dtype, int target)
{
    if (dtype != TH_Float && dtype != TH_Double && dtype != TH_Long)
        return th_fail(TH_ETYPE, "not defined for pyth.%s", th_dtypes[dtype].name);
    long *entry_in, entry = 0;
    TH_TRY(new_entry_table(&entry_in, job->width));
    for (range row = {0}; row.end < job->counts[LEFT];) {
        row = row_from(job, row.end);
        for (; entry < job->row_ends[row.begin]; entry++)
            entry_in[job->columns[entry]] = entry;
        for (long left = row.begin; left < row.end; left++)
            accumulate(job, dtype, target, left, entry_in);
    }
    th_free(entry_in);
    return TH_OK;
}
