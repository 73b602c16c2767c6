/* Chooses who multiplies, which operands are copied first, and the sizes of the tiles. */
#include "ops/linalg/matmul_tiling.h"

#include "base/scratch.h"
#include "base/threads.h"

enum {
    /* Up to this many columns, multiplying each from the cache beats BLAS's packing. */
    MOST_THIN_COLUMNS = 4,
    SHALLOWEST_THIN = 16,
    /* Up to this depth, the time goes in writing the result. */
    DEEPEST_SHALLOW = 16,

    /* OpenBLAS computes a row alike wherever a band starts, provided that it starts at a multiple
     * of every kernel's height and is too large for the routines that serve small matrices. So
     * bands, and nothing else, may follow the thread count. */
    BAND_UNIT = 24,
    FEWEST_BAND_TERMS = 1 << 20,

    FEWEST_HALVED_TERMS = 512 << 10,
    SHORTEST_HALVED_SIDE = 80,
    FEW_ROWS = 192,
    STRIP_COLUMNS = 1024,
    NARROW_STRIP_COLUMNS = 256,
    VECTOR_TILE_ELEMENTS = 32 << 10,
    SHALLOW_TILE_ELEMENTS = 96 << 10,
    SHORTEST_RUN = 256,
    LONGEST_RUN = 2048,
    STAGED_SIDE = 512,
    SYMMETRIC_SIDE = 1024,
    SHALLOWEST_SYMMETRIC = 64,
    LOOP_SIDE = 256,
    LOOP_BAND = 64,
    LONGEST_SIDE = 1 << 30,

    LARGEST_SLICED_RESULT = 4096,
    SLICE_DEPTH = 16 << 10,
    MOST_PARTIAL_SUMS = 1 << 20,
    /* For large matrices, BLAS starts afresh after a few hundred terms. */
    DEEPEST_BLOCKED_SUM = 256 << 10,
    MOST_ADDED_PRODUCTS = 1024,
};

/* The size of the fewest equal parts, multiples of `unit`, that are about `most` or less. */
static long even_part(long size, long most, long unit)
{
    if (size <= most)
        return size;
    return th_min(size, th_ceil_div(th_ceil_div(size, th_ceil_div(size, most)), unit) * unit);
}

static double terms_of(const th_product_block *block)
{
    return (double)block->m * block->n * block->k;
}

static bool suits_blas(const th_product_block *block)
{
    if (!th_is_floating(block->dtype) || block->k <= 1 || terms_of(block) <= TH_MOST_SCALAR_TERMS)
        return false;
    double vector_terms = (double)block->m * block->k * (block->n / 4 + block->n % 4);
    return block->n < 4 || block->matrix[TH_RIGHT].across != 1 ||
           vector_terms > TH_MOST_VECTOR_TERMS;
}

bool th_is_thin(const th_product_block *block)
{
    bool long_runs = block->matrix[TH_LEFT].across == 1 || block->m >= 2 * SHALLOWEST_THIN;
    return block->n == 1 || (block->n <= MOST_THIN_COLUMNS && block->k >= SHALLOWEST_THIN &&
                             long_runs && suits_blas(block));
}

static bool blas_can_use(const th_product_block *block, int which)
{
    th_matrix matrix = block->matrix[which];
    if (which == TH_ADDEND || (which == TH_RESULT && !th_is_thin(block) && matrix.across != 1))
        return false;
    return th_blas_can_address(matrix, which == TH_RIGHT ? block->k : block->m,
                               which == TH_LEFT ? block->k : block->n);
}

/* Our loops take any strides, but a copy pays if it lets them use vectors or stay in the cache. */
static bool loops_should_use(const th_product_block *block, int which)
{
    if (which == TH_LEFT || block->m < 16 || block->n < 16)
        return true;
    return block->matrix[which].across == 1 &&
           (which != TH_RIGHT || block->k < LOOP_BAND || block->n <= LOOP_SIDE);
}

static bool choose_staging(th_tiling *tiling, const th_product_job *job)
{
    const th_product_block *block = &job->block;
    bool any = false;
    for (int i = 0; i < TH_MATRICES; i++) {
        bool factor = i == TH_LEFT || i == TH_RIGHT;
        bool unread = (factor && block->k == 0) || (i == TH_ADDEND && !block->adds);
        bool usable = th_same_bits(job->batch.dtype[i], block->dtype) && job->aligned[i] &&
                      (tiling->by_blas ? blas_can_use : loops_should_use)(block, i);
        tiling->staging[i] = unread || usable ? TH_IN_PLACE : 0;
        any |= i != TH_ADDEND && !unread && !usable;

        th_matrix matrix = block->matrix[i];
        bool keeps_order = i == TH_LEFT || (i == TH_RIGHT && tiling->by_blas);
        bool by_columns = matrix.down > 0 && (matrix.down < matrix.across || matrix.across == 0);
        tiling->staged_by_rows[i] = !(keeps_order && by_columns);
    }
    return any;
}

static void choose_slices(th_tiling *tiling, const th_product_job *job)
{
    const th_product_block *block = &job->block;
    long cells = block->m * block->n;
    tiling->slice_depth = block->k;
    tiling->slices = 1;
    bool worth_two = block->k >= SLICE_DEPTH / 4 && terms_of(block) >= FEWEST_HALVED_TERMS;
    if ((block->k > SLICE_DEPTH || worth_two) && cells <= LARGEST_SLICED_RESULT &&
        job->batch.count == 1 && job->terms.size == 1) {
        long longest = th_max(SLICE_DEPTH, th_ceil_div(block->k, MOST_PARTIAL_SUMS / cells));
        tiling->slice_depth = even_part(block->k, th_min(longest, th_ceil_div(block->k, 2)), 64);
        tiling->slices = th_ceil_div(block->k, tiling->slice_depth);
    }
}

/* Whether one running total of the working type would lose too many digits. */
static bool has_long_sums(const th_tiling *tiling, const th_product_job *job)
{
    const th_product_block *block = &job->block;
    bool blocked = !tiling->thin && block->m * block->n > LARGEST_SLICED_RESULT;
    return ((double)block->k * job->terms.size > (blocked ? DEEPEST_BLOCKED_SUM : SLICE_DEPTH) ||
            job->terms.size > MOST_ADDED_PRODUCTS) &&
           th_is_floating(block->dtype) && tiling->slices == 1;
}

/* A matrix times a few vectors reads the matrix once, so tiles follow its order in memory. */
static void size_for_vectors(th_tiling *tiling, const th_product_block *block, bool staged)
{
    bool rereads = staged || block->n > 1;
    long k = tiling->slice_depth;
    bool by_rows = tiling->staged_by_rows[TH_LEFT];
    long share =
        tiling->job->batch.count * tiling->slices > 1 ? block->m : th_ceil_div(block->m, 2);
    long run = th_max(SHORTEST_RUN, th_min(LONGEST_RUN, share));
    long fewest = by_rows ? th_max(16, rereads ? 0 : th_min(block->m / 16, 128)) : run;
    long rows = th_max(VECTOR_TILE_ELEMENTS / th_max(k, 1), fewest);
    tiling->rows = even_part(block->m, rows, 16);
    tiling->columns = block->n;
    bool in_cache = rereads || (!tiling->by_blas && !by_rows);
    tiling->depth =
        even_part(k, in_cache ? th_max(VECTOR_TILE_ELEMENTS / tiling->rows, 16) : LONGEST_SIDE, 16);
}

static void size_in_cache(th_tiling *tiling, const th_product_block *block, long band, long side)
{
    long k = tiling->slice_depth, area = side * side;
    tiling->columns = even_part(block->n, th_max(side, area / 16 / th_max(k, 1)), 16);
    tiling->rows = even_part(block->m, band * th_max(1, side / tiling->columns), 4);
    tiling->depth = even_part(k, th_max(side, area / th_max(tiling->rows, tiling->columns)), 16);
}

static void choose_bands(th_tiling *tiling, const th_product_block *block, long tiles_per_band)
{
    long threads = th_thread_count(), bands = 1;
    while (tiles_per_band * bands % threads != 0 && tiles_per_band * bands < 4 * threads)
        bands++;
    bands = th_max(bands, th_ceil_div(block->m, LONGEST_SIDE));

    long last_slice = (block->k - 1) % tiling->slice_depth + 1;
    long last_depth = (last_slice - 1) % tiling->depth + 1;
    long last_columns = (block->n - 1) % tiling->columns + 1;
    long fewest = th_max(BAND_UNIT, th_ceil_div(FEWEST_BAND_TERMS, last_columns * last_depth));
    long nearest = (block->m / bands + BAND_UNIT / 2) / BAND_UNIT;
    tiling->rows = th_max(nearest, th_ceil_div(fewest, BAND_UNIT)) * BAND_UNIT;
    tiling->bands = th_max(1, th_min(bands, (block->m - fewest) / tiling->rows + 1));
}

static long half_of(long size)
{
    return even_part(size, th_ceil_div(size, 2), 4);
}

/* Each tile makes BLAS pack its operands anew, so tiles are as few as keep the threads busy. */
static void size_for_blas(th_tiling *tiling, const th_product_job *job)
{
    const th_product_block *block = &job->block;
    long widest = block->m < FEW_ROWS ? NARROW_STRIP_COLUMNS : STRIP_COLUMNS;
    long matrices = job->batch.count * tiling->slices;
    tiling->columns = even_part(block->n, widest, 16);
    tiling->depth = even_part(tiling->slice_depth, LONGEST_SIDE, 16);
    bool halves = matrices == 1 && terms_of(block) * job->terms.size >= FEWEST_HALVED_TERMS &&
                  th_max(block->m, block->n) >= SHORTEST_HALVED_SIDE;

    if (tiling->symmetric) {
        long side = even_part(block->n, SYMMETRIC_SIDE, 16);
        tiling->rows = tiling->columns = halves ? th_min(side, half_of(block->n)) : side;
        tiling->bands = th_ceil_div(block->m, tiling->rows);
        return;
    }
    if (block->k <= DEEPEST_SHALLOW && block->m * block->n > SHALLOW_TILE_ELEMENTS) {
        tiling->columns = even_part(block->n, SHALLOW_TILE_ELEMENTS / th_min(block->m, 32), 16);
        tiling->rows = even_part(block->m, SHALLOW_TILE_ELEMENTS / tiling->columns, BAND_UNIT);
        tiling->bands = th_ceil_div(block->m, tiling->rows);
        return;
    }
    /* What is worth two threads, but too small for even bands, is halved for one thread too. */
    if (halves && tiling->columns == block->n &&
        (block->m < FEW_ROWS || terms_of(block) < 4 * FEWEST_BAND_TERMS)) {
        if (block->m > block->n) {
            tiling->rows = half_of(block->m);
            tiling->bands = th_ceil_div(block->m, tiling->rows);
            return;
        }
        tiling->columns = half_of(block->n);
    }
    choose_bands(tiling, block, matrices * th_ceil_div(block->n, tiling->columns));
}

static bool is_symmetric(const th_product_job *job)
{
    const th_product_block *block = &job->block;
    th_matrix left = block->matrix[TH_LEFT], right = block->matrix[TH_RIGHT];
    bool same = left.data == right.data && left.down == right.across && left.across == right.down;
    for (int a = 0; a < job->batch.rank; a++)
        same &= job->batch.axis[a].step[TH_LEFT] == job->batch.axis[a].step[TH_RIGHT];
    return same && block->m == block->n && !block->adds && job->terms.size == 1 &&
           block->k >= SHALLOWEST_SYMMETRIC && block->k <= LONGEST_SIDE;
}

static void lay_out_scratch(th_tiling *tiling, long item_size)
{
    long cells[] = {[TH_RESULT] = tiling->rows * tiling->columns,
                    [TH_LEFT] = tiling->rows * tiling->depth,
                    [TH_RIGHT] = tiling->depth * tiling->columns};
    for (int i = 0; i < TH_ADDEND; i++)
        if (tiling->staging[i] != TH_IN_PLACE) {
            tiling->staging[i] = tiling->scratch_bytes;
            tiling->scratch_bytes += th_round_to_line(cells[i] * item_size);
        }
}

/* In the pool's unit: the bytes that a thread could move in the same time. */
static long work_of(const th_product_job *job, bool by_blas)
{
    const th_product_block *block = &job->block;
    double elements = (double)block->m * block->n + ((double)block->m + block->n) * block->k;
    double each = (elements + terms_of(block) / (by_blas ? 8 : 2)) * th_item_size(block->dtype);
    double work = (each + 256) * job->batch.count * job->terms.size;
    return work < 0x1p60 ? work : 0x1p60;
}

void th_plan_tiles(th_tiling *tiling, const th_product_job *job)
{
    const th_product_block *block = &job->block;
    tiling->job = job;
    tiling->by_blas = suits_blas(block);
    tiling->work = work_of(job, tiling->by_blas);
    tiling->scratch_bytes = 0;
    bool staged = choose_staging(tiling, job);
    choose_slices(tiling, job);

    tiling->thin = th_is_thin(block);
    tiling->totals = 0;
    bool long_sums = has_long_sums(tiling, job);
    bool direct = !tiling->thin && tiling->by_blas && !staged && !long_sums;
    tiling->symmetric = direct && is_symmetric(job);
    if (direct) {
        size_for_blas(tiling, job);
    } else {
        if (tiling->thin)
            size_for_vectors(tiling, block, staged);
        else if (tiling->by_blas)
            size_in_cache(tiling, block, STAGED_SIDE, STAGED_SIDE);
        else
            size_in_cache(tiling, block, LOOP_BAND, LOOP_SIDE);
        tiling->bands = th_ceil_div(block->m, tiling->rows);
        if (long_sums) {
            tiling->depth = even_part(tiling->depth, TH_LONGEST_NARROW_SUM, 16);
            tiling->staging[TH_RESULT] = 0;
        }
        lay_out_scratch(tiling, th_item_size(block->dtype));
        if (long_sums) {
            tiling->totals = tiling->scratch_bytes;
            tiling->scratch_bytes += tiling->rows * tiling->columns * sizeof(double);
        }
    }
    tiling->strips = th_ceil_div(block->n, tiling->columns);
}
