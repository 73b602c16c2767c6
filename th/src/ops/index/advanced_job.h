/* What the advanced_*.c files share. Values are read from the indexed operand or written to it, and
 * have the selection's shape. */
#pragma once

#include "ops/index/kernels/update.h"
#include "ops/index/selection.h"

enum { TH_INDEXED, TH_VALUES };

typedef struct {
    th_selection *selection;
    bool writing;
    th_update update;
    bool threaded;  /* false if the indexed operand may have internal overlap */
    th_loop kept;   /* both operands, over the dimensions that no index covers; merged */
    th_loop values; /* the values alone, over the indices' dimensions; merged */
} th_indexing_job;

/* Whether axis 0 is contiguous in both operands. */
static inline bool th_has_blocks(const th_loop *kept)
{
    long size = th_item_size(kept->dtype[TH_INDEXED]);
    const th_axis *axis = kept->axis;
    return axis->size == 1 || (axis->step[TH_INDEXED] == size && axis->step[TH_VALUES] == size);
}

/* The byte offset among the values that goes with the i-th index. */
static inline long th_value_offset(const th_loop *values, long i)
{
    long offset = 0;
    int a = 0;
    for (; a < values->rank - 1; i /= values->axis[a++].size)
        offset += i % values->axis[a].size * values->axis[a].step[0];
    return offset + i * values->axis[a].step[0];
}

/* From so many terms for each element, on average, Floats and the parts of ComplexFloats are
 * accumulated as Double. Fewer lose little, and would not repay the time. The C interface adds in
 * Float, as Torch7 does. */
enum { TH_LONG_SUM = 4096 };

static inline bool th_is_long_sum(th_update update, const th_view *totals, const th_view *terms)
{
    bool adds_parts = totals->dtype == TH_ComplexFloat &&
                      th_load_float(TH_Float, update.factor.bytes + sizeof(float)) == 0;
    return update.operation == TH_UPDATE_ADD && (totals->dtype == TH_Float || adds_parts) &&
           th_view_count(terms) / TH_LONG_SUM >= th_view_count(totals);
}

/* Runs any job whose selection has lists. Reorders the axes of `kept`. */
void th_run_indexing(th_indexing_job *job);

/* Runs a job that adds to 16-bit floats, or multiplies them, and rounds each element once. Its
 * selection has lists and elements. The first function gives the size of `scratch`, in longs. */
long th_accumulate_half_scratch(const th_selection *selection);
void th_accumulate_half(const th_indexing_job *job, long *scratch);

/* The same for a long sum of Floats. */
long th_accumulate_double_scratch(const th_selection *selection);
void th_accumulate_double(const th_indexing_job *job, double *scratch);
