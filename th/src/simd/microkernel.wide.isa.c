#include "simd/microkernel.h"

#include "simd/fused.h"

enum {
    MAX_ROWS = 8,
    MAX_VECTORS = VECTOR_REGISTERS == 32 ? 4 : 3,
    /* A single row takes a whole panel at once, for enough sums to hide their latency. */
    ROW_VECTORS = VECTOR_BYTES == 32 ? TH_GEMM_PANEL_BYTES / VECTOR_BYTES : MAX_VECTORS,
    /* With AVX-512 a mask costs nothing, so the last vector of every panel has one. Otherwise the
     * columns that do not fill a vector are a panel of their own. */
    MASKS_ARE_FREE = VECTOR_BYTES == 64,
};

/* The block of C at row `i` and column `j`, whose sums stay in registers. If it is `masked`, its
 * last vector has only `lanes` columns. */
TH_INLINE void multiply_tile(long size, int rows, int vectors, bool masked, const th_gemm *gemm,
                             long i, long j, long lanes)
{
    floats sums[MAX_ROWS][ROW_VECTORS];
    TH_REPEAT (r, rows) {
        floats start = {0};
        if (gemm->bias)
            start = broadcast_real(size, (const char *)gemm->bias + (i + r) * size);
        TH_REPEAT (v, vectors)
            sums[r][v] = start;
    }

    const long a_row = gemm->a_row * size, a_column = gemm->a_column * size;
    const long *offsets = gemm->b_offsets, b_row = gemm->b_row, k = gemm->k;
    const char *a = (const char *)gemm->a + i * a_row, *b = (const char *)gemm->b + j * size;
    for (long p = 0; p < k; p++, a += a_column) {
        const char *from = b + (offsets ? offsets[p] : p * b_row) * size;
        floats row[ROW_VECTORS];
        TH_REPEAT (v, vectors)
            row[v] = masked && v == vectors - 1 ? load_reals(size, from + v * VECTOR_BYTES, lanes)
                                                : (floats)load(from + v * VECTOR_BYTES);
        TH_REPEAT (r, rows) {
            floats factor = broadcast_real(size, a + r * a_row);
            TH_REPEAT (v, vectors)
                sums[r][v] = multiply_add(size, factor, row[v], sums[r][v]);
        }
    }

    const long c_row = gemm->c_row * size;
    char *c = (char *)gemm->c + i * c_row + j * size;
    if (gemm->accumulate) {
        const long old_row = gemm->addend ? gemm->addend_row * size : c_row;
        const char *olds = gemm->addend ? (const char *)gemm->addend + i * old_row + j * size : c;
        TH_REPEAT (r, rows) {
            TH_REPEAT (v, vectors) {
                const char *at = olds + r * old_row + v * VECTOR_BYTES;
                floats old =
                    masked && v == vectors - 1 ? load_reals(size, at, lanes) : (floats)load(at);
                sums[r][v] = add_reals(size, old, sums[r][v]);
            }
        }
    }
    TH_REPEAT (r, rows) {
        TH_REPEAT (v, vectors) {
            char *at = c + r * c_row + v * VECTOR_BYTES;
            if (masked && v == vectors - 1)
                store_reals(size, at, sums[r][v], lanes);
            else
                store(at, (vector)sums[r][v]);
        }
    }
}

TH_INLINE void multiply_panel(long size, int vectors, bool masked, const th_gemm *gemm, long j,
                              long lanes)
{
    const int fitting = VECTOR_REGISTERS * 3 / 4 / vectors;
    const int rows = fitting < MAX_ROWS ? fitting : MAX_ROWS;
    long i = 0;
    for (; i + rows <= gemm->m; i += rows)
        multiply_tile(size, rows, vectors, masked, gemm, i, j, lanes);
    if (size == 4 && rows > 4 && i + 4 <= gemm->m) {
        multiply_tile(size, 4, vectors, masked, gemm, i, j, lanes);
        i += 4;
    }
    for (; size == 4 && i + 2 <= gemm->m; i += 2)
        multiply_tile(size, 2, vectors, masked, gemm, i, j, lanes);
    for (; i < gemm->m; i++)
        multiply_tile(size, 1, vectors, masked, gemm, i, j, lanes);
}

typedef void panel_function(const th_gemm *gemm, long j, long lanes);

#define DEFINE_PANEL(name, size, vectors, masked)                                                  \
    static void name##_##size(const th_gemm *gemm, long j, long lanes)                             \
    {                                                                                              \
        multiply_panel(size, vectors, masked, gemm, j, lanes);                                     \
    }
#define DEFINE_PANELS(size)                                                                        \
    DEFINE_PANEL(partial, size, 1, true)                                                           \
    DEFINE_PANEL(one, size, 1, false)                                                              \
    DEFINE_PANEL(two, size, 2, MASKS_ARE_FREE)                                                     \
    DEFINE_PANEL(three, size, 3, MASKS_ARE_FREE)                                                   \
    DEFINE_PANEL(widest, size, MAX_VECTORS, MASKS_ARE_FREE)                                        \
    static panel_function *const panels_##size[] = {                                               \
        partial_##size, MASKS_ARE_FREE ? partial_##size : one_##size, two_##size,                  \
        MAX_VECTORS > 3 ? three_##size : widest_##size, widest_##size};
DEFINE_PANELS(4)
DEFINE_PANELS(8)

void TH_OWN(th_gemm_block)(th_dtype dtype, const th_gemm *gemm)
{
    panel_function *const *panels = dtype == TH_Float ? panels_4 : panels_8;
    const int shift = __builtin_ctz(VECTOR_BYTES) - (dtype == TH_Float ? 2 : 3);
    const long lanes = 1L << shift;
    long j = 0;
    if (ROW_VECTORS > MAX_VECTORS && gemm->m == 1 && dtype == TH_Float)
        for (; j + ROW_VECTORS * lanes <= gemm->n; j += ROW_VECTORS * lanes)
            multiply_tile(4, 1, ROW_VECTORS, false, gemm, 0, j, lanes);
    while (j < gemm->n) {
        long left = (gemm->n - j + (MASKS_ARE_FREE ? lanes - 1 : 0)) >> shift;
        /* A panel of one vector is the slowest, so the one before it gives up another. */
        long vectors = left == MAX_VECTORS + 1 ? MAX_VECTORS - 1 : th_min(left, MAX_VECTORS);
        long columns = th_min(gemm->n - j, th_max(vectors, 1) * lanes);
        panels[vectors](gemm, j, ((columns - 1) & (lanes - 1)) + 1);
        j += columns;
    }
}
