/* A vector here holds whole complex numbers, with their parts interleaved as in memory. */
#include "ops/linalg/kernels/gemm.h"
#include "simd/vector.h"

enum { ROWS = 4 };

#define AT(T, which, row, column)                                                                  \
    ((T *)block->matrix[which].data +                                                              \
     2 * ((row) * block->matrix[which].row_stride + (column) * block->matrix[which].col_stride))

#define DEFINE_VECTOR(V, T, bytes)                                                                 \
    typedef TH_UNALIGNED_VECTOR(T, bytes) V;                                                       \
                                                                                                   \
    TH_INLINE V times_i_##V(V z)                                                                   \
    {                                                                                              \
        V swapped = z, signs = z;                                                                  \
        _Pragma("GCC unroll 16") for (size_t lane = 0; lane < sizeof(V) / sizeof(T); lane++)       \
        {                                                                                          \
            swapped[lane] = z[lane ^ 1];                                                           \
            signs[lane] = lane % 2 ? 1 : -1;                                                       \
        }                                                                                          \
        return swapped * signs;                                                                    \
    }                                                                                              \
                                                                                                   \
    /* A real scale leaves an infinite part out of the other one. */                               \
    TH_INLINE V scaled_##V(V z, const th_element *scale)                                           \
    {                                                                                              \
        T x = scale->parts[0], y = scale->parts[1];                                                \
        return y == 0 ? x * z : x * z + y * times_i_##V(z);                                        \
    }                                                                                              \
                                                                                                   \
    /* Fills `rows` rows from column `j` on, and gives the first column left over. The real and    \
     * the imaginary parts of the left factor have a sum each, so the inner loop needs no shuffle. \
     */                                                                                            \
    TH_INLINE long strip_##V(const th_gemm_block *block, int rows, long i, long j)                 \
    {                                                                                              \
        for (long width = sizeof(V) / sizeof(T) / 2; j + width <= block->n; j += width) {          \
            V by_real[ROWS] = {0}, by_imaginary[ROWS] = {0};                                       \
            for (long p = 0; p < block->k; p++) {                                                  \
                V right = *(V *)AT(T, TH_RIGHT, p, j);                                             \
                for (int r = 0; r < rows; r++) {                                                   \
                    by_real[r] += AT(T, TH_LEFT, i + r, p)[0] * right;                             \
                    by_imaginary[r] += AT(T, TH_LEFT, i + r, p)[1] * right;                        \
                }                                                                                  \
            }                                                                                      \
            _Pragma("GCC unroll 4") for (int r = 0; r < rows; r++)                                 \
            {                                                                                      \
                V turned = times_i_##V(by_imaginary[r]);                                           \
                V sum = block->conjugates_left ? by_real[r] - turned : by_real[r] + turned;        \
                sum = scaled_##V(sum, &block->alpha);                                              \
                if (block->has_addend)                                                             \
                    sum += scaled_##V(*(V *)AT(T, TH_ADDEND, i + r, j), &block->beta);             \
                *(V *)AT(T, TH_RESULT, i + r, j) = sum;                                            \
            }                                                                                      \
        }                                                                                          \
        return j;                                                                                  \
    }

#define COMPONENT(T, operand, c)                                                                   \
    *(single_##T *)(data[operand] + i * along->step[operand] + (c) % 3 * component->step[operand])

#define DEFINE_PRODUCTS(T)                                                                         \
    DEFINE_VECTOR(wide_##T, T, VECTOR_BYTES)                                                       \
    DEFINE_VECTOR(half_##T, T, (VECTOR_BYTES > 32 ? 32 : 16))                                      \
    DEFINE_VECTOR(narrow_##T, T, 16)                                                               \
    DEFINE_VECTOR(single_##T, T, 2 * sizeof(T))                                                    \
                                                                                                   \
    TH_INLINE void band_##T(const th_gemm_block *block, bool row_major, int rows, long i)          \
    {                                                                                              \
        long j = row_major ? strip_wide_##T(block, rows, i, 0) : 0;                                \
        if (row_major && VECTOR_BYTES > 32)                                                        \
            j = strip_half_##T(block, rows, i, j);                                                 \
        if (row_major && VECTOR_BYTES > 16 && sizeof(single_##T) < 16)                             \
            j = strip_narrow_##T(block, rows, i, j);                                               \
        strip_single_##T(block, rows, i, j);                                                       \
    }                                                                                              \
                                                                                                   \
    TH_NOINLINE static void multiply_##T(th_gemm_block block, const th_axis *batch)                \
    {                                                                                              \
        bool row_major = th_is_row_major_gemm(&block);                                             \
        long in_bands = block.k > 1 ? block.m / ROWS * ROWS : 0;                                   \
        for (long item = 0; item < batch->size; item++) {                                          \
            for (long i = 0; i < in_bands; i += ROWS)                                              \
                band_##T(&block, row_major, ROWS, i);                                              \
            for (long i = in_bands; i < block.m; i++)                                              \
                band_##T(&block, row_major, 1, i);                                                 \
            for (int which = 0; which < TH_MATRICES; which++)                                      \
                block.matrix[which].data += batch->step[which];                                    \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void cross_##T(char *const *data, const th_axis *along, const th_axis *component)       \
    {                                                                                              \
        for (long i = 0; i < along->size; i++)                                                     \
            for (int c = 0; c < 3; c++) {                                                          \
                single_##T a = COMPONENT(T, 1, c + 1), b = COMPONENT(T, 2, c + 2);                 \
                single_##T x = COMPONENT(T, 1, c + 2), y = COMPONENT(T, 2, c + 1);                 \
                COMPONENT(T, 0, c) = (a[0] * b + times_i_single_##T(a[1] * b)) -                   \
                                     (x[0] * y + times_i_single_##T(x[1] * y));                    \
            }                                                                                      \
    }

DEFINE_PRODUCTS(float)
DEFINE_PRODUCTS(double)

void TH_OWN(th_complex_gemm_batched)(const th_gemm_block *block, const th_axis *batch)
{
    (block->dtype == TH_ComplexFloat ? multiply_float : multiply_double)(*block, batch);
}

void TH_OWN(th_complex_cross_vectors)(th_dtype dtype, char *const *data, const th_axis *vectors,
                                      const th_axis *component)
{
    (dtype == TH_ComplexFloat ? cross_float : cross_double)(data, vectors, component);
}
