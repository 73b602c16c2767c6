#include "ops/sparse_matmul.h"

#include <stdlib.h>

#include "base/memory.h"

enum { LEFT, RIGHT, RESULT };

/* From one column in this many, a scan of all the columns is quicker than a sort. */
enum { SPARSEST_SCANNED = 32 };

typedef struct {
    long begin, end;
} range;

static long row_end(const th_coo *matrix, long entry, long row)
{
    while (entry < matrix->count && matrix->rows[entry] == row)
        entry++;
    return entry;
}

/* The first entry whose row is above `row`. */
static long first_above(const th_coo *matrix, long row)
{
    long low = 0, high = matrix->count;
    while (low < high) {
        long middle = low + (high - low) / 2;
        if (matrix->rows[middle] > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The entries of the right factor that one of the left multiplies. */
static range partners(const th_sparse_matmul *job, long entry)
{
    long row = job->matrix[LEFT].columns[entry];
    long begin = first_above(&job->matrix[RIGHT], row - 1);
    return (range){begin, row_end(&job->matrix[RIGHT], begin, row)};
}

/* For each column, the last of the result's entries so far that lay in it. */
static th_status new_entry_table(long **entry_in, long width)
{
    TH_TRY(th_alloc_array(entry_in, width, sizeof **entry_in));
    for (long column = 0; column < width; column++)
        (*entry_in)[column] = -1;
    return TH_OK;
}

/* Numbers from `first` the columns that a row of the result has, and gives the next number. They
 * are also listed in `found`, if there is one, in the order that they were met. */
static long find_columns(const th_sparse_matmul *job, range row, long *entry_in, long first,
                         long *found)
{
    const long *columns = job->matrix[RIGHT].columns;
    long next = first;
    for (long left = row.begin; left < row.end; left++) {
        range right = partners(job, left);
        for (long i = right.begin; i < right.end; i++) {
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
    if (entries.end - entries.begin <= width / SPARSEST_SCANNED) {
        qsort(columns + entries.begin, entries.end - entries.begin, sizeof *columns, compare);
        return;
    }
    for (long column = 0, next = entries.begin; next < entries.end; column++) {
        columns[next] = column;
        next += entry_in[column] >= entries.begin;
    }
}

static range row_from(const th_coo *matrix, long entry)
{
    return (range){entry, row_end(matrix, entry, matrix->rows[entry])};
}

th_status th_sparse_matmul_pattern(th_sparse_matmul *job)
{
    th_coo *left = &job->matrix[LEFT], *result = &job->matrix[RESULT];
    long *entry_in;
    TH_TRY(new_entry_table(&entry_in, job->width));
    range row = {0}, entries = {0};
    while (row.end < left->count) {
        row = row_from(left, row.end);
        entries.begin = entries.end;
        entries.end = find_columns(job, row, entry_in, entries.begin, result->columns);
        if (!result->columns)
            continue;
        sort_columns(result->columns, entries, entry_in, job->width);
        for (long i = entries.begin; i < entries.end; i++)
            result->rows[i] = left->rows[row.begin];
    }
    result->count = entries.end;
    th_free(entry_in);
    return TH_OK;
}

#define ACCUMULATE(Type)                                                                           \
    do {                                                                                           \
        Type *a = (Type *)job->matrix[LEFT].values + left, *b = job->matrix[RIGHT].values,         \
             *c = job->matrix[RESULT].values;                                                      \
        for (long i = right.begin; i < right.end; i++)                                             \
            if (target == RESULT)                                                                  \
                c[entry_in[columns[i]]] += *a * b[i];                                              \
            else if (target == RIGHT)                                                              \
                b[i] += *a * c[entry_in[columns[i]]];                                              \
            else                                                                                   \
                *a += b[i] * c[entry_in[columns[i]]];                                              \
    } while (0)

static void accumulate(const th_sparse_matmul *job, th_dtype dtype, int target, long left,
                       const long *entry_in)
{
    const long *columns = job->matrix[RIGHT].columns;
    range right = partners(job, left);
    if (dtype == TH_Float)
        ACCUMULATE(float);
    else if (dtype == TH_Double)
        ACCUMULATE(double);
    else
        ACCUMULATE(unsigned long);
}

th_status th_sparse_matmul_values(const th_sparse_matmul *job, th_dtype dtype, int target)
{
    const th_coo *left = &job->matrix[LEFT];
    long *entry_in;
    TH_TRY(new_entry_table(&entry_in, job->width));
    range row = {0}, entries = {0};
    while (row.end < left->count) {
        row = row_from(left, row.end);
        entries.begin = entries.end;
        entries.end = find_columns(job, row, entry_in, entries.begin, NULL);
        for (long i = entries.begin; i < entries.end; i++)
            entry_in[job->matrix[RESULT].columns[i]] = i;
        for (long i = row.begin; i < row.end; i++)
            accumulate(job, dtype, target, i, entry_in);
    }
    th_free(entry_in);
    return TH_OK;
}
