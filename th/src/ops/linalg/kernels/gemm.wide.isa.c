#include "ops/linalg/kernels/gemm.h"

#include "simd/vector.h"
#include "simd/wrapping_types.h"

enum { NARROW = 16, ROWS = 4, MIN_SIMD_DOT = 16 };

#define IS_FLOATING(T) ((T)0.5 != 0)
#define SCALAR(T, name) ((T)(IS_FLOATING(T) ? (T)block->name.floating : (T)block->name.integer))

/* C would multiply small unsigned numbers as ints, which must not overflow. `b` may be a vector. */
#define TIMES(a, b) (_Generic((b), uint16_t: (unsigned)(a), default: (a)) * (b))

#define AT(T, which, row, column)                                                                  \
    ((T *)block->matrix[which].data + (row) * block->matrix[which].row_stride +                    \
     (column) * block->matrix[which].col_stride)

#define EPILOGUE(T, V, row, column, sum)                                                           \
    *(V *)AT(T, TH_RESULT, row, column) =                                                          \
        block->has_addend ? TIMES(SCALAR(T, beta), *(V *)AT(T, TH_ADDEND, row, column)) +          \
                                TIMES(SCALAR(T, alpha), sum)                                       \
                          : TIMES(SCALAR(T, alpha), sum)

/* Fills `rows` rows from column `j` on, a V at a time, and gives the first column left over. Each
 * element adds its terms in order, so the width of V does not show in the result. */
#define DEFINE_STRIP(name, T, V)                                                                   \
    TH_INLINE long name(const th_gemm_block *block, int rows, long i, long j)                      \
    {                                                                                              \
        for (long lanes = sizeof(V) / sizeof(T); j + lanes <= block->n; j += lanes) {              \
            V sums[ROWS] = {0};                                                                    \
            for (int r = 0; r < rows && block->k > 0; r++) /* keeps the sign of a lone zero */     \
                sums[r] = TIMES(*AT(T, TH_LEFT, i + r, 0), *(V *)AT(T, TH_RIGHT, 0, j));           \
            _Pragma("GCC unroll 2") for (long p = 1; p < block->k; p++)                            \
            {                                                                                      \
                V right = *(V *)AT(T, TH_RIGHT, p, j);                                             \
                for (int r = 0; r < rows; r++)                                                     \
                    sums[r] += TIMES(*AT(T, TH_LEFT, i + r, p), right);                            \
                __asm__("" : "+r"(p)); /* keeps the compiler from vectorising along p */           \
            }                                                                                      \
            for (int r = 0; r < rows; r++)                                                         \
                EPILOGUE(T, V, i + r, j, sums[r]);                                                 \
        }                                                                                          \
        return j;                                                                                  \
    }

#define DEFINE_GEMM(T)                                                                             \
    typedef TH_UNALIGNED_VECTOR(T, VECTOR_BYTES) wide_##T;                                         \
    typedef TH_UNALIGNED_VECTOR(T, NARROW) narrow_##T;                                             \
    DEFINE_STRIP(wide_strip_##T, T, wide_##T)                                                      \
    DEFINE_STRIP(narrow_strip_##T, T, narrow_##T)                                                  \
    DEFINE_STRIP(single_strip_##T, T, T)                                                           \
                                                                                                   \
    TH_INLINE void band_##T(const th_gemm_block *block, bool row_major, int rows, long i)          \
    {                                                                                              \
        long j = row_major ? wide_strip_##T(block, rows, i, 0) : 0;                                \
        if (row_major && (int)VECTOR_BYTES > NARROW)                                               \
            j = narrow_strip_##T(block, rows, i, j);                                               \
        single_strip_##T(block, rows, i, j);                                                       \
    }                                                                                              \
                                                                                                   \
    /* For a row-major left and a column-major right. */                                           \
    TH_INLINE void dots_##T(const th_gemm_block *block)                                            \
    {                                                                                              \
        for (long i = 0; i < block->m; i++)                                                        \
            for (long j = 0; j < block->n; j++) {                                                  \
                T *row = AT(T, TH_LEFT, i, 0), *column = AT(T, TH_RIGHT, 0, j), sum = 0;           \
                for (long p = 0; p < block->k; p++)                                                \
                    sum += TIMES(row[p], column[p]);                                               \
                EPILOGUE(T, T, i, j, sum);                                                         \
            }                                                                                      \
    }                                                                                              \
                                                                                                   \
    /* For k = 1 and contiguous rows. */                                                           \
    TH_INLINE void outer_##T(const th_gemm_block *block)                                           \
    {                                                                                              \
        for (long i = 0; i < block->m; i++) {                                                      \
            T left = *AT(T, TH_LEFT, i, 0), *right = AT(T, TH_RIGHT, 0, 0);                        \
            T *result = AT(T, TH_RESULT, i, 0), *addend = AT(T, TH_ADDEND, i, 0);                  \
            T alpha = SCALAR(T, alpha), beta = SCALAR(T, beta);                                    \
            TH_IVDEP for (long j = 0; j < block->n; j++)                                           \
            {                                                                                      \
                T term = TIMES(alpha, (T)TIMES(left, right[j]));                                   \
                result[j] = block->has_addend ? TIMES(beta, addend[j]) + term : term;              \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    TH_NOINLINE static void multiply_##T(const th_gemm_block *first, const th_axis *batch)         \
    {                                                                                              \
        th_gemm_block block = *first;                                                              \
        bool row_major = th_is_row_major_gemm(&block);                                             \
        bool by_dots = !IS_FLOATING(T) && suits_dots(&block);                                      \
        for (long item = 0; item < batch->size; item++) {                                          \
            for (int which = 0; which < TH_MATRICES; which++)                                      \
                block.matrix[which].data = first->matrix[which].data + item * batch->step[which];  \
            if (by_dots) {                                                                         \
                dots_##T(&block);                                                                  \
                continue;                                                                          \
            }                                                                                      \
            if (row_major && block.k == 1) {                                                       \
                outer_##T(&block);                                                                 \
                continue;                                                                          \
            }                                                                                      \
            long i = 0;                                                                            \
            for (; i + ROWS <= block.m; i += ROWS)                                                 \
                band_##T(&block, row_major, ROWS, i);                                              \
            for (; i < block.m; i++)                                                               \
                band_##T(&block, row_major, 1, i);                                                 \
        }                                                                                          \
    }

static bool suits_dots(const th_gemm_block *block)
{
    return block->matrix[TH_LEFT].col_stride == 1 && block->matrix[TH_RIGHT].row_stride == 1 &&
           block->k >= MIN_SIMD_DOT;
}

TH_FOR_EACH_WRAPPING_TYPE(DEFINE_GEMM)

void TH_OWN(th_gemm_batched)(const th_gemm_block *block, const th_axis *batch)
{
    if (th_is_complex(block->dtype))
        TH_OWN(th_complex_gemm_batched)(block, batch);
    else
        TH_WRAPPING_KERNEL(multiply, block->dtype)(block, batch);
}

#define COMPONENT(T, operand, c)                                                                   \
    *(T *)(at[operand] + i * along.step[operand] + (c) * component.step[operand])

#define DEFINE_CROSS(T)                                                                            \
    static void cross_##T(char *const *data, th_axis along, th_axis component)                     \
    {                                                                                              \
        char *at[] = {data[0], data[1], data[2]};                                                  \
        for (long i = 0; i < along.size; i++) {                                                    \
            T a[] = {COMPONENT(T, 1, 0), COMPONENT(T, 1, 1), COMPONENT(T, 1, 2)};                  \
            T b[] = {COMPONENT(T, 2, 0), COMPONENT(T, 2, 1), COMPONENT(T, 2, 2)};                  \
            COMPONENT(T, 0, 0) = TIMES(a[1], b[2]) - TIMES(a[2], b[1]);                            \
            COMPONENT(T, 0, 1) = TIMES(a[2], b[0]) - TIMES(a[0], b[2]);                            \
            COMPONENT(T, 0, 2) = TIMES(a[0], b[1]) - TIMES(a[1], b[0]);                            \
        }                                                                                          \
    }
TH_FOR_EACH_WRAPPING_TYPE(DEFINE_CROSS)

void TH_OWN(th_cross_vectors)(th_dtype dtype, char *const *data, const th_axis *vectors,
                              const th_axis *component)
{
    if (th_is_complex(dtype))
        TH_OWN(th_complex_cross_vectors)(dtype, data, vectors, component);
    else
        TH_WRAPPING_KERNEL(cross, dtype)(data, *vectors, *component);
}
