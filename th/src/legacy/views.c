/* THTensor.h's views: untyped adapters here, casts in generic/tensor_views.h. Each makes `self` a
 * view of `src`, or a new tensor if self->tensor is NULL. A NULL `src` means `self`.
 * Argument numbers are Torch7's, which are not C positions. Dimensions in messages count from 1. */
#include "core/geometry.h"
#include "legacy/input.h"
#include "legacy/resize.h"
#include "legacy/typed.h"

static th_status begin(th_view *view, const th_ref *self, th_tensor **src)
{
    if (!*src)
        *src = self->tensor;
    if (!*src)
        return th_fail_argument(1, TH_EVALUE, "cannot make a view of a NULL tensor");
    return th_tensor_read_fields(view, (th_ref){*src, self->dtype});
}

static th_status commit(th_ref *self, const th_view *view)
{
    return self->tensor ? th_tensor_assign(self->tensor, view) : th_tensor_new(&self->tensor, view);
}

static th_status check_index(const th_view *view, int dim, long index, int argument)
{
    if (index < 0 || index >= view->dim[dim].size)
        return th_fail_argument(argument, TH_EINDEX,
                                "index %ld is out of range for dimension %d of size %s", index,
                                dim + 1, legacy_size_text(view).str);
    return TH_OK;
}

static th_status set(th_ref *self, th_tensor *src)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    return commit(self, &view);
}

static th_status narrow(th_ref *self, th_tensor *src, int dim, long start, long length)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    TH_TRY(legacy_check_dim(src, dim, 2));
    TH_TRY(check_index(&view, dim, start, 3));
    /* Subtract, because start + length can overflow. */
    if (length < 1 || length > view.dim[dim].size - start)
        return th_fail_argument(4, TH_EINDEX,
                                "%ld slices from %ld are out of range for dimension %d of size %s",
                                length, start, dim + 1, legacy_size_text(&view).str);
    TH_TRY(th_view_slice(&view, dim, start, length, 1));
    return commit(self, &view);
}

static th_status select_slice(th_ref *self, th_tensor *src, int dim, long index)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    if (src->nDimension < 2)
        return th_fail_argument(1, TH_EVALUE, "cannot select from a %dD tensor", src->nDimension);
    TH_TRY(legacy_check_dim(src, dim, 2));
    TH_TRY(check_index(&view, dim, index, 3));
    th_view_select(&view, dim, index);
    return commit(self, &view);
}

static th_status transpose(th_ref *self, th_tensor *src, int dim_a, int dim_b)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    TH_TRY(legacy_check_dim(src, dim_a, 1));
    TH_TRY(legacy_check_dim(src, dim_b, 2));
    th_view_transpose(&view, dim_a, dim_b);
    return commit(self, &view);
}

static th_status unfold(th_ref *self, th_tensor *src, int dim, long size, long step)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    if (src->nDimension == 0)
        return th_fail_argument(1, TH_EVALUE, "cannot unfold an empty tensor");
    TH_TRY(legacy_check_dim(src, dim, 2));
    if (size < 1 || size > view.dim[dim].size)
        return th_fail_argument(3, TH_EVALUE,
                                "a window of %ld is out of range for dimension %d of size %s", size,
                                dim + 1, legacy_size_text(&view).str);
    if (step < 1)
        return th_fail_argument(4, TH_EVALUE, "the step must be at least 1, got %ld", step);
    TH_TRY(th_view_unfold(&view, dim, size, step));
    return commit(self, &view);
}

static th_status squeeze(th_ref *self, th_tensor *src)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    th_view_squeeze(&view);
    if (view.rank == 0)
        TH_TRY(th_view_unsqueeze(&view, 0));
    return commit(self, &view);
}

static th_status squeeze_dim(th_ref *self, th_tensor *src, int dim)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    TH_TRY(legacy_check_dim(src, dim, 2));
    if (view.rank > 1 && view.dim[dim].size == 1)
        th_view_select(&view, dim, 0);
    return commit(self, &view);
}

static th_status unsqueeze(th_ref *self, th_tensor *src, int dim)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    if (src->nDimension == 0)
        return th_fail_argument(2, TH_EVALUE, "cannot unsqueeze an empty tensor");
    if (dim != view.rank)
        TH_TRY(legacy_check_dim(src, dim, 2));
    TH_TRY(th_view_unsqueeze(&view, dim));
    return commit(self, &view);
}

/* A list of sizes ends at its first entry below 1. */
static void end_at_first_empty(th_view *view)
{
    int rank = 0;
    while (rank < view->rank && view->dim[rank].size > 0)
        rank++;
    if (rank == 0)
        view->dim[0] = (th_dim){0, 1};
    view->rank = th_max(rank, 1);
}

static th_status view_as(th_ref *self, th_tensor *src, const THLongStorage *size)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    if (!th_view_is_contiguous(&view))
        return th_fail_argument(1, TH_EVALUE,
                                "cannot view size %s with strides %s: it is not contiguous",
                                legacy_size_text(&view).str, th_view_strides_text(&view).str);
    long count = th_view_count(&view);
    TH_TRY(legacy_infer_size(&view, size, count));
    if (count == 0)
        view.rank = 0;
    end_at_first_empty(&view);
    TH_TRY(th_view_pack(&view));
    return commit(self, &view);
}

static th_status expand_to(th_ref *self, th_tensor *src, const th_view *shape)
{
    th_view view;
    TH_TRY(begin(&view, self, &src));
    if (src->nDimension == 0)
        return th_fail_argument(0, TH_EVALUE, "cannot expand an empty tensor");
    int argument = shape->rank < view.rank ? 1 : TH_NO_ARGUMENT;
    TH_TRY(th_in_argument(argument, th_view_expand(&view, shape)));
    end_at_first_empty(&view);
    return commit(self, &view);
}

static th_status expand(th_ref *self, th_tensor *src, const THLongStorage *size)
{
    th_view shape;
    TH_TRY(legacy_shape_read(&shape, legacy_sizes(size)));
    return expand_to(self, src, &shape);
}

static th_status common_shape(th_view *shape, th_tensor **inputs, int count)
{
    th_view input;
    shape->rank = 0;
    for (int i = 0; i < count; i++) {
        if (inputs[i]->nDimension == 0)
            return th_fail_argument(i, TH_EVALUE, "cannot expand tensor %d of %d: it is empty",
                                    i + 1, count);
        TH_TRY(legacy_shape_read(&input, legacy_sizes_of(inputs[i])));
        TH_TRY(th_shape_broadcast(shape, &input));
    }
    return TH_OK;
}

/* All the views are made before any is committed: one may fail, and an output may be an input. */
static th_status expand_all(th_dtype dtype, th_tensor **outs, th_tensor **inputs, int count)
{
    th_view shape;
    LEGACY_BUFFER(th_ref, views);
    TH_TRY(common_shape(&shape, inputs, count));
    TH_TRY(th_alloc_array(&views, count, sizeof *views));

    th_status status = TH_OK;
    int begun = 0;
    for (; begun < count && status == TH_OK; begun++) {
        views[begun] = (th_ref){NULL, dtype};
        status = expand_to(&views[begun], inputs[begun], &shape);
    }
    for (int i = 0; i < begun; i++) {
        if (status == TH_OK)
            th_tensor_swap(outs[i], views[i].tensor);
        th_tensor_release(views[i].tensor);
    }
    return status;
}

#define TH_GENERIC_FILE "legacy/generic/tensor_views.h"
#include <TH/THGenerateStoredTypes.h>
