/* One pass over a reduction tile: feeds its elements to the kernels, whatever their dtype and
 * layout. */
#pragma once

#include "ops/reduce/kernels/transform.h"
#include "ops/reduce/tiling.h"

typedef struct {
    th_acc_op op;
    /* Applied to each element first. TH_MAP_EXP subtracts its accumulator's center before that. */
    th_map_kind map;
    double power;
    bool saves; /* the mapped elements, at `save_offset` from the input */
    ptrdiff_t save_offset;
} th_pass;

/* Whether kernels take elements of this dtype as they are. */
static inline bool th_pass_reads(const th_pass *pass, th_dtype dtype)
{
    return (dtype == pass->op.dtype || (dtype == TH_UInt64 && pass->op.dtype == TH_Long)) &&
           !pass->map;
}

/* Storage for `count` accumulators of any kind. */
#define TH_ACC_BUFFER(count)                                                                       \
    struct {                                                                                       \
        _Alignas(TH_CACHE_LINE) double values[(count) + TH_ACC_PADDING];                           \
        double extras[(count) + TH_ACC_PADDING];                                                   \
    }

/* Leaves a final value in the accumulator of each of the tile's results. */
void th_accumulate_tile(const th_reduction_tile *tile, const th_pass *pass,
                        const th_accumulators *acc);

/* The pass for max or min, which propagates NaN. */
th_pass th_minmax_pass(th_dtype dtype, bool is_min);
/* The same for absolute values, of a floating dtype. */
th_pass th_abs_minmax_pass(th_dtype dtype, bool is_min);

/* Runs one of those two passes, and converts its results to doubles. `acc` is scratch space. */
void th_minmax_as_doubles(double *dst, const th_reduction_tile *tile, th_pass pass,
                          const th_accumulators *acc);
