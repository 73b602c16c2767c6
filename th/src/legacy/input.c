#include "legacy/input.h"

#include "core/geometry.h"
#include "ops/copy/copy.h"

th_status legacy_read(th_view *view, th_ref ref)
{
    if (!ref.tensor)
        return th_fail(TH_EVALUE, "got NULL for a tensor");
    TH_TRY(th_tensor_read_fields(view, ref));
    return th_view_check_on_host(view);
}

th_status legacy_read_along(th_view *view, th_ref ref, int dim, int argument)
{
    TH_TRY(legacy_read(view, ref));
    return legacy_check_dim(ref.tensor, dim, argument);
}

th_status legacy_read_ranked(th_view *view, th_ref ref, int rank, const char *name, int argument)
{
    TH_TRY(legacy_read(view, ref));
    if (ref.tensor->nDimension != rank)
        return th_fail_argument(argument, TH_EVALUE, "%s must be %dD, got size %s", name, rank,
                                legacy_size_text(view).str);
    return TH_OK;
}

th_status legacy_allocate(legacy_temporary *temporary)
{
    th_view *view = &temporary->view;
    ptrdiff_t extent;
    void *data;
    view->offset = 0;
    TH_TRY(th_view_measure(view, &extent));
    TH_TRY(th_alloc_array(&data, extent, th_item_size(view->dtype)));
    temporary->storage = th_storage_wrap(data, extent);
    view->storage = &temporary->storage;
    return TH_OK;
}

th_status legacy_allocate_like(legacy_temporary *temporary, const th_view *model)
{
    th_view_copy(&temporary->view, model);
    TH_TRY(th_view_pack(&temporary->view));
    return legacy_allocate(temporary);
}

th_status legacy_make_dense(legacy_temporary *input, th_dtype dtype)
{
    th_view *view = &input->view;
    void *copy;
    TH_TRY(th_copy_to_new_buffer(&copy, dtype, view));
    input->storage = th_storage_wrap(copy, th_view_count(view));
    view->storage = &input->storage;
    view->dtype = dtype;
    return legacy_pack(view);
}

th_status legacy_reshape(legacy_temporary *input, const th_view *shape)
{
    th_view *view = &input->view, paired;
    if (th_view_same_shape(view, shape))
        return TH_OK;
    long count = th_view_count(shape);
    if (th_view_count(view) != count)
        return th_fail(TH_EVALUE, "inconsistent tensor size: %s has %ld elements, but %s has %ld",
                       legacy_size_text(shape).str, count, legacy_size_text(view).str,
                       th_view_count(view));
    th_view_copy(&paired, shape);
    if (!th_view_reshape(&paired, view)) {
        TH_TRY(legacy_make_dense(input, view->dtype));
        paired.storage = view->storage;
        TH_TRY(legacy_pack(&paired));
    }
    th_view_copy(view, &paired);
    return TH_OK;
}

th_status legacy_pack(th_view *shape)
{
    shape->offset = 0;
    return th_view_pack(shape);
}

void legacy_sized(th_view *shape, th_dtype dtype, int rank, const long *sizes)
{
    th_view_init(shape, dtype, NULL);
    shape->rank = rank;
    /* Measuring the shape catches a product that wraps. */
    unsigned long stride = 1;
    for (int d = rank - 1; d >= 0; stride *= th_max(sizes[d--], 1))
        shape->dim[d] = (th_dim){sizes[d], stride & LONG_MAX};
}

th_status legacy_shape_along(th_view *shape, const th_view *src, int dim, long size)
{
    th_view_copy(shape, src);
    shape->dim[dim].size = size;
    if (size == 0)
        th_view_select(shape, dim, 0);
    return legacy_pack(shape);
}
