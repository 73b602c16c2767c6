/* THTensorReductions.h: untyped adapters here, casts in generic/tensor_reductions.h. */
#include "core/element.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "legacy/pointwise.h"
#include "legacy/typed.h"
#include "ops/copy/copy.h"
#include "ops/reduce/kernels/accumulate.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/scan.h"

typedef struct {
    th_reduction kind;
    double parameter;
} reduction;

#define KIND(kind) ((reduction){TH_REDUCE_##kind, 0})
#define WITH(kind, parameter) ((reduction){TH_REDUCE_##kind, parameter})

/* Up to this length, a product of doubles is taken in order, so that it has Torch7's last bit. */
enum { LONGEST_ORDERED_PRODUCT = 16 };

static th_status multiply_in_order(th_ref self, const th_view *src, int dim, bool keepdim)
{
    long length = src->dim[dim].size;
    LEGACY_TEMPORARY(running);
    TH_TRY(legacy_allocate_like(&running, src));
    TH_TRY(th_copy_paired(&running.view, src));
    th_scan(&running.view, &running.view, dim, true);
    th_view_select(&running.view, dim, length - 1);
    if (keepdim)
        TH_TRY(th_view_unsqueeze(&running.view, dim));
    return LEGACY_WRITE({self, &running.view, LEGACY_BY_ROWS});
}

static th_status reduce_dim(reduction how, th_ref values, THLongTensor *indices, th_ref x, int dim,
                            bool keepdim, int argument)
{
    th_view src, shape;
    bool reduced[TH_MAX_RANK], has_indices = how.kind == TH_REDUCE_MAX || how.kind == TH_REDUCE_MIN;
    TH_TRY(legacy_read_along(&src, x, dim, argument));
    if (how.kind == TH_REDUCE_PRODUCT && src.dtype == TH_Double &&
        src.dim[dim].size <= LONGEST_ORDERED_PRODUCT)
        return multiply_in_order(values, &src, dim, keepdim);
    for (int d = 0; d < src.rank; d++)
        reduced[d] = d == dim;
    TH_TRY(legacy_shape_along(&shape, &src, dim, keepdim));

    LEGACY_OUTPUT(out);
    LEGACY_OUTPUT(out_indices);
    TH_TRY(legacy_prepare_output(&out, values, &shape, LEGACY_ALIGNED, LEGACY_INPUTS(&src)));
    if (has_indices)
        TH_TRY(legacy_prepare_output(&out_indices, LONG_REF(indices), &shape, LEGACY_ALIGNED,
                                     LEGACY_INPUTS(&src, &out.view)));
    TH_TRY(th_reduce_as(legacy_accumulator(src.dtype), how.kind, how.parameter, &out.view,
                        has_indices ? &out_indices.view : NULL, &src, reduced));
    if (has_indices)
        legacy_commit_output(&out_indices);
    return legacy_commit_output(&out);
}

static th_status reduce_view(reduction how, th_dtype dtype, void *result, const th_view *src)
{
    th_view dst;
    th_storage storage;
    legacy_wrap_scalar(&dst, &storage, dtype, result);
    return th_reduce_as(dtype, how.kind, how.parameter, &dst, NULL, src, NULL);
}

static th_status reduce_all(reduction how, th_dtype dtype, void *result, th_ref x)
{
    th_view src;
    TH_TRY(legacy_read(&src, x));
    bool needs_elements =
        how.kind != TH_REDUCE_SUM && how.kind != TH_REDUCE_PRODUCT && how.kind != TH_REDUCE_NORM;
    if (needs_elements && th_view_count(&src) == 0)
        return th_fail_argument(1, TH_EVALUE, "the tensor is empty");
    return reduce_view(how, dtype, result, &src);
}

TH_INLINE th_status sum_all(void *result, th_ref x)
{
    legacy_span span;
    long count = legacy_span_of(&span, x.tensor, x.dtype);
    if (count > 0 && !th_is_floating(x.dtype)) {
        *(long *)result = legacy_small_kernels(x.dtype)->sum(span.data, span.step, count);
    } else if (count > 0 && span.step == 1) {
        /* The engine's own kernel, since the grouping of the terms shows in the last bit. */
        static const th_acc_op of_floats = {TH_ACC_WIDE_SUM, TH_Float, {0}},
                               of_doubles = {TH_ACC_SUM, TH_Double, {0}};
        *(double *)result = 0;
        TH_WIDEST(th_accumulate_sums)(x.dtype == TH_Float ? &of_floats : &of_doubles,
                                      &(th_accumulators){result, &(double){0}, NULL},
                                      &(th_block){span.data, .rows = 1, .columns = count});
    } else {
        return reduce_all(KIND(SUM), legacy_accumulator(x.dtype), result, x);
    }
    return TH_OK;
}

static th_status count_elements(ptrdiff_t *count, th_ref x)
{
    th_view view;
    TH_TRY(legacy_read(&view, x));
    *count = th_view_count(&view);
    return TH_OK;
}

static th_status trace(void *result, th_ref x)
{
    th_view diagonal;
    TH_TRY(legacy_read_ranked(&diagonal, x, 2, "the matrix", 1));
    TH_TRY(th_view_diagonal(&diagonal, 0, 0, 1));
    return reduce_view(KIND(SUM), legacy_accumulator(x.dtype), result, &diagonal);
}

static th_status distance(double *result, th_ref a, th_ref b, double p)
{
    th_view first;
    LEGACY_TEMPORARY(second);
    LEGACY_TEMPORARY(difference);
    TH_TRY(legacy_read(&first, a));
    TH_TRY(legacy_read(&second.view, b));
    TH_TRY(legacy_reshape(&second, &first));
    th_view_copy(&difference.view, &first);
    TH_TRY(th_view_pack_in_order(&difference.view));
    TH_TRY(legacy_allocate(&difference));
    TH_TRY(legacy_binary_op(LEGACY_sub, &difference.view, &first, &second.view, NULL));
    return reduce_view(WITH(NORM, p), TH_Double, result, &difference.view);
}

static th_status scan(th_ref self, th_ref x, int dim, bool product)
{
    th_view src, shape;
    LEGACY_OUTPUT(out);
    TH_TRY(legacy_read_along(&src, x, dim, 2));
    TH_TRY(legacy_shape_along(&shape, &src, dim, src.dim[dim].size));
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_THESE_STRIDES, NULL));
    bool direct = th_view_is_contiguous(&src) && !th_views_may_overlap(&out.view, &src);
    if (!direct && !th_view_same(&out.view, &src))
        TH_TRY(th_copy_paired(&out.view, &src));
    th_scan(&out.view, direct ? &src : &out.view, dim, product);
    return legacy_commit_output(&out);
}

/* Turns the norms of the slices into what each is multiplied by. */
static void norms_to_factors(const th_view *norms, double max_norm)
{
    for (long i = 0; i < th_view_count(norms); i++) {
        char *element = th_view_data(norms) + i * th_item_size(norms->dtype);
        double norm = th_load_double(norms->dtype, element);
        double factor = norm > max_norm ? max_norm / (norm + 1e-7) : 1;
        th_convert_element(norms->dtype, element, TH_Double, &factor);
    }
}

static th_status renorm(th_ref self, th_ref x, double p, int dim, double max_norm)
{
    th_view src, shape;
    TH_TRY(legacy_read_along(&src, x, dim, 3));
    if (!(p > 0))
        return th_fail_argument(2, TH_EVALUE, "the norm's power must be above 0, got %g", p);
    if (src.rank < 2)
        return th_fail_argument(1, TH_EVALUE, "needs at least 2 dimensions, got size %s",
                                legacy_size_text(&src).str);
    bool reduced[TH_MAX_RANK];
    for (int d = 0; d < src.rank; d++)
        reduced[d] = d != dim;

    LEGACY_TEMPORARY(factors);
    th_view_init(&factors.view, src.dtype, NULL);
    TH_TRY(th_reduced_shape(&factors.view, &src, reduced, true));
    TH_TRY(legacy_allocate(&factors));
    TH_TRY(th_reduce_as(TH_Double, TH_REDUCE_NORM, p, &factors.view, NULL, &src, reduced));
    norms_to_factors(&factors.view, max_norm);

    LEGACY_OUTPUT(out);
    TH_TRY(legacy_shape_along(&shape, &src, dim, src.dim[dim].size));
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_OVERLAP_OK, NULL));
    TH_TRY(legacy_binary_op(LEGACY_mul, &out.view, &src, &factors.view, NULL));
    return legacy_commit_output(&out);
}

#define TH_GENERIC_FILE "legacy/generic/tensor_reductions.h"
#include <TH/THGenerateAllTypes.h>
