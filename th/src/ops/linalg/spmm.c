#include "ops/linalg/spmm.h"

#include "core/parallel.h"
#include "ops/linalg/kernels/spmm.h"

/* Threads that split the rows each read every index, which narrow rows do not repay. */
enum { ROW_BYTES_PER_THREAD = 16 };

typedef struct {
    th_entry_operands operands;
    void (*kernel)(const th_entry_operands *, const th_entries *);
    const long *rows, *columns;
    long count, left_rows, right_rows;
    long parts;
} job;

static job job_of(const th_spmm_operands *of)
{
    return (job){
        .operands = {of->values->dtype, of->left->dtype != of->values->dtype, of->left->dim[1].size,
                     th_view_data(of->left), th_view_data(of->right), th_view_data(of->values)},
        .rows = (const long *)th_view_data(of->rows),
        .columns = (const long *)th_view_data(of->columns),
        .count = of->values->dim[0].size,
        .left_rows = of->left->dim[0].size,
        .right_rows = of->right->dim[0].size,
    };
}

static long row_bytes(const job *self)
{
    return self->operands.width * th_item_size(self->operands.dtype);
}

/* Processes the entries from `begin` to `end` whose row is one of the `rows` from `first`. */
static void run(const job *self, long begin, long end, unsigned long first, unsigned long rows)
{
    const volatile long *row_of = self->rows, *column_of = self->columns; /* so read only once */
    unsigned long width = self->operands.width, columns = self->right_rows;
    th_entries batch;
    while (begin < end) {
        long kept = 0;
        for (long stop = th_min(end, begin + TH_ENTRY_BATCH); begin < stop; begin++) {
            unsigned long row = row_of[begin], column = column_of[begin];
            batch.left[kept] = row * width;
            batch.right[kept] = column * width;
            batch.index[kept] = begin;
            kept += (row - first < rows) & (column < columns);
        }
        batch.count = kept;
        self->kernel(&self->operands, &batch);
    }
}

/* One thread adds up each row, in the entries' order, so threads never change a sum. */
static void run_rows(void *context, long begin, long end)
{
    const job *self = context;
    long each = th_ceil_div(self->left_rows, self->parts);
    long first = begin * each, last = th_min(end * each, self->left_rows);
    if (first < last)
        run(self, 0, self->count, first, last - first);
}

static void run_entries(void *context, long begin, long end)
{
    const job *self = context;
    run(self, begin, end, 0, self->left_rows);
}

void th_spmm(const th_spmm_operands *operands)
{
    job self = job_of(operands);
    self.kernel = TH_BEST(th_spmm_entries);
    self.parts = th_max(1, th_min(th_thread_count(), row_bytes(&self) / ROW_BYTES_PER_THREAD));
    th_parallel_for(self.parts, th_work(self.count, 2 * row_bytes(&self)), run_rows, &self);
}

void th_sddmm(const th_spmm_operands *operands)
{
    job self = job_of(operands);
    self.kernel = TH_BEST(th_sddmm_entries);
    th_parallel_for(self.count, th_work(self.count, 2 * row_bytes(&self)), run_entries, &self);
}
