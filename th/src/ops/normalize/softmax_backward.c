/* Like a normalization's derivative, this is a sum over each slice and then a pointwise formula. */
#include "ops/normalize/softmax_backward.h"

#include <math.h>
#include <string.h>

#include "ops/normalize/tiles.h"
#include "simd/reals.h"

/* A slice that was all -inf is all NaN, which must not reach the input if nothing used it. */
static bool is_unused_nan(const th_cell_block *block, long cell)
{
    long first = cell * block->length;
    if (!isnan(th_get_real(block->dtype, block->src, first)))
        return false;
    for (long row = 0; row < block->rows; row++)
        for (long i = 0; i < block->length; i++)
            if (th_get_real(block->dtype, block->grad + row * block->pitch, first + i) != 0)
                return false;
    return true;
}

static void differentiate_tile(const th_norm_tile *tile)
{
    const th_cell_block *block = &tile->block;
    bool logarithm = *(bool *)tile->tiling->context;
    double *centers = tile->coefficients[TH_CENTER], *is_unused = tile->coefficients[TH_SCALE];
    th_norm_tile summed = *tile;
    if (logarithm)
        summed.block.src = block->grad, summed.block.grad = NULL;
    else
        summed.coefficients[TH_CENTER] = NULL;
    memset(centers, 0, block->cells * sizeof *centers);
    th_sum_tile(&summed);
    bool any_unused = false;
    for (long cell = 0; cell < block->cells; cell++) {
        centers[cell] = logarithm ? tile->sums[cell] : tile->products[cell];
        is_unused[cell] = !(fabs(centers[cell]) > 0) && is_unused_nan(block, cell);
        any_unused |= is_unused[cell] != 0;
    }
    th_map_tile(tile, logarithm ? TH_LOG_SOFTMAX_BACKWARD : TH_SOFTMAX_BACKWARD);
    long bytes = block->length * th_item_size(block->dtype);
    for (long cell = 0; any_unused && cell < block->cells; cell++)
        for (long row = 0; is_unused[cell] && row < block->rows; row++)
            memset(block->dst + row * block->pitch + cell * bytes, 0, bytes);
}

th_status th_softmax_backward(const th_view *dst, const th_view *grad, const th_view *result,
                              int dim, bool logarithm)
{
    long count = th_view_count(dst), size = dst->rank ? dst->dim[dim].size : 1, inner = 1;
    if (count == 0)
        return TH_OK;
    for (int d = dim + 1; d < dst->rank; d++)
        inner *= dst->dim[d].size;
    long outer = count / size / inner;
    th_normalization job = inner == 1
                               ? (th_normalization){dst->dtype, 1, 1, outer, size, .group = 1}
                               : (th_normalization){dst->dtype, outer, size, inner, 1, .group = 1};
    job.dst = th_view_data(dst), job.src = th_view_data(result), job.grad = th_view_data(grad);
    th_norm_tiling tiling = th_split_normalization(&job, LONG_MAX, 1);
    tiling.context = &logarithm;
    return th_visit_norm_tiles(&tiling, differentiate_tile);
}
