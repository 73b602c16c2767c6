/* Float products on our own microkernels. BLAS packs both factors, which for a few rows takes
 * longer than the arithmetic. These pack one at most. An element's bits depend on the method and on
 * the depth of a block, so only the rows and columns of a tile follow the thread count. No
 * operand need be aligned, so the weights of a mapped file are read where they lie. */
#include "base/scratch.h"
#include "ops/copy/kernels/transpose.h"
#include "ops/linalg/kernels/rank_updates.h"
#include "ops/linalg/matmul_blocks.h"
#include "simd/dot_products.h"
#include "simd/microkernel.h"

typedef enum {
    BLAS,
    DOT_PRODUCTS, /* few rows or few columns, and both factors are contiguous along k */
    RANK_UPDATES, /* few rows, and a large right factor that is row-major */
    PANELS,       /* any other, with a narrow panel of the right factor in the cache */
} method;

enum {
    MAX_DOT_ROWS = 64,
    MAX_DOT_COLUMNS = 12,
    MIN_DOT_COLUMNS = 4,
    MIN_VECTOR_DOTS = 16,
    MAX_UPDATED_ROWS = 32,
    MIN_UPDATE_ELEMENTS = 64 << 10,
    MIN_PANEL_ROWS = 4,
    MIN_TRANSPOSED_PANEL_ROWS = 6,
    MIN_PANEL_COLUMNS = 8,
    /* A panel is packed only if it is read for more rows than this, and has more itself. */
    MAX_UNPACKED_ROWS = 8,
    MAX_UNPACKED_DEPTH = 16,
    MAX_SHALLOW_RESULT_BYTES = 512 << 10,
    /* Without AVX-512, BLAS is as quick once every size is above this. */
    MAX_AVX2_SIDE = 256,
    /* With this many rows, threads share them, as the operations before and after do. */
    MANY_ROWS = 192,
    PAGE_BYTES = 4096,
};

/* The largest block. Its columns and depth are in bytes. Each starts a new sum, so the depth also
 * bounds the error. */
static const struct {
    long rows, columns, depth;
} BLOCKS[] = {
    [DOT_PRODUCTS] = {MAX_DOT_ROWS, 1024, 2048},
    [RANK_UPDATES] = {MAX_UPDATED_ROWS, 4096, 4096},
    [PANELS] = {384, 4096, 1280},
};

enum { UNPACKED = -1 };

typedef struct {
    const th_matmul_job *job;
    method method;
    long rows, columns, depth; /* of a block, except at the edges */
    long row_tiles, column_tiles;
    long pack_at[TH_ADDEND]; /* an offset in a thread's scratch memory, or UNPACKED */
    long scratch_bytes;
} plan;

/* The job has a few rows as columns, since BLAS takes them one by one. */
static th_gemm_block with_row_major_result(th_gemm_block block)
{
    if (block.n == 1 || block.matrix[TH_RESULT].col_stride != 1)
        th_transpose_gemm(&block);
    return block;
}

/* With few terms the time goes to the stores, which a panel makes down the columns. That is slow
 * if the rows fall in the same sets of the cache, or the result does not fit in it. */
static bool is_bound_by_stores(const th_gemm_block *block)
{
    long row_bytes = block->n * th_item_size(block->dtype);
    return block->k <= (th_cpu.isa == TH_ISA_AVX512 ? 4 : 12) && block->m > MAX_UNPACKED_ROWS &&
           row_bytes > TH_GEMM_PANEL_BYTES &&
           (row_bytes % (PAGE_BYTES / 2) == 0 || block->m * row_bytes > MAX_SHALLOW_RESULT_BYTES);
}

static method method_for(const th_gemm_block *block)
{
    long m = block->m, n = block->n, k = block->k;
    const th_matrix *matrix = block->matrix;
    if (matrix[TH_RESULT].col_stride != 1 ||
        (block->has_addend && matrix[TH_ADDEND].col_stride != 1) ||
        k > (m > MAX_UPDATED_ROWS && m * n > TH_MAX_SPLIT_K_RESULT ? TH_MAX_BLOCKED_K : TH_SPLIT_K))
        return BLAS;
    bool by_rows = matrix[TH_RIGHT].col_stride == 1, by_columns = matrix[TH_RIGHT].row_stride == 1;
    /* Summing the lanes of a dot product costs what packing does for a few of its terms. */
    bool is_thin = (m <= MAX_DOT_ROWS && 4 * m <= k) || (n <= MAX_DOT_COLUMNS && 8 * n <= k);
    if (by_columns && matrix[TH_LEFT].col_stride == 1 && is_thin && n >= MIN_DOT_COLUMNS)
        return DOT_PRODUCTS;
    if (n < MIN_PANEL_COLUMNS || !(by_rows || by_columns))
        return BLAS;
    if (by_rows && m <= MAX_UPDATED_ROWS && k * n >= MIN_UPDATE_ELEMENTS)
        return RANK_UPDATES;
    bool is_quicker = th_cpu.isa == TH_ISA_AVX512 || th_min(th_min(m, n), k) <= MAX_AVX2_SIDE;
    bool is_tall = m >= (by_rows ? MIN_PANEL_ROWS : MIN_TRANSPOSED_PANEL_ROWS);
    return is_tall && is_quicker && !is_bound_by_stores(block) ? PANELS : BLAS;
}

bool th_suits_microkernels(const th_matmul_job *job)
{
    const th_gemm_block *block = &job->block;
    if (th_cpu.isa < TH_ISA_AVX2 || !th_is_floating(block->dtype) || !th_suits_blas(block) ||
        job->terms.size > 1 || block->alpha.floating != 1 ||
        (block->has_addend && block->beta.floating != 1) || th_is_symmetric(job))
        return false;
    bool is_aligned = true;
    for (int i = 0; i < TH_MATRICES; i++) {
        if (job->batch.dtype[i] != block->dtype)
            return false;
        is_aligned &= job->aligned[i];
    }
    th_gemm_block oriented = with_row_major_result(*block);
    method method = method_for(&oriented);
    /* GEMV packs nothing, so it is hard to beat unless it would need an aligned copy. */
    if (oriented.m == 1 && is_aligned)
        return method == DOT_PRODUCTS && oriented.n >= MIN_VECTOR_DOTS;
    return method != BLAS;
}

/* `to` has contiguous rows, and `from` contiguous rows or columns. */
static th_matrix copy_block(th_dtype dtype, th_matrix to, th_matrix from, long rows, long columns)
{
    long size = th_item_size(dtype), pitch = to.row_stride * size;
    if (from.col_stride != 1) {
        th_transposition block = {to.data, pitch, from.data, from.col_stride * size, rows, columns};
        TH_BEST(th_transpose)(size, &block, 0);
    } else {
        for (long row = 0; row < rows; row++)
            memcpy(to.data + row * pitch, from.data + row * from.row_stride * size, columns * size);
    }
    return to;
}

static long padded(th_dtype dtype, long count)
{
    return th_odd_pitch(count * th_item_size(dtype)) / th_item_size(dtype);
}

static th_matrix buffer_of(const plan *plan, char *scratch, int which, long columns)
{
    return (th_matrix){scratch + plan->pack_at[which], padded(plan->job->block.dtype, columns), 1};
}

/* The microkernel takes 4 vectors at a time with AVX-512, and otherwise 3. */
static long panel_columns(th_dtype dtype)
{
    return TH_GEMM_PANEL_BYTES / 4 * (th_cpu.isa == TH_ISA_AVX512 ? 4 : 3) / th_item_size(dtype);
}

static void add_dot_products(const th_gemm_block *block)
{
    const th_matrix *matrix = block->matrix;
    th_dot_products_args args = {.dtype = block->dtype,
                                 .m = block->m,
                                 .n = block->n,
                                 .k = block->k,
                                 .result = matrix[TH_RESULT].data,
                                 .result_stride = matrix[TH_RESULT].row_stride,
                                 .input = matrix[TH_LEFT].data,
                                 .input_stride = matrix[TH_LEFT].row_stride,
                                 .weight = matrix[TH_RIGHT].data,
                                 .weight_stride = matrix[TH_RIGHT].col_stride,
                                 .addend = block->has_addend ? matrix[TH_ADDEND].data : NULL,
                                 .addend_stride = matrix[TH_ADDEND].row_stride};
    TH_WIDEST(th_dot_products)(&args);
}

static void add_rank_updates(const plan *plan, char *scratch, th_gemm_block block)
{
    th_matrix *matrix = block.matrix;
    if (plan->pack_at[TH_LEFT] != UNPACKED)
        matrix[TH_LEFT] = copy_block(block.dtype, buffer_of(plan, scratch, TH_LEFT, block.k),
                                     matrix[TH_LEFT], block.m, block.k);
    TH_WIDEST(th_rank_updates)(&block, buffer_of(plan, scratch, TH_RESULT, block.n));
}

static void add_panel(const th_gemm_block *block)
{
    const th_matrix *matrix = block->matrix;
    th_gemm gemm = {.m = block->m,
                    .n = block->n,
                    .k = block->k,
                    .a = matrix[TH_LEFT].data,
                    .a_row = matrix[TH_LEFT].row_stride,
                    .a_column = matrix[TH_LEFT].col_stride,
                    .b = matrix[TH_RIGHT].data,
                    .b_row = matrix[TH_RIGHT].row_stride,
                    .c = matrix[TH_RESULT].data,
                    .c_row = matrix[TH_RESULT].row_stride,
                    .accumulate = block->has_addend,
                    .addend = matrix[TH_ADDEND].data,
                    .addend_row = matrix[TH_ADDEND].row_stride};
    TH_WIDEST(th_gemm_block)(block->dtype, &gemm);
}

static void add_panels(const plan *plan, char *scratch, th_gemm_block block)
{
    th_dtype dtype = block.dtype;
    if (plan->pack_at[TH_LEFT] != UNPACKED) {
        th_matrix columns = th_transposed(block.matrix[TH_LEFT]);
        columns = copy_block(dtype, buffer_of(plan, scratch, TH_LEFT, block.m), columns, block.k,
                             block.m);
        block.matrix[TH_LEFT] = th_transposed(columns);
    }
    for (long column = 0, width = panel_columns(dtype); column < block.n; column += width) {
        th_gemm_block panel = block;
        crop(&panel, plan->job->batch.dtype, 0, block.m, column, th_min(width, block.n - column));
        if (plan->pack_at[TH_RIGHT] != UNPACKED) {
            th_matrix buffer = {scratch + plan->pack_at[TH_RIGHT], width, 1};
            panel.matrix[TH_RIGHT] =
                copy_block(dtype, buffer, panel.matrix[TH_RIGHT], panel.k, panel.n);
        }
        add_panel(&panel);
    }
}

static void compute_tile(const plan *plan, char *scratch, const th_gemm_block *tile)
{
    th_gemm_block block = *tile;
    for (long start = 0; start < tile->k; start += plan->depth) {
        block.k = th_min(plan->depth, tile->k - start);
        block.matrix[TH_LEFT] = submatrix(tile->matrix[TH_LEFT], tile->dtype, 0, start);
        block.matrix[TH_RIGHT] = submatrix(tile->matrix[TH_RIGHT], tile->dtype, start, 0);
        if (plan->method == DOT_PRODUCTS)
            add_dot_products(&block);
        else
            (plan->method == PANELS ? add_panels : add_rank_updates)(plan, scratch, block);
        block.matrix[TH_ADDEND] = block.matrix[TH_RESULT];
        block.has_addend = true;
    }
}

static void compute_tiles(void *context, char *scratch, long begin, long end)
{
    const plan *plan = context;
    for (long next = begin; next < end; next++) {
        long index = next, column = divmod(&index, plan->column_tiles) * plan->columns;
        long row = divmod(&index, plan->row_tiles) * plan->rows;
        th_gemm_block tile = plan->job->block;
        locate_matrices(&tile, &plan->job->batch, index);
        tile = with_row_major_result(tile);
        crop(&tile, plan->job->batch.dtype, row, th_min(plan->rows, tile.m - row), column,
             th_min(plan->columns, tile.n - column));
        compute_tile(plan, scratch, &tile);
    }
}

/* As few tiles as fit the cache and keep the threads equally busy. */
static void choose_tiles(plan *plan, const th_gemm_block *block, long work)
{
    long size = th_item_size(block->dtype), matrices = plan->job->batch.count;
    long threads = th_max(1, th_min(work / TH_WORK_PER_THREAD, th_thread_count()));
    long down = th_ceil_div(block->m, BLOCKS[plan->method].rows);
    long across = th_ceil_div(block->n, BLOCKS[plan->method].columns / size);
    long *shared = block->m >= th_min(block->n, MANY_ROWS) ? &down : &across;
    while (matrices * down * across % threads != 0 && matrices * down * across < 4 * threads)
        ++*shared;
    plan->rows = th_part_size(block->m, down, TH_GEMM_ROWS / 4);
    plan->columns = th_part_size(block->n, across, panel_columns(block->dtype));
    plan->row_tiles = th_ceil_div(block->m, plan->rows);
    plan->column_tiles = th_ceil_div(block->n, plan->columns);
    plan->depth = th_even_part(block->k, BLOCKS[plan->method].depth / size, 16);
}

static void reserve(plan *plan, int which, long elements)
{
    plan->pack_at[which] = plan->scratch_bytes;
    plan->scratch_bytes += elements * th_item_size(plan->job->block.dtype);
}

static void choose_packing(plan *plan, const th_gemm_block *block)
{
    th_dtype dtype = block->dtype;
    th_matrix left = block->matrix[TH_LEFT], right = block->matrix[TH_RIGHT];
    long size = th_item_size(dtype), width = panel_columns(dtype);
    if (plan->method == RANK_UPDATES) {
        reserve(plan, TH_RESULT, plan->rows * padded(dtype, plan->columns));
        if (left.col_stride == 1)
            reserve(plan, TH_LEFT, plan->rows * padded(dtype, plan->depth));
    } else if (plan->method == PANELS) {
        bool is_reused = block->m > MAX_UNPACKED_ROWS && block->k > MAX_UNPACKED_DEPTH;
        if (right.col_stride != 1 || (is_reused && right.row_stride * size > TH_GEMM_PANEL_BYTES))
            reserve(plan, TH_RIGHT, plan->depth * width);
        /* Columns that are whole pages apart all fall in one set of the cache. */
        if (left.row_stride == 1 && left.col_stride * size % PAGE_BYTES == 0 && block->n > width)
            reserve(plan, TH_LEFT, plan->depth * padded(dtype, plan->rows));
    }
}

th_status th_run_microkernels(const th_matmul_job *job)
{
    th_gemm_block block = with_row_major_result(job->block);
    long work = th_matmul_work(job, true);
    plan plan = {job, method_for(&block), .pack_at = {UNPACKED, UNPACKED, UNPACKED}};
    choose_tiles(&plan, &block, work);
    choose_packing(&plan, &block);
    long tiles = job->batch.count * plan.row_tiles * plan.column_tiles;
    return th_parallel_with_scratch(tiles, work, plan.scratch_bytes, compute_tiles, &plan);
}
