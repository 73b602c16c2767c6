#include "ops/linalg/kernels/rank_updates.h"

#include "simd/fused.h"

/* RANK rows by VECTORS of the right factor stay in registers, for every row of the result. */
enum { RANK = VECTOR_REGISTERS / 4, VECTORS = 3 };

#define AT(which, row, column)                                                                     \
    (block->matrix[which].data + ((row) * block->matrix[which].row_stride + (column)) * size)

/* Updates `vectors` from column `j` with the terms from `p`. If `lanes` is not 0, the one vector
 * has only so many. */
TH_INLINE void update(long size, int rank, int vectors, const th_gemm_block *block, long p, long j,
                      long lanes)
{
#define READ(src) (lanes ? load_reals(size, src, lanes) : (floats)load((src) + v * VECTOR_BYTES))
    const long left_column = block->matrix[TH_LEFT].col_stride;
    floats right[RANK][VECTORS];
    TH_REPEAT (r, rank) {
        TH_REPEAT (v, vectors)
            right[r][v] = READ(AT(TH_RIGHT, p + r, j));
        th_prefetch_span(AT(TH_RIGHT, p + r, j), vectors * VECTOR_BYTES,
                         RANK * block->matrix[TH_RIGHT].row_stride * size);
    }
    for (long i = 0; i < block->m; i++) {
        floats sums[VECTORS] = {0};
        TH_REPEAT (r, rank) {
            floats factor = broadcast_real(size, AT(TH_LEFT, i, (p + r) * left_column));
            TH_REPEAT (v, vectors)
                sums[v] = multiply_add(size, factor, right[r][v], sums[v]);
        }
        TH_REPEAT (v, vectors) {
            if (block->has_addend)
                sums[v] = add_reals(size, READ(AT(TH_ADDEND, i, j)), sums[v]);
            if (lanes)
                store_reals(size, AT(TH_RESULT, i, j), sums[v], lanes);
            else
                store(AT(TH_RESULT, i, j) + v * VECTOR_BYTES, (vector)sums[v]);
        }
    }
}

TH_INLINE void update_columns(long size, int rank, th_gemm_block *block, long p)
{
    long j = 0, lanes = lane_count(size);
    for (; j + VECTORS * lanes <= block->n; j += VECTORS * lanes)
        update(size, rank, VECTORS, block, p, j, 0);
    for (; j < block->n; j += lanes)
        update(size, rank, 1, block, p, j, th_min(lanes, block->n - j));
    block->matrix[TH_ADDEND] = block->matrix[TH_RESULT];
    block->has_addend = true;
}

TH_INLINE void store_product(long size, const th_gemm_block *block, th_matrix product)
{
    for (long i = 0; i < block->m; i++, product.data += product.row_stride * size) {
        for (long j = 0; j < block->n; j += lane_count(size)) {
            const long lanes = th_min(lane_count(size), block->n - j);
            floats sums = load_reals(size, product.data + j * size, lanes);
            if (block->has_addend)
                sums = add_reals(size, load_reals(size, AT(TH_ADDEND, i, j), lanes), sums);
            store_reals(size, AT(TH_RESULT, i, j), sums, lanes);
        }
    }
}

TH_INLINE void update_all(long size, const th_gemm_block *block, th_matrix buffer)
{
    th_gemm_block product = *block;
    product.matrix[TH_RESULT] = buffer, product.has_addend = false;
    long p = 0;
    for (; p + RANK <= product.k; p += RANK)
        update_columns(size, RANK, &product, p);
    for (; p < product.k; p++)
        update_columns(size, 1, &product, p);
    store_product(size, block, buffer);
}

void TH_OWN(th_rank_updates)(const th_gemm_block *block, th_matrix buffer)
{
    if (block->dtype == TH_Float)
        update_all(4, block, buffer);
    else
        update_all(8, block, buffer);
}
