#include "ops/linalg/kernels/gemm.h"

#include "core/element.h"

#if defined(__AVX512F__)
enum { WIDE = 64 };
#elif defined(__AVX2__)
enum { WIDE = 32 };
#else
enum { WIDE = 16 };
#endif
enum { NARROW = 16, ROWS = 4, SHORTEST_VECTOR_DOT = 16 };

/* The type's name, its C type, and the member of th_element that holds its scalars. */
#define FOR_EACH_WORKING_TYPE(X)                                                                   \
    X(Byte, uint8_t, integer)                                                                      \
    X(Short, uint16_t, integer)                                                                    \
    X(Int, uint32_t, integer)                                                                      \
    X(Long, uint64_t, integer)                                                                     \
    X(Float, float, floating)                                                                      \
    X(Double, double, floating)

/* C would multiply narrow unsigned numbers as ints, which must not overflow. */
#define TIMES(a, b) (_Generic((b), uint16_t: (unsigned)(a), default: (a)) * (b))

#define CELL(T, which, row, column)                                                                \
    ((T *)block->matrix[which].data + (row) * block->matrix[which].down +                          \
     (column) * block->matrix[which].across)

#define FINISH(T, V, member, row, column, sum)                                                     \
    *(V *)CELL(T, TH_RESULT, row, column) =                                                        \
        block->adds ? TIMES((T)block->beta.member, *(V *)CELL(T, TH_ADDEND, row, column)) +        \
                          TIMES((T)block->alpha.member, sum)                                       \
                    : TIMES((T)block->alpha.member, sum)

/* Fills `rows` rows from column `j` on, a V at a time, and gives the first column left over. Each
 * element adds its terms in order, so the width of V does not show in the result. */
#define DEFINE_STRIP(name, T, V, member)                                                           \
    TH_INLINE long name(const th_product_block *block, int rows, long i, long j)                   \
    {                                                                                              \
        for (long lanes = sizeof(V) / sizeof(T); j + lanes <= block->n; j += lanes) {              \
            V sums[ROWS] = {0};                                                                    \
            for (int r = 0; r < rows && block->k > 0; r++) /* keeps the sign of a lone zero */     \
                sums[r] = TIMES(*CELL(T, TH_LEFT, i + r, 0), *(V *)CELL(T, TH_RIGHT, 0, j));       \
            _Pragma("GCC unroll 2") for (long p = 1; p < block->k; p++)                            \
            {                                                                                      \
                V right = *(V *)CELL(T, TH_RIGHT, p, j);                                           \
                for (int r = 0; r < rows; r++)                                                     \
                    sums[r] += TIMES(*CELL(T, TH_LEFT, i + r, p), right);                          \
                __asm__("" : "+r"(p)); /* keeps the compiler from vectorising along p */           \
            }                                                                                      \
            for (int r = 0; r < rows; r++)                                                         \
                FINISH(T, V, member, i + r, j, sums[r]);                                           \
        }                                                                                          \
        return j;                                                                                  \
    }

#define DEFINE_MULTIPLY(Name, T, member)                                                           \
    typedef T wide_##Name __attribute__((vector_size(WIDE), aligned(1), may_alias));               \
    typedef T narrow_##Name __attribute__((vector_size(NARROW), aligned(1), may_alias));           \
    DEFINE_STRIP(wide_strip_##Name, T, wide_##Name, member)                                        \
    DEFINE_STRIP(narrow_strip_##Name, T, narrow_##Name, member)                                    \
    DEFINE_STRIP(single_strip_##Name, T, T, member)                                                \
                                                                                                   \
    TH_INLINE void band_##Name(const th_product_block *block, bool dense, int rows, long i)        \
    {                                                                                              \
        long j = dense ? wide_strip_##Name(block, rows, i, 0) : 0;                                 \
        if (dense && (int)WIDE > NARROW)                                                           \
            j = narrow_strip_##Name(block, rows, i, j);                                            \
        single_strip_##Name(block, rows, i, j);                                                    \
    }                                                                                              \
                                                                                                   \
    /* For dense rows on the left and dense columns on the right. */                               \
    TH_INLINE void dots_##Name(const th_product_block *block)                                      \
    {                                                                                              \
        for (long i = 0; i < block->m; i++)                                                        \
            for (long j = 0; j < block->n; j++) {                                                  \
                T *row = CELL(T, TH_LEFT, i, 0), *column = CELL(T, TH_RIGHT, 0, j), sum = 0;       \
                for (long p = 0; p < block->k; p++)                                                \
                    sum += TIMES(row[p], column[p]);                                               \
                FINISH(T, T, member, i, j, sum);                                                   \
            }                                                                                      \
    }                                                                                              \
                                                                                                   \
    /* For one term, and dense rows. */                                                            \
    TH_INLINE void outer_##Name(const th_product_block *block)                                     \
    {                                                                                              \
        for (long i = 0; i < block->m; i++) {                                                      \
            T left = *CELL(T, TH_LEFT, i, 0), *right = CELL(T, TH_RIGHT, 0, 0);                    \
            T *result = CELL(T, TH_RESULT, i, 0), *addend = CELL(T, TH_ADDEND, i, 0);              \
            T alpha = block->alpha.member, beta = block->beta.member;                              \
            TH_INDEPENDENT for (long j = 0; j < block->n; j++)                                     \
            {                                                                                      \
                T term = TIMES(alpha, (T)TIMES(left, right[j]));                                   \
                result[j] = block->adds ? TIMES(beta, addend[j]) + term : term;                    \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    TH_NOINLINE static void multiply_##Name(const th_product_block *first, const th_axis *batch)   \
    {                                                                                              \
        th_product_block block = *first;                                                           \
        bool dense = has_dense_rows(&block);                                                       \
        bool by_dots = !th_is_floating(TH_##Name) && suits_dots(&block);                           \
        for (long item = 0; item < batch->size; item++) {                                          \
            for (int which = 0; which < TH_MATRICES; which++)                                      \
                block.matrix[which].data = first->matrix[which].data + item * batch->step[which];  \
            if (by_dots) {                                                                         \
                dots_##Name(&block);                                                               \
                continue;                                                                          \
            }                                                                                      \
            if (dense && block.k == 1) {                                                           \
                outer_##Name(&block);                                                              \
                continue;                                                                          \
            }                                                                                      \
            long i = 0;                                                                            \
            for (; i + ROWS <= block.m; i += ROWS)                                                 \
                band_##Name(&block, dense, ROWS, i);                                               \
            for (; i < block.m; i++)                                                               \
                band_##Name(&block, dense, 1, i);                                                  \
        }                                                                                          \
    }

static bool has_dense_rows(const th_product_block *block)
{
    return block->matrix[TH_RESULT].across == 1 && block->matrix[TH_RIGHT].across == 1 &&
           (!block->adds || block->matrix[TH_ADDEND].across == 1);
}

static bool suits_dots(const th_product_block *block)
{
    return block->matrix[TH_LEFT].across == 1 && block->matrix[TH_RIGHT].down == 1 &&
           block->k >= SHORTEST_VECTOR_DOT;
}

FOR_EACH_WORKING_TYPE(DEFINE_MULTIPLY)

void TH_OWN(th_multiply_blocks)(const th_product_block *block, const th_axis *batch)
{
#define MULTIPLY(Name, ...)                                                                        \
    if (th_same_bits(block->dtype, TH_##Name))                                                     \
        multiply_##Name(block, batch);
    FOR_EACH_WORKING_TYPE(MULTIPLY)
}

#define COMPONENT(T, operand, c)                                                                   \
    *(T *)(at[operand] + i * along.step[operand] + (c) * apart.step[operand])

void TH_OWN(th_cross_vectors)(th_dtype dtype, char *const *data, const th_axis *line,
                              const th_axis *component)
{
    char *at[] = {data[0], data[1], data[2]};
    th_axis along = *line, apart = *component;
#define CROSS(Name, T, ...)                                                                        \
    for (long i = 0, count = th_same_bits(dtype, TH_##Name) ? along.size : 0; i < count; i++) {    \
        T a[] = {COMPONENT(T, 1, 0), COMPONENT(T, 1, 1), COMPONENT(T, 1, 2)};                      \
        T b[] = {COMPONENT(T, 2, 0), COMPONENT(T, 2, 1), COMPONENT(T, 2, 2)};                      \
        COMPONENT(T, 0, 0) = TIMES(a[1], b[2]) - TIMES(a[2], b[1]);                                \
        COMPONENT(T, 0, 1) = TIMES(a[2], b[0]) - TIMES(a[0], b[2]);                                \
        COMPONENT(T, 0, 2) = TIMES(a[0], b[1]) - TIMES(a[1], b[0]);                                \
    }
    FOR_EACH_WORKING_TYPE(CROSS)
}
