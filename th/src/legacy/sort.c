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

static th_status order(request asked, th_ref values, th_ref indices, th_ref x, int dim)
{
    th_view src, shape;
    TH_TRY(legacy_read_along(&src, x, dim, asked.kind == SORT ? 2 : 3));
    long length = src.dim[dim].size;
    if ((asked.kind == TOP || asked.kind == KTH) && (asked.k < 1 || asked.k > length))
        return th_fail_argument(2, TH_EINDEX, "k must be from 1 to %ld, got %ld", length, asked.k);
    long kept = asked.kind == SORT ? length : asked.kind == TOP ? asked.k : asked.keepdim;
    TH_TRY(legacy_shape_along(&shape, &src, dim, kept));

    LEGACY_OUTPUT(out);
    LEGACY_OUTPUT(positions);
    TH_TRY(legacy_open(&out, values, &shape, LEGACY_ALIGNED, LEGACY_INPUTS(&src)));
    TH_TRY(
        legacy_open(&positions, indices, &shape, LEGACY_ALIGNED, LEGACY_INPUTS(&src, &out.view)));
    if (kept == 0) {
        TH_TRY(th_view_unsqueeze(&out.view, dim));
        TH_TRY(th_view_unsqueeze(&positions.view, dim));
    }
    th_ordering operands = {&out.view, &positions.view, &src, dim};
    long rank = asked.kind == KTH ? asked.k - 1 : (length - 1) / 2;
    TH_TRY(asked.kind <= TOP    ? th_sort(&operands, asked.descending)
           : asked.kind == MODE ? th_mode(&operands)
                                : th_kth_value(&operands, rank, false));
    legacy_deliver(&positions);
    return legacy_deliver(&out);
}

static th_status median_of_all(void *result, th_ref x)
{
    th_view src;
    TH_TRY(legacy_read(&src, x));
    if (th_view_count(&src) == 0)
        return th_fail_argument(1, TH_EVALUE, "the tensor is empty");
    return th_kth_of_all(result, &src, (th_view_count(&src) - 1) / 2, false);
}

static th_status extreme(double *found, th_reduction kind, const th_view *src)
{
    th_view dst;
    th_storage storage;
    th_element element;
    legacy_number(&dst, &storage, src->dtype, &element);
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
        TH_TRY(extreme(&low, TH_REDUCE_MIN, &src));
        TH_TRY(extreme(&high, TH_REDUCE_MAX, &src));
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
    return LEGACY_PUBLISH({self, by_rows ? &table.view : &counts, LEGACY_BY_ROWS});
}

#define TH_GENERIC_FILE "legacy/generic/tensor_sort.h"
#include <TH/THGenerateAllTypes.h>
