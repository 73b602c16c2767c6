#include "legacy/matrix.h"

#include <ctype.h>

#include "ops/copy/copy.h"
#include "ops/index/triangle.h"
#include "ops/reduce/reduce.h"

th_status legacy_new_matrix(legacy_matrix *matrix, th_dtype dtype, long rows, long columns)
{
    if (rows > INT_MAX / 2 || columns > INT_MAX / 2)
        return th_fail(TH_EOVERFLOW, "size %ld x %ld is too large for LAPACK's 32-bit integers",
                       rows, columns);
    th_view *view = VIEW(*matrix);
    th_view_init(view, dtype, NULL);
    matrix->origin = NULL;
    view->rank = 2;
    view->dim[0] = (th_dim){matrix->rows = rows, 1};
    view->dim[1] = (th_dim){matrix->columns = columns, rows};
    return legacy_allocate(&matrix->memory);
}

th_status legacy_new_vector(legacy_matrix *vector, th_dtype dtype, long count)
{
    TH_TRY(legacy_new_matrix(vector, dtype, count, 1));
    VIEW(*vector)->rank = 1;
    return TH_OK;
}

static th_status copy_in(legacy_matrix *matrix, th_ref input, bool square, int argument)
{
    th_view src;
    TH_TRY(legacy_read_ranked(&src, input, 2, "the matrix", argument));
    if (square && src.dim[0].size != src.dim[1].size)
        return th_fail_argument(argument, TH_EVALUE, "the matrix must be square, got size %s",
                                legacy_size_text(&src).str);
    TH_TRY(legacy_new_matrix(matrix, src.dtype, src.dim[0].size, src.dim[1].size));
    matrix->origin = input.tensor;
    return th_copy_paired(VIEW(*matrix), &src);
}

th_status legacy_copy_matrix(legacy_matrix *matrix, th_ref input, th_ref fallback, int argument)
{
    return copy_in(matrix, input.tensor ? input : fallback, false, argument);
}

th_status legacy_copy_square(legacy_matrix *matrix, th_ref input, th_ref fallback, int argument)
{
    return copy_in(matrix, input.tensor ? input : fallback, true, argument);
}

th_status legacy_copy_rhs(legacy_matrix *matrix, th_ref input, th_ref fallback, int rows,
                          int padded_rows)
{
    th_view src, top;
    input = input.tensor ? input : fallback;
    TH_TRY(legacy_read(&src, input));
    if (src.rank > 2 || th_view_count(&src) == 0)
        return th_fail_argument(1, TH_EVALUE, "the right-hand side must be 1D or 2D, got size %s",
                                legacy_size_text(&src).str);
    if (src.dim[0].size != rows)
        return th_fail_argument(2, TH_EVALUE, "a right-hand side of size %s does not have %d rows",
                                legacy_size_text(&src).str, rows);
    TH_TRY(legacy_new_matrix(matrix, src.dtype, padded_rows, src.rank == 2 ? src.dim[1].size : 1));
    matrix->origin = input.tensor;
    if (padded_rows > rows)
        memset(DATA(*matrix), 0, matrix->memory.storage.size * th_item_size(src.dtype));
    th_view_copy(&top, VIEW(*matrix));
    top.dim[0].size = rows;
    return th_copy_paired(&top, &src);
}

th_status legacy_letter(char *letter, const char *option, const char *allowed)
{
    *letter = option ? toupper((unsigned char)*option) : 0;
    if (!*letter || !strchr(allowed, *letter))
        return th_fail(TH_EVALUE, "expected one of the letters %s, got '%.20s'", allowed,
                       option ? option : "(null)");
    return TH_OK;
}

th_status legacy_keep_triangle(const legacy_matrix *matrix, char triangle)
{
    return th_tril_triu(VIEW(*matrix), VIEW(*matrix), 0, triangle == 'U');
}

th_status legacy_check_finite(const legacy_matrix *matrix, const char *routine)
{
    th_view dst;
    th_storage storage;
    th_element largest;
    legacy_wrap_scalar(&dst, &storage, VIEW(*matrix)->dtype, &largest);
    TH_TRY(th_reduce(TH_REDUCE_NORM, INFINITY, &dst, NULL, VIEW(*matrix), NULL));
    if (!isfinite(th_load_double(dst.dtype, &largest)))
        return th_fail(TH_EVALUE, "%s: the matrix holds NaN or infinity", routine);
    return TH_OK;
}

th_status legacy_check_info(int info, const char *routine, const char *problem)
{
    if (info < 0)
        return th_fail(TH_EVALUE, "%s: LAPACK refused its argument %d", routine, -info);
    return info ? th_fail(TH_EVALUE, "%s: %s (LAPACK's info is %d)", routine, problem, info)
                : TH_OK;
}

th_status legacy_call_lapack(th_direct_call *call, bool has_workspace, const char *routine,
                             const char *problem)
{
    int info;
    if (!has_workspace)
        call->arguments[call->count++] = &info;
    TH_TRY(has_workspace ? th_lapack_with_workspace(call, &info) : th_lapack_direct(call));
    return legacy_check_info(info, routine, problem);
}
