/* THTensorIndexing.h: untyped adapters here, casts in generic/tensor_indexing.h. */
#include "core/geometry.h"
#include "core/overlap.h"
#include "legacy/index_update.h"
#include "legacy/output.h"
#include "legacy/typed.h"
#include "ops/index/index_ops.h"
#include "ops/index/masked.h"

static th_index index_of(const th_view *indices, int dim)
{
    return (th_index){TH_DIM_INDICES, TH_ONE_BASED, indices, .dim = dim, .shown_dim = dim + 1};
}

static th_status read_index_vector(th_view *list, th_view *view, th_ref index, th_ref indexed,
                                   int dim)
{
    TH_TRY(legacy_read_ranked(list, index, 1, "the index", 3));
    return legacy_read_along(view, indexed, dim, 4);
}

static th_status index_select(th_ref self, th_ref x, int dim, th_ref index)
{
    th_view list, src, shape;
    LEGACY_OUTPUT(out);
    TH_TRY(read_index_vector(&list, &src, index, x, dim));
    TH_TRY(legacy_shape_along(&shape, &src, dim, list.dim[0].size));
    TH_TRY(
        legacy_prepare_output(&out, self, &shape, LEGACY_ANY_STRIDES, LEGACY_INPUTS(&src, &list)));
    TH_TRY(th_index_select(&out.view, &src, index_of(&list, dim), TH_FOR_READING));
    return legacy_commit_output(&out);
}

static void bring_to_front(th_view *view, int dim)
{
    for (; dim > 0; dim--)
        th_view_transpose(view, dim, dim - 1);
}

static th_status index_update(th_ref self, int dim, th_ref index, th_ref x, th_update_kind kind)
{
    th_view list, dst, shape;
    LEGACY_TEMPORARY(src);
    TH_TRY(read_index_vector(&list, &dst, index, self, dim));
    TH_TRY(legacy_read_along(&src.view, x, dim, 4));
    if (src.view.dim[dim].size != list.dim[0].size)
        return th_fail_argument(4, TH_EVALUE, "got %ld indices for %ld slices", list.dim[0].size,
                                src.view.dim[dim].size);
    th_index slices = index_of(&list, dim);
    TH_TRY(legacy_shape_along(&shape, &dst, dim, list.dim[0].size));
    if (!th_view_same_shape(&src.view, &shape)) {
        /* Slices of different shapes pair their elements in row-major order. */
        bring_to_front(&dst, dim);
        bring_to_front(&shape, dim);
        bring_to_front(&src.view, dim);
        slices.dim = 0;
        TH_TRY(legacy_reshape(&src, &shape));
    }
    return legacy_run_update(
        &(legacy_update){LEGACY_SLICES, &dst, slices, &src.view, .kind = kind});
}

static th_status index_fill(th_ref self, int dim, th_ref index, const void *value)
{
    th_view list, dst;
    TH_TRY(read_index_vector(&list, &dst, index, self, dim));
    return legacy_run_update(
        &(legacy_update){LEGACY_SLICES, &dst, index_of(&list, dim), .value = value});
}

/* Reads a tensor that has the sizes of `model` outside `dim`. */
static th_status read_matching(th_view *view, th_ref ref, const th_view *model, int dim,
                               const char *name, int argument)
{
    TH_TRY(legacy_read_ranked(view, ref, model->rank, name, argument));
    for (int d = 0; d < model->rank; d++)
        if (d != dim && view->dim[d].size != model->dim[d].size)
            return th_fail(TH_EVALUE,
                           "inconsistent tensor size: %s is %s, and may differ from %s only in "
                           "dimension %d",
                           name, legacy_size_text(view).str, legacy_size_text(model).str, dim + 1);
    return TH_OK;
}

static th_status gather(th_ref self, th_ref x, int dim, th_ref index)
{
    th_view src, dst, indices;
    TH_TRY(legacy_read_along(&src, x, dim, 3));
    TH_TRY(read_matching(&dst, self, &src, dim, "the output", 2));
    TH_TRY(read_matching(&indices, index, &src, dim, "the index", 4));
    if (dst.dim[dim].size < indices.dim[dim].size)
        return th_fail(TH_EVALUE, "an output of size %s is too small for an index of size %s",
                       legacy_size_text(&dst).str, legacy_size_text(&indices).str);
    dst.dim[dim].size = indices.dim[dim].size;
    TH_TRY(th_view_check_writable(&dst));
    if (!th_may_overlap_internally(&dst) && !th_views_may_overlap(&dst, &src) &&
        !th_views_may_overlap(&dst, &indices)) {
        TH_TRY(th_gather_elements(&dst, &src, index_of(&indices, dim), TH_FOR_READING));
        th_track_write(&dst);
        return TH_OK;
    }

    LEGACY_TEMPORARY(temporary);
    TH_TRY(legacy_allocate_like(&temporary, &dst));
    TH_TRY(th_gather_elements(&temporary.view, &src, index_of(&indices, dim), TH_FOR_NEW_RESULT));
    return legacy_copy(&dst, &temporary.view);
}

/* From `x`, or else from `value`. */
static th_status scatter(th_ref self, int dim, th_ref index, th_ref x, const void *value,
                         th_update_kind kind)
{
    th_view dst, indices, src;
    TH_TRY(legacy_read_along(&dst, self, dim, 2));
    TH_TRY(read_matching(&indices, index, &dst, dim, "the index", 3));
    if (!value)
        TH_TRY(read_matching(&src, x, &dst, dim, "the source", 4));
    return legacy_run_update(&(legacy_update){LEGACY_SCATTERED, &dst, index_of(&indices, dim),
                                              value ? NULL : &src, value, kind});
}

static th_status read_masked(th_view *view, legacy_temporary *mask, th_ref ref, THByteTensor *flags)
{
    TH_TRY(legacy_read(view, ref));
    TH_TRY(legacy_read(&mask->view, REF_OF(Byte, flags)));
    return legacy_reshape(mask, view);
}

static th_status masked_fill(th_ref self, THByteTensor *flags, const void *value)
{
    th_view dst;
    LEGACY_TEMPORARY(mask);
    TH_TRY(read_masked(&dst, &mask, self, flags));
    return legacy_run_update(
        &(legacy_update){LEGACY_MASKED, &dst, {.view = &mask.view}, .value = value});
}

static th_status masked_copy(th_ref self, THByteTensor *flags, th_ref x)
{
    th_view dst, src;
    LEGACY_TEMPORARY(mask);
    TH_TRY(read_masked(&dst, &mask, self, flags));
    TH_TRY(legacy_read(&src, x));
    return legacy_run_update(
        &(legacy_update){LEGACY_MASKED, &dst, {.view = &mask.view}, .src = &src});
}

static th_status masked_select(th_ref self, th_ref x, THByteTensor *flags)
{
    th_view src, shape;
    th_selection selection;
    LEGACY_TEMPORARY(mask);
    LEGACY_OUTPUT(out);
    TH_TRY(read_masked(&src, &mask, x, flags));
    TH_TRY(th_select_masked(&selection, &src, &mask.view, TH_BINARY_MASK));
    LEGACY_SIZED(&shape, src.dtype, th_view_count(&selection.shape));
    th_status status =
        legacy_prepare_output(&out, self, &shape, LEGACY_ANY_STRIDES, LEGACY_INPUTS(&src));
    if (status != TH_OK) {
        th_selection_free(&selection);
        return status;
    }
    TH_TRY(th_take_selected(&out.view, &selection));
    return legacy_commit_output(&out);
}

static th_status nonzero(th_ref self, th_ref x)
{
    th_view src, found;
    TH_TRY(legacy_read(&src, x));
    TH_TRY(th_nonzero(&found, &src));
    th_status status = LEGACY_WRITE({self, &found, LEGACY_BY_ROWS});
    th_storage_release(found.storage);
    return status;
}

#define TH_GENERIC_FILE "legacy/generic/tensor_indexing.h"
#include <TH/THGenerateAllTypes.h>
