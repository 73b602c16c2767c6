/* THTensorOrder.h: untyped adapters here, casts in generic/tensor_sort.h. */
#include "ops/sort/sort.h"

#include "core/element.h"
#include "core/geometry.h"
#include "legacy/output.h"
#include "legacy/typed.h"
#include "ops/reduce/reduce.h"
#include "ops/sort/histogram.h"

typedef struct {
    enum { SORT, TOP, KTH, MEDIAN, MODE } kind;
    long k;
    bool descending, keepdim;
} request;

static th_status sort_or_select(request call, th_ref values, th_ref indices, th_ref x, int dim)
{
    th_view src, shape;
    TH_TRY(legacy_read_along(&src, x, dim, call.kind == SORT ? 2 : 3));
    long length = src.dim[dim].size;
    if ((call.kind == TOP || call.kind == KTH) && (call.k < 1 || call.k > length))
        return th_fail_argument(2, TH_EINDEX, "k must be from 1 to %ld, got %ld", length, call.k);
    long kept = call.kind == SORT ? length : call.kind == TOP ? call.k : call.keepdim;
    TH_TRY(legacy_shape_along(&shape, &src, dim, kept));

    LEGACY_OUTPUT(out);
    LEGACY_OUTPUT(out_indices);
    TH_TRY(legacy_prepare_output(&out, values, &shape, LEGACY_ALIGNED, LEGACY_INPUTS(&src)));
    TH_TRY(legacy_prepare_output(&out_indices, indices, &shape, LEGACY_ALIGNED,
                                 LEGACY_INPUTS(&src, &out.view)));
    if (kept == 0) {
        TH_TRY(th_view_unsqueeze(&out.view, dim));
        TH_TRY(th_view_unsqueeze(&out_indices.view, dim));
    }
    th_sort_operands operands = {&out.view, &out_indices.view, &src, dim};
    long rank = call.kind == KTH ? call.k - 1 : (length - 1) / 2;
    TH_TRY(call.kind <= TOP    ? th_sort(&operands, call.descending)
           : call.kind == MODE ? th_mode(&operands)
                               : th_kth_value(&operands, rank, false));
    legacy_commit_output(&out_indices);
    return legacy_commit_output(&out);
}

static th_status median_of_all(void *result, th_ref x)
{
    th_view src;
    TH_TRY(legacy_read(&src, x));
    if (th_view_count(&src) == 0)
        return th_fail_argument(1, TH_EVALUE, "the tensor is empty");
    return th_kth_of_all(result, &src, (th_view_count(&src) - 1) / 2, false);
}

static th_status min_or_max(double *found, th_reduction kind, const th_view *src)
{
    th_view dst;
    th_storage storage;
    th_element element;
    legacy_wrap_scalar(&dst, &storage, src->dtype, &element);
    TH_TRY(th_reduce(kind, 0, &dst, NULL, src, NULL));
    *found = th_load_double(src->dtype, &element);
    return TH_OK;
}

static th_status histogram(th_ref self, th_ref x, bool by_rows, long bins, double low, double high)
{
    th_view src, row, counts;
    TH_TRY(by_rows ? legacy_read_ranked(&src, x, 2, "the batch", 2) : legacy_read(&src, x));
    if (bins < 1)
        return th_fail_argument(3, TH_EVALUE, "needs at least 1 bin, got %ld", bins);
    if (by_rows && low == high) {
        TH_TRY(min_or_max(&low, TH_REDUCE_MIN, &src));
        TH_TRY(min_or_max(&high, TH_REDUCE_MAX, &src));
    }

    LEGACY_TEMPORARY(table);
    long rows = by_rows ? src.dim[0].size : 1;
    LEGACY_SIZED(&table.view, TH_Long, rows, bins);
    TH_TRY(legacy_allocate(&table));
    for (long r = 0; r < rows; r++) {
        th_view_copy(&row, &src);
        if (by_rows)
            th_view_select(&row, 0, r);
        th_view_copy(&counts, &table.view);
        th_view_select(&counts, 0, r);
        TH_TRY(th_histc(&counts, &row, low, high, TH_TORCH7_EDGES));
    }
    return LEGACY_WRITE({self, by_rows ? &table.view : &counts, LEGACY_BY_ROWS});
}

#define TH_GENERIC_FILE "legacy/generic/tensor_sort.h"
#include <TH/THGenerateAllTypes.h>
