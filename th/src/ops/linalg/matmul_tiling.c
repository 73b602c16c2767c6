/* Chooses between BLAS and our kernels, which operands are packed, and the sizes of the tiles. */
#include "ops/linalg/matmul_tiling.h"

#include "base/scratch.h"
#include "ops/linalg/matmul_blocks.h"

enum {
    /* Up to this many columns, multiplying each from the cache beats BLAS's packing. */
    MAX_SKINNY_N = 4,
    MIN_SKINNY_K = 16,
    /* Up to this k, the time goes in writing the result. */
    MAX_SMALL_K = 16,

    /* OpenBLAS gives a row the same bits wherever its tile starts, provided that the tile starts at
       a multiple of every kernel's height and is too large for the small-matrix routines. So the
       rows of a tile, and nothing else, may depend on the thread count. */
    ROW_UNIT = 24,
    MIN_TILE_FLOPS = 1 << 20,

    MIN_HALVED_FLOPS = 512 << 10,
    MIN_HALVED_SIDE = 80,
    FEW_ROWS = 192,
    TILE_COLUMNS = 1024,
    NARROW_TILE_COLUMNS = 256,
    GEMV_TILE_ELEMENTS = 32 << 10,
    SMALL_K_TILE_ELEMENTS = 96 << 10,
    MIN_GEMV_ROWS = 256,
    MAX_GEMV_ROWS = 2048,
    PACKED_SIDE = 512,
    SYRK_SIDE = 1024,
    MIN_SYRK_K = 64,
    KERNEL_SIDE = 256,
    KERNEL_ROWS = 64,
    MAX_SIDE = 1 << 30,

    MAX_PARTIAL_SUMS = 1 << 20,
    MAX_ADDED_PRODUCTS = 1024,
};

/* In real multiplications. */
static double flops_of(const th_gemm_block *block)
{
    return (double)block->m * block->n * block->k * (th_is_complex(block->dtype) ? 4 : 1);
}

bool th_suits_blas(const th_gemm_block *block)
{
    if (!th_is_inexact(block->dtype) || block->k <= 1 || flops_of(block) <= TH_MAX_SCALAR_FLOPS)
        return false;
    double simd_flops = (double)block->m * block->k * (block->n / 4 + block->n % 4);
    return block->n < 4 || block->matrix[TH_RIGHT].col_stride != 1 ||
           simd_flops > TH_MAX_SIMD_FLOPS;
}

bool th_is_skinny(const th_gemm_block *block)
{
    bool long_spans = block->matrix[TH_LEFT].col_stride == 1 || block->m >= 2 * MIN_SKINNY_K;
    return block->n == 1 || (block->n <= MAX_SKINNY_N && block->k >= MIN_SKINNY_K && long_spans &&
                             th_suits_blas(block));
}

static bool blas_can_use(const th_gemm_block *block, int which)
{
    th_matrix matrix = block->matrix[which];
    if (which == TH_ADDEND ||
        (which == TH_RESULT && !th_is_skinny(block) && matrix.col_stride != 1))
        return false;
    return th_blas_can_address(matrix, which == TH_RIGHT ? block->k : block->m,
                               which == TH_LEFT ? block->k : block->n);
}

/* Our kernels take any strides, but packing pays if it lets them vectorise or stay in the cache. */
static bool kernel_should_use(const th_gemm_block *block, int which)
{
    if (which == TH_LEFT || block->m < 16 || block->n < 16)
        return true;
    return block->matrix[which].col_stride == 1 &&
           (which != TH_RIGHT || block->k < KERNEL_ROWS || block->n <= KERNEL_SIDE);
}

static bool choose_packing(th_matmul_tiling *tiling, const th_matmul_job *job)
{
    const th_gemm_block *block = &job->block;
    bool any = false;
    for (int i = 0; i < TH_MATRICES; i++) {
        bool factor = i == TH_LEFT || i == TH_RIGHT;
        bool unread = (factor && block->k == 0) || (i == TH_ADDEND && !block->has_addend);
        bool usable = th_same_bits(job->batch.dtype[i], block->dtype) && job->aligned[i] &&
                      (tiling->uses_blas ? blas_can_use : kernel_should_use)(block, i);
        tiling->pack_at[i] = unread || usable ? TH_IN_PLACE : 0;
        any |= i != TH_ADDEND && !unread && !usable;

        th_matrix matrix = block->matrix[i];
        bool keeps_order = i == TH_LEFT || (i == TH_RIGHT && tiling->uses_blas);
        bool column_major = matrix.row_stride > 0 &&
                            (matrix.row_stride < matrix.col_stride || matrix.col_stride == 0);
        tiling->packs_row_major[i] = !(keeps_order && column_major);
    }
    return any;
}

static void choose_split_k(th_matmul_tiling *tiling, const th_matmul_job *job)
{
    const th_gemm_block *block = &job->block;
    long elements = block->m * block->n;
    tiling->split_depth = block->k;
    tiling->splits = 1;
    bool worth_two = block->k >= TH_SPLIT_K / 4 && flops_of(block) >= MIN_HALVED_FLOPS;
    if ((block->k > TH_SPLIT_K || worth_two) && elements <= TH_MAX_SPLIT_K_RESULT &&
        job->batch.count == 1 && job->terms.size == 1) {
        long max_k = th_max(TH_SPLIT_K, th_ceil_div(block->k, MAX_PARTIAL_SUMS / elements));
        tiling->split_depth = th_even_part(block->k, th_min(max_k, th_ceil_div(block->k, 2)), 64);
        tiling->splits = th_ceil_div(block->k, tiling->split_depth);
    }
}

/* Whether one running total of the compute type would lose too many digits. */
static bool has_long_sums(const th_matmul_tiling *tiling, const th_matmul_job *job)
{
    const th_gemm_block *block = &job->block;
    bool blocked = !tiling->skinny && block->m * block->n > TH_MAX_SPLIT_K_RESULT;
    return ((double)block->k * job->terms.size > (blocked ? TH_MAX_BLOCKED_K : TH_SPLIT_K) ||
            job->terms.size > MAX_ADDED_PRODUCTS) &&
           th_is_inexact(block->dtype) && tiling->splits == 1;
}

/* A matrix times a few vectors reads the matrix once, so tiles follow its order in memory. */
static void size_for_gemv(th_matmul_tiling *tiling, const th_gemm_block *block, bool packs)
{
    bool rereads = packs || block->n > 1;
    long k = tiling->split_depth;
    bool row_major = tiling->packs_row_major[TH_LEFT];
    long share =
        tiling->job->batch.count * tiling->splits > 1 ? block->m : th_ceil_div(block->m, 2);
    long span = th_max(MIN_GEMV_ROWS, th_min(MAX_GEMV_ROWS, share));
    long min_rows = row_major ? th_max(16, rereads ? 0 : th_min(block->m / 16, 128)) : span;
    long rows = th_max(GEMV_TILE_ELEMENTS / th_max(k, 1), min_rows);
    tiling->rows = th_even_part(block->m, rows, 16);
    tiling->columns = block->n;
    bool in_cache = rereads || (!tiling->uses_blas && !row_major);
    tiling->depth =
        th_even_part(k, in_cache ? th_max(GEMV_TILE_ELEMENTS / tiling->rows, 16) : MAX_SIDE, 16);
}

static void size_in_cache(th_matmul_tiling *tiling, const th_gemm_block *block, long rows,
                          long side)
{
    long k = tiling->split_depth, area = side * side;
    tiling->columns = th_even_part(block->n, th_max(side, area / 16 / th_max(k, 1)), 16);
    tiling->rows = th_even_part(block->m, rows * th_max(1, side / tiling->columns), 4);
    tiling->depth = th_even_part(k, th_max(side, area / th_max(tiling->rows, tiling->columns)), 16);
}

static void choose_row_tiles(th_matmul_tiling *tiling, const th_gemm_block *block,
                             long tiles_per_row)
{
    long threads = th_thread_count(), row_tiles = 1;
    while (tiles_per_row * row_tiles % threads != 0 && tiles_per_row * row_tiles < 4 * threads)
        row_tiles++;
    row_tiles = th_max(row_tiles, th_ceil_div(block->m, MAX_SIDE));

    long last_split = (block->k - 1) % tiling->split_depth + 1;
    long last_depth = (last_split - 1) % tiling->depth + 1;
    long last_columns = (block->n - 1) % tiling->columns + 1;
    long min_rows = th_max(ROW_UNIT, th_ceil_div(MIN_TILE_FLOPS, last_columns * last_depth));
    long nearest = (block->m / row_tiles + ROW_UNIT / 2) / ROW_UNIT;
    tiling->rows = th_max(nearest, th_ceil_div(min_rows, ROW_UNIT)) * ROW_UNIT;
    tiling->row_tiles = th_max(1, th_min(row_tiles, (block->m - min_rows) / tiling->rows + 1));
}

static long half_of(long size)
{
    return th_even_part(size, th_ceil_div(size, 2), 4);
}

/* Each tile makes BLAS pack its operands anew, so tiles are as few as keep the threads busy. */
static void size_for_blas(th_matmul_tiling *tiling, const th_matmul_job *job)
{
    const th_gemm_block *block = &job->block;
    long max_columns = block->m < FEW_ROWS ? NARROW_TILE_COLUMNS : TILE_COLUMNS;
    long matrices = job->batch.count * tiling->splits;
    tiling->columns = th_even_part(block->n, max_columns, 16);
    tiling->depth = th_even_part(tiling->split_depth, MAX_SIDE, 16);
    bool halves = matrices == 1 && flops_of(block) * job->terms.size >= MIN_HALVED_FLOPS &&
                  th_max(block->m, block->n) >= MIN_HALVED_SIDE;

    if (tiling->symmetric) {
        long side = th_even_part(block->n, SYRK_SIDE, 16);
        tiling->rows = tiling->columns = halves ? th_min(side, half_of(block->n)) : side;
        tiling->row_tiles = th_ceil_div(block->m, tiling->rows);
        return;
    }
    if (block->k <= MAX_SMALL_K && block->m * block->n > SMALL_K_TILE_ELEMENTS) {
        tiling->columns = th_even_part(block->n, SMALL_K_TILE_ELEMENTS / th_min(block->m, 32), 16);
        tiling->rows = th_even_part(block->m, SMALL_K_TILE_ELEMENTS / tiling->columns, ROW_UNIT);
        tiling->row_tiles = th_ceil_div(block->m, tiling->rows);
        return;
    }
    /* What is worth two threads, but too small for even row tiles, is halved for one thread too. */
    if (halves && tiling->columns == block->n &&
        (block->m < FEW_ROWS || flops_of(block) < 4 * MIN_TILE_FLOPS)) {
        if (block->m > block->n) {
            tiling->rows = half_of(block->m);
            tiling->row_tiles = th_ceil_div(block->m, tiling->rows);
            return;
        }
        tiling->columns = half_of(block->n);
    }
    choose_row_tiles(tiling, block, matrices * th_ceil_div(block->n, tiling->columns));
}

bool th_is_symmetric(const th_matmul_job *job)
{
    const th_gemm_block *block = &job->block;
    th_matrix left = block->matrix[TH_LEFT], right = block->matrix[TH_RIGHT];
    bool same = left.data == right.data && left.row_stride == right.col_stride &&
                left.col_stride == right.row_stride;
    for (int a = 0; a < job->batch.rank; a++)
        same &= job->batch.axis[a].step[TH_LEFT] == job->batch.axis[a].step[TH_RIGHT];
    return same && block->m == block->n && !block->has_addend && job->terms.size == 1 &&
           block->k >= MIN_SYRK_K && block->k <= MAX_SIDE;
}

static void lay_out_scratch(th_matmul_tiling *tiling, long item_size)
{
    long elements[] = {[TH_RESULT] = tiling->rows * tiling->columns,
                       [TH_LEFT] = tiling->rows * tiling->depth,
                       [TH_RIGHT] = tiling->depth * tiling->columns};
    for (int i = 0; i < TH_ADDEND; i++)
        if (tiling->pack_at[i] != TH_IN_PLACE) {
            tiling->pack_at[i] = tiling->scratch_bytes;
            tiling->scratch_bytes += th_round_to_cache_line(elements[i] * item_size);
        }
}

long th_matmul_work(const th_matmul_job *job, bool is_fused)
{
    const th_gemm_block *block = &job->block;
    double elements = (double)block->m * block->n + ((double)block->m + block->n) * block->k;
    double each = (elements + flops_of(block) / (is_fused ? 8 : 2)) * th_item_size(block->dtype);
    double work = (each + 256) * job->batch.count * job->terms.size;
    return work < 0x1p60 ? work : 0x1p60;
}

void th_tile_matmul(th_matmul_tiling *tiling, const th_matmul_job *job)
{
    const th_gemm_block *block = &job->block;
    tiling->job = job;
    tiling->uses_blas = th_suits_blas(block);
    tiling->work = th_matmul_work(job, tiling->uses_blas);
    tiling->scratch_bytes = 0;
    bool packs = choose_packing(tiling, job);
    choose_split_k(tiling, job);

    tiling->skinny = th_is_skinny(block);
    tiling->totals = 0;
    bool long_sums = has_long_sums(tiling, job);
    bool direct = !tiling->skinny && tiling->uses_blas && !packs && !long_sums;
    tiling->symmetric = direct && th_is_symmetric(job);
    if (direct) {
        size_for_blas(tiling, job);
    } else {
        if (tiling->skinny)
            size_for_gemv(tiling, block, packs);
        else if (tiling->uses_blas)
            size_in_cache(tiling, block, PACKED_SIDE, PACKED_SIDE);
        else
            size_in_cache(tiling, block, KERNEL_ROWS, KERNEL_SIDE);
        tiling->row_tiles = th_ceil_div(block->m, tiling->rows);
        if (long_sums) {
            tiling->depth = th_even_part(tiling->depth, TH_MAX_PARTIAL_SUM, 16);
            tiling->pack_at[TH_RESULT] = 0;
        }
        lay_out_scratch(tiling, th_item_size(block->dtype));
        if (long_sums) {
            tiling->totals = tiling->scratch_bytes;
            tiling->scratch_bytes +=
                tiling->rows * tiling->columns * th_part_count(block->dtype) * sizeof(double);
        }
    }
    tiling->column_tiles = th_ceil_div(block->n, tiling->columns);
}
