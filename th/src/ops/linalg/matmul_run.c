/* Computes the tiles of a matmul. */
#include "base/memory.h"
#include "base/openblas.h"
#include "base/scratch.h"
#include "core/element.h"
#include "ops/copy/strided_copy.h"
#include "ops/linalg/matmul_blocks.h"
#include "ops/linalg/matmul_tiling.h"

typedef struct {
    th_matmul_tiling tiling;
    char *partial_sums; /* a contiguous result for each split of k, if there are several */
} run;

static const th_axis ONCE = {.size = 1};

static th_element one_of(th_dtype dtype)
{
    return th_is_inexact(dtype) ? (th_element){.parts = {1, 0}} : (th_element){.integer = 1};
}

static void copy_matrix(th_matrix to, th_dtype to_type, th_matrix from, th_dtype from_type,
                        long rows, long columns)
{
    if (to.data == from.data)
        return;
    long to_size = th_item_size(to_type), from_size = th_item_size(from_type);
    th_axis axes[] = {{columns, {to.col_stride * to_size, from.col_stride * from_size}},
                      {rows, {to.row_stride * to_size, from.row_stride * from_size}}};
    th_copy_nd(to_type, to.data, from_type, from.data, axes, 2);
}

static th_matrix buffer_of(const th_matmul_tiling *tiling, char *scratch, int which, long rows,
                           long columns)
{
    char *data = scratch + tiling->pack_at[which];
    return tiling->packs_row_major[which] ? (th_matrix){data, columns, 1}
                                          : (th_matrix){data, 1, rows};
}

static th_matrix packed(const th_matmul_tiling *tiling, char *scratch, int which, th_matrix factor,
                        long rows, long columns)
{
    if (tiling->pack_at[which] == TH_IN_PLACE)
        return factor;
    th_matrix copy = buffer_of(tiling, scratch, which, rows, columns);
    copy_matrix(copy, tiling->job->block.dtype, factor, tiling->job->batch.dtype[which], rows,
                columns);
    return copy;
}

/* Our kernels vectorise along rows. */
static bool is_best_as_a_row(const th_gemm_block *block)
{
    return block->n == 1 && block->m >= 16 && block->matrix[TH_LEFT].row_stride == 1;
}

static void multiply_block(const th_matmul_tiling *tiling, const th_gemm_block *block)
{
    if (tiling->uses_blas && tiling->skinny) {
        th_gemm_block column = *block;
        column.n = 1;
        for (long j = 0; j < block->n; j++) {
            column.matrix[TH_RIGHT] = submatrix(block->matrix[TH_RIGHT], block->dtype, 0, j);
            column.matrix[TH_RESULT] = submatrix(block->matrix[TH_RESULT], block->dtype, 0, j);
            th_blas_gemm(&column);
        }
    } else if (tiling->uses_blas) {
        th_blas_gemm(block);
    } else if (is_best_as_a_row(block)) {
        th_gemm_block row = *block;
        th_transpose_gemm(&row);
        TH_WIDEST(th_gemm_batched)(&row, &ONCE);
    } else {
        TH_WIDEST(th_gemm_batched)(block, &ONCE);
    }
}

static void add_to_totals(double *totals, const th_gemm_block *block)
{
    const void *sums = block->matrix[TH_RESULT].data;
    bool is_single = th_to_real(block->dtype) == TH_Float;
    for (long i = 0, count = block->m * block->n * th_part_count(block->dtype); i < count; i++)
        totals[i] += is_single ? ((const float *)sums)[i] : ((const double *)sums)[i];
}

/* Loops over k. The tile's result and addend are ready for use; its factors are not yet packed. */
static void accumulate_blocks(const th_matmul_tiling *tiling, char *scratch, th_gemm_block *tile)
{
    const th_matmul_job *job = tiling->job;
    th_gemm_block block = *tile;
    long pending = 0;
    for (long term = 0; term < job->terms.size; term++) {
        long start = 0;
        do {
            th_matrix left = submatrix(tile->matrix[TH_LEFT], job->batch.dtype[TH_LEFT], 0, start);
            th_matrix right =
                submatrix(tile->matrix[TH_RIGHT], job->batch.dtype[TH_RIGHT], start, 0);
            left.data += term * job->terms.step[TH_LEFT];
            right.data += term * job->terms.step[TH_RIGHT];
            block.k = th_min(tiling->depth, tile->k - start);
            block.matrix[TH_LEFT] = packed(tiling, scratch, TH_LEFT, left, block.m, block.k);
            block.matrix[TH_RIGHT] = packed(tiling, scratch, TH_RIGHT, right, block.k, block.n);
            multiply_block(tiling, &block);

            block.matrix[TH_ADDEND] = block.matrix[TH_RESULT];
            block.has_addend = true;
            block.beta = one_of(block.dtype);
            start += block.k;
            /* A small k counts for more, since it is one more addition to the result. */
            pending += th_max(block.k, 16);
            if (tiling->totals && (pending >= TH_MAX_PARTIAL_SUM / 2 ||
                                   (start == tile->k && term == job->terms.size - 1))) {
                add_to_totals((double *)(scratch + tiling->totals), &block);
                block.has_addend = false;
                pending = 0;
            }
        } while (start < tile->k);
    }
}

static void store_sum(const th_gemm_block *block, const th_dtype *types, long row, long column,
                      th_element sum)
{
    th_matrix addend = submatrix(block->matrix[TH_ADDEND], types[TH_ADDEND], row, column);
    th_matrix result = submatrix(block->matrix[TH_RESULT], types[TH_RESULT], row, column);
    th_store_sum(block, types[TH_RESULT], result.data, types[TH_ADDEND], addend.data, sum);
}

static TH_NOINLINE void compute_tile_in_doubles(const th_matmul_tiling *tiling, char *scratch,
                                                const th_gemm_block *tile)
{
    long parts = th_part_count(tile->dtype);
    double *totals =
        memset(scratch + tiling->totals, 0, tile->m * tile->n * parts * sizeof(double));
    th_gemm_block unscaled = *tile;
    unscaled.matrix[TH_RESULT] = buffer_of(tiling, scratch, TH_RESULT, tile->m, tile->n);
    unscaled.has_addend = false;
    unscaled.alpha = one_of(tile->dtype);
    accumulate_blocks(tiling, scratch, &unscaled);
    for (long row = 0; row < tile->m; row++)
        for (long column = 0; column < tile->n; column++, totals += parts)
            store_sum(tile, tiling->job->batch.dtype, row, column,
                      (th_element){.parts = {totals[0], totals[parts - 1]}});
}

static void compute_tile(const th_matmul_tiling *tiling, char *scratch, th_gemm_block *tile)
{
    const th_dtype *types = tiling->job->batch.dtype;
    th_matrix destination = tile->matrix[TH_RESULT], *result = &tile->matrix[TH_RESULT];
    if (tiling->pack_at[TH_RESULT] != TH_IN_PLACE)
        *result = buffer_of(tiling, scratch, TH_RESULT, tile->m, tile->n);
    if (tiling->pack_at[TH_ADDEND] != TH_IN_PLACE) {
        copy_matrix(*result, tile->dtype, tile->matrix[TH_ADDEND], types[TH_ADDEND], tile->m,
                    tile->n);
        tile->matrix[TH_ADDEND] = *result;
    }
    accumulate_blocks(tiling, scratch, tile);
    copy_matrix(destination, types[TH_RESULT], *result, tile->dtype, tile->m, tile->n);
}

/* Two tiles that mirror each other take half of the upper one each, so all tiles cost the same. */
static void compute_symmetric_tile(const th_matmul_tiling *tiling, th_gemm_block *block, long row,
                                   long column)
{
    th_matrix mirror = th_transposed(block->matrix[TH_RESULT]);
    long top = th_min(row, column), left = th_max(row, column), half = tiling->rows / 2;
    long columns = th_min(tiling->columns, block->n - left);
    long rows = row == column ? columns : row < column ? half : tiling->rows - half;
    top += row > column ? half : 0;
    crop(block, tiling->job->batch.dtype, top, rows, left, columns);
    if (row == column) {
        th_blas_syrk(block);
        return;
    }
    th_blas_gemm(block);
    copy_matrix(submatrix(mirror, block->dtype, top, left), block->dtype, block->matrix[TH_RESULT],
                block->dtype, rows, columns);
}

static void compute_numbered_tile(const run *run, char *scratch, long index)
{
    const th_matmul_tiling *tiling = &run->tiling;
    const th_matmul_job *job = tiling->job;
    long row_tile = divmod(&index, tiling->row_tiles), row = row_tile * tiling->rows;
    long column = divmod(&index, tiling->column_tiles) * tiling->columns;
    long split = divmod(&index, tiling->splits), start = split * tiling->split_depth;

    th_gemm_block tile = job->block;
    th_dtype types[TH_MATRICES];
    memcpy(types, job->batch.dtype, sizeof types);
    locate_matrices(&tile, &job->batch, index);
    if (run->partial_sums) {
        th_matrix stack = {run->partial_sums, tile.n, 1};
        types[TH_RESULT] = tile.dtype;
        tile.matrix[TH_RESULT] = submatrix(stack, tile.dtype, split * tile.m, 0);
        tile.matrix[TH_LEFT] = submatrix(tile.matrix[TH_LEFT], types[TH_LEFT], 0, start);
        tile.matrix[TH_RIGHT] = submatrix(tile.matrix[TH_RIGHT], types[TH_RIGHT], start, 0);
        tile.k = th_min(tiling->split_depth, tile.k - start);
        tile.has_addend = false;
        tile.alpha = one_of(tile.dtype);
    }
    if (tiling->symmetric) {
        compute_symmetric_tile(tiling, &tile, row, column);
        return;
    }
    crop(&tile, types, row, row_tile == tiling->row_tiles - 1 ? tile.m - row : tiling->rows, column,
         th_min(tiling->columns, tile.n - column));
    if (tiling->totals)
        compute_tile_in_doubles(tiling, scratch, &tile);
    else
        (run->partial_sums ? accumulate_blocks : compute_tile)(tiling, scratch, &tile);
}

static void compute_tiles(void *context, char *scratch, long begin, long end)
{
    const run *run = context;
    if (run->tiling.uses_blas)
        th_blas_enter();
    for (long index = begin; index < end; index++)
        compute_numbered_tile(run, scratch, index);
    if (run->tiling.uses_blas)
        th_blas_leave();
}

/* Matrices that are one block each go to the kernel many at a time. */
static void compute_untiled(void *context, char *scratch, long begin, long end)
{
    (void)scratch;
    const th_matmul_job *job = context;
    while (begin < end) {
        th_gemm_block block = job->block;
        th_axis matrices = job->batch.axis[0];
        matrices.size =
            th_min(end - begin, matrices.size - locate_matrices(&block, &job->batch, begin));
        TH_WIDEST(th_gemm_batched)(&block, &matrices);
        begin += matrices.size;
    }
}

static void reduce_splits(const run *run, long row, long column)
{
    const th_gemm_block *block = &run->tiling.job->block;
    const th_dtype *types = run->tiling.job->batch.dtype;
    long size = th_item_size(block->dtype), step = block->m * block->n * size;
    const char *first = run->partial_sums + (row * block->n + column) * size;
    if (th_is_inexact(block->dtype)) {
        th_dtype part = th_to_real(block->dtype);
        th_element sum = {.parts = {0, 0}};
        for (int i = 0; i < th_part_count(block->dtype); i++)
            for (long split = 0; split < run->tiling.splits; split++)
                sum.parts[i] += th_load_double(part, first + split * step + i * th_item_size(part));
        store_sum(block, types, row, column, sum);
    } else {
        const char *addend =
            submatrix(block->matrix[TH_ADDEND], types[TH_ADDEND], row, column).data;
        char *result = submatrix(block->matrix[TH_RESULT], types[TH_RESULT], row, column).data;
        uint64_t sum = 0;
        for (long split = 0; split < run->tiling.splits; split++)
            sum += th_load_bits(size, first + split * step);
        sum *= block->alpha.integer;
        if (block->has_addend)
            sum += (uint64_t)block->beta.integer * th_load_int64(types[TH_ADDEND], addend);
        th_convert_element(types[TH_RESULT], result, TH_Long, &sum);
    }
}

static bool is_untiled(const th_matmul_tiling *tiling)
{
    return !tiling->uses_blas && !is_best_as_a_row(&tiling->job->block) &&
           tiling->row_tiles * tiling->column_tiles * tiling->splits == 1 &&
           tiling->depth == tiling->job->block.k && tiling->job->terms.size == 1 &&
           tiling->scratch_bytes == 0 && tiling->pack_at[TH_ADDEND] == TH_IN_PLACE;
}

th_status th_run_matmul(th_matmul_job *job)
{
    const th_gemm_block *block = &job->block;
    if (th_suits_microkernels(job))
        return th_run_microkernels(job);
    run run;
    th_matmul_tiling *tiling = &run.tiling;
    th_tile_matmul(tiling, job);
    long tiles = job->batch.count * tiling->splits * tiling->column_tiles * tiling->row_tiles;
    if (is_untiled(tiling))
        return th_parallel_with_scratch(tiles, tiling->work, 0, compute_untiled, job);

    if (tiling->uses_blas)
        TH_TRY(th_blas_open());
    run.partial_sums = NULL;
    if (tiling->splits > 1)
        TH_TRY(th_alloc_array(&run.partial_sums, tiling->splits * block->m * block->n,
                              th_item_size(block->dtype)));
    th_status status =
        th_parallel_with_scratch(tiles, tiling->work, tiling->scratch_bytes, compute_tiles, &run);
    if (run.partial_sums) {
        for (long i = 0; status == TH_OK && i < block->m * block->n; i++)
            reduce_splits(&run, i / block->n, i % block->n);
        th_free(run.partial_sums);
    }
    return status;
}
