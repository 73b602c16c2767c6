/* THBlas.h: untyped adapters here, casts in generic/blas.h. */
#include "core/geometry.h"
#include "core/overlap.h"
#include "legacy/pointwise.h"
#include "legacy/small_matmul.h"
#include "legacy/typed.h"
#include "ops/copy/copy.h"
#include "ops/copy/kernels/convert.h"
#include "ops/linalg/matmul.h"

typedef struct {
    void *data;
    long step; /* between a vector's elements, or a matrix's columns */
} array;

typedef struct {
    th_view view;
    th_storage storage;
} matrix;

TH_INLINE bool is_untransposed(char trans)
{
    return trans == 'n' || trans == 'N';
}

TH_INLINE bool is_transposed(char trans)
{
    return trans == 't' || trans == 'T' || trans == 'c' || trans == 'C';
}

static th_status wrap_matrix(matrix *to, th_dtype dtype, void *data, th_dim rows, th_dim columns)
{
    th_view *view = &to->view;
    th_view_init(view, dtype, &to->storage);
    view->rank = 2;
    /* Callers pass any stride for a dimension of size 1. */
    view->dim[0] = rows.size == 1 ? (th_dim){1, 1} : rows;
    view->dim[1] = columns.size == 1 ? (th_dim){1, 1} : columns;
    ptrdiff_t extent;
    TH_TRY(th_view_measure(view, &extent));
    if (extent > 0 && !data)
        return th_fail(TH_EVALUE, "got NULL for an array of size %s", legacy_size_text(view).str);
    to->storage = th_storage_wrap(data, extent);
    return TH_OK;
}

static th_status read_matrix(matrix *to, th_dtype dtype, array from, char trans, long rows,
                             long columns)
{
    if (!is_untransposed(trans) && !is_transposed(trans))
        return th_fail(TH_EVALUE, "expected 'n' or 't' for the form of a matrix, got code %d",
                       trans);
    bool plain = is_untransposed(trans);
    return wrap_matrix(to, dtype, from.data, (th_dim){rows, plain ? 1 : from.step},
                       (th_dim){columns, plain ? from.step : 1});
}

/* A vector as a column. One with a negative step runs backwards from its end, so it is copied. */
typedef struct {
    matrix own;
    legacy_temporary copy;
    const th_view *view;
} column;

static void free_column(column *x)
{
    legacy_free_temporary(&x->copy);
}

#define COLUMN(name, dtype, from, count)                                                           \
    __attribute__((cleanup(free_column))) column name;                                             \
    name.copy.storage.data = NULL;                                                                 \
    TH_TRY(read_column(&name, dtype, from, count))

static void copy_reversed(const th_view *to, const th_view *from)
{
    long size = th_item_size(to->dtype), count = to->dim[0].size;
    long step = from->dim[0].stride * size;
    TH_BEST(th_convert_strided)(to->dtype, th_view_data(to), to->dim[0].stride * size, to->dtype,
                                th_view_data(from) + (count - 1) * step, -step, count);
}

static th_status read_column(column *x, th_dtype dtype, array from, long count)
{
    th_dim rows = {th_max(count, 0), labs(th_max(from.step, -LONG_MAX))};
    TH_TRY(wrap_matrix(&x->own, dtype, from.data, rows, (th_dim){1, 1}));
    x->view = &x->own.view;
    if (from.step >= 0 || count < 2)
        return TH_OK;
    LEGACY_SIZED(&x->copy.view, dtype, count, 1);
    TH_TRY(legacy_allocate(&x->copy));
    x->view = &x->copy.view;
    copy_reversed(x->view, &x->own.view);
    return TH_OK;
}

static th_status write_back(const column *x)
{
    if (x->view != &x->own.view)
        copy_reversed(&x->own.view, x->view);
    th_track_write(&x->own.view);
    return TH_OK;
}

static TH_NOINLINE th_status copy(th_dtype dtype, long count, array from, array to)
{
    COLUMN(x, dtype, from, count);
    COLUMN(y, dtype, to, count);
    TH_TRY(legacy_copy(y.view, x.view));
    return write_back(&y);
}

static void swap_in_order(long size, long count, const th_view *x, const th_view *y)
{
    for (long i = 0; i < count; i++) {
        char *first = th_view_data(x) + i * x->dim[0].stride * size;
        char *second = th_view_data(y) + i * y->dim[0].stride * size;
        int64_t saved = th_load_bits(size, first);
        th_move_element(size, first, second);
        th_store_bits(size, second, saved);
    }
}

static TH_NOINLINE th_status swap(th_dtype dtype, long count, array first, array second)
{
    COLUMN(x, dtype, first, count);
    COLUMN(y, dtype, second, count);
    if (first.step == 0 || second.step == 0) {
        swap_in_order(th_item_size(dtype), count, x.view, y.view);
    } else {
        LEGACY_TEMPORARY(saved);
        TH_TRY(legacy_allocate_like(&saved, x.view));
        TH_TRY(th_copy_paired(&saved.view, x.view));
        TH_TRY(th_copy_paired(x.view, y.view));
        TH_TRY(th_copy_paired(y.view, &saved.view));
    }
    write_back(&x);
    return write_back(&y);
}

static TH_NOINLINE th_status scale(th_dtype dtype, long count, const void *factor, array scaled)
{
    th_view number;
    th_storage storage;
    COLUMN(x, dtype, scaled, count);
    legacy_wrap_scalar(&number, &storage, dtype, factor);
    bool clears = th_load_double(dtype, factor) == 0; /* NaN too */
    TH_TRY(clears ? legacy_fill(x.view, &(th_element){0})
                  : legacy_binary_op(LEGACY_mul, x.view, x.view, &number, NULL));
    return write_back(&x);
}

static TH_NOINLINE th_status axpy(th_dtype dtype, long count, const void *factor, array from,
                                  array to)
{
    COLUMN(x, dtype, from, count);
    COLUMN(y, dtype, to, count);
    TH_TRY(legacy_binary_op(LEGACY_add_scaled, y.view, y.view, x.view, factor));
    return write_back(&y);
}

/* BLAS goes down each column in turn. */
static TH_NOINLINE th_status accumulate_in_order(const th_view *dst, const void *beta,
                                                 th_matmul_args matmul)
{
    th_view by_columns;
    th_element one;
    LEGACY_TEMPORARY(terms);
    matmul.addend = NULL;
    TH_TRY(legacy_allocate_like(&terms, dst));
    TH_TRY(th_matmul(&terms.view, &matmul));
    th_view_copy(&by_columns, dst);
    th_view_transpose(&by_columns, 0, 1);
    th_view_transpose(&terms.view, 0, 1);
    th_convert_element(dst->dtype, &one, TH_Long, &(long){1});
    return legacy_add_beta(&by_columns, &terms.view, beta ? beta : &one, &by_columns);
}

/* `alpha` and `beta` are 1 if NULL. */
static th_status accumulate(const th_view *dst, const void *beta, const void *alpha,
                            const th_view *left, const th_view *right)
{
    th_matmul_args matmul = {
        left, right, dst, legacy_widened(dst->dtype, alpha), legacy_widened(dst->dtype, beta),
        false};
    return th_may_overlap_internally(dst) ? accumulate_in_order(dst, beta, matmul)
                                          : th_matmul(dst, &matmul);
}

static const th_view *as_row(th_view *row, const column *x)
{
    th_view_copy(row, x->view);
    th_view_transpose(row, 0, 1);
    return row;
}

static TH_NOINLINE th_status dot(void *result, th_dtype dtype, long count, array first,
                                 array second)
{
    matrix sum;
    th_view row;
    COLUMN(x, dtype, first, count);
    COLUMN(y, dtype, second, count);
    TH_TRY(wrap_matrix(&sum, dtype, result, (th_dim){1, 1}, (th_dim){1, 1}));
    return accumulate(&sum.view, &(th_element){0}, NULL, as_row(&row, &x), y.view);
}

static TH_NOINLINE th_status gemv(th_dtype dtype, char trans, long rows, long columns,
                                  const void *alpha, array factor, array from, const void *beta,
                                  array to)
{
    matrix a;
    TH_TRY(read_matrix(&a, dtype, factor, trans, rows, columns));
    COLUMN(x, dtype, from, columns);
    COLUMN(y, dtype, to, rows);
    TH_TRY(accumulate(y.view, beta, alpha, &a.view, x.view));
    return write_back(&y);
}

static TH_NOINLINE th_status ger(th_dtype dtype, long m, long n, const void *alpha, array first,
                                 array second, array to)
{
    matrix a;
    th_view row;
    TH_TRY(read_matrix(&a, dtype, to, 'n', m, n));
    COLUMN(x, dtype, first, m);
    COLUMN(y, dtype, second, n);
    TH_TRY(accumulate(&a.view, NULL, alpha, x.view, as_row(&row, &y)));
    th_track_write(&a.view);
    return TH_OK;
}

static TH_NOINLINE th_status gemm(th_dtype dtype, const char *trans, long m, long n, long k,
                                  const void *alpha, array left, array right, const void *beta,
                                  array to)
{
    matrix a, b, c;
    TH_TRY(read_matrix(&a, dtype, left, trans[0], m, k));
    TH_TRY(read_matrix(&b, dtype, right, trans[1], k, n));
    TH_TRY(read_matrix(&c, dtype, to, 'n', m, n));
    TH_TRY(accumulate(&c.view, beta, alpha, &a.view, &b.view));
    th_track_write(&c.view);
    return TH_OK;
}

/* The fast paths. Each returns whether it did the work. */

/* Its data is NULL unless it is small. A step that fits an int then cannot overflow. */
TH_INLINE legacy_span span_of(array x, long count, th_dtype dtype)
{
    if (TH_UNLIKELY(!x.data || !legacy_is_small(count) || x.step != (int)x.step))
        return (legacy_span){NULL, 1};
    return (legacy_span){(char *)x.data - (count - 1) * th_min(x.step, 0) * th_item_size(dtype),
                         x.step};
}

/* y = op(y, x), or for a copy op(x). */
TH_INLINE bool try_update(th_small_op op, th_dtype dtype, long count, int64_t number, array from,
                          array to)
{
#define TRY(x, y)                                                                                  \
    legacy_try_map((legacy_small_map){op, dtype, count, y, op == TH_SMALL_COPY ? x : y, x, number})
    if (from.step == 1 && to.step == 1)
        return TRY(LEGACY_DENSE(from.data), LEGACY_DENSE(to.data));
    legacy_span x = span_of(from, count, dtype), y = span_of(to, count, dtype);
    return TRY(x, y);
}

TH_INLINE bool try_swap(th_dtype dtype, long count, array first, array second)
{
    legacy_span x = span_of(first, count, dtype), y = span_of(second, count, dtype);
    if (!x.data || !y.data || !legacy_overlap_is_safe(x, y, count, th_item_size(dtype)))
        return false;
    legacy_small_kernels(dtype)->swap(x.data, x.step, y.data, y.step, count);
    legacy_track_span(x, count, dtype);
    legacy_track_span(y, count, dtype);
    return true;
}

TH_INLINE bool try_dot(void *result, th_dtype dtype, long count, array first, array second)
{
    legacy_span x = span_of(first, count, dtype), y = span_of(second, count, dtype);
    if (!x.data || !y.data)
        return false;
    th_store_bits(th_item_size(dtype), result,
                  legacy_small_kernels(dtype)->dot(x.data, x.step, y.data, y.step, count));
    return true;
}

TH_INLINE th_matrix matrix_of(array from, char trans)
{
    th_matrix plain = {is_untransposed(trans) || is_transposed(trans) ? from.data : NULL, 1,
                       from.step};
    return is_untransposed(trans) ? plain : th_transposed(plain);
}

TH_INLINE th_matrix column_of(array from)
{
    return (th_matrix){from.data, from.step, 0};
}

TH_INLINE bool try_matmul(th_dtype dtype, long m, long n, long k, const void *alpha, th_matrix left,
                          th_matrix right, const void *beta, th_matrix result)
{
    th_gemm_block block; /* an initialiser would clear it first, which is slow */
    block.dtype = dtype, block.m = m, block.n = n, block.k = k;
    block.matrix[TH_RESULT] = block.matrix[TH_ADDEND] = result;
    block.matrix[TH_LEFT] = left, block.matrix[TH_RIGHT] = right;
    legacy_set_alpha_beta(&block, alpha, beta);
    return legacy_try_matmul(&block);
}

#define TH_GENERIC_FILE "legacy/generic/blas.h"
#include <TH/THGenerateAllTypes.h>
