#include "legacy/resize.h"

#include <TH/THTensor.h>

#include "legacy/output.h"

static bool has_shape(const th_tensor *tensor, const th_view *view)
{
    if (!tensor || tensor->nDimension != view->rank)
        return false;
    for (int d = 0; d < view->rank; d++) {
        th_dim dim = view->dim[d];
        if (dim.size != tensor->size[d] || (dim.stride >= 0 && dim.stride != tensor->stride[d]))
            return false;
    }
    return true;
}

/* The dimensions that Torch7 gives `tensor` when it is asked for `shape`. */
TH_INLINE th_status resolve(th_view *view, const th_tensor *tensor, legacy_shape shape)
{
    TH_TRY(legacy_shape_check(shape));
    long rank = 0;
    while (rank < shape.rank && shape.size[rank] > 0)
        rank++;
    if (rank == 0)
        return legacy_shape_read(view, (legacy_shape){1, &(long){0}, &(long){1}});

    shape.rank = rank;
    TH_TRY(legacy_shape_read(view, shape));
    if (has_shape(tensor, view))
        return legacy_shape_read(view, (legacy_shape){rank, tensor->size, tensor->stride});
    return th_view_complete_strides(view);
}

th_status legacy_read_sizes(th_view *shape, th_dtype dtype, const THLongStorage *size)
{
    if (!size)
        return th_fail_argument(2, TH_EVALUE, "got NULL for the sizes");
    th_view_init(shape, dtype, NULL);
    return resolve(shape, NULL, legacy_sizes(size));
}

th_status legacy_set_storage(th_ref *self, th_storage *storage, ptrdiff_t offset,
                             legacy_shape shape)
{
    th_view view;
    th_view_init(&view, self->dtype, storage);
    view.offset = offset;
    TH_TRY(resolve(&view, self->tensor, shape));
    if (self->tensor)
        return th_tensor_assign_growing(self->tensor, &view);
    return th_tensor_new_growing(&self->tensor, &view);
}

/* Layers resize their outputs on every call, nearly always to the sizes that they have. */
TH_INLINE bool needs_no_change(const th_tensor *tensor, legacy_shape shape)
{
    if (shape.rank < 1 || shape.rank != tensor->nDimension || !shape.size || shape.stride ||
        tensor->flag != TH_TENSOR_REFCOUNTED || !tensor->storage || tensor->storageOffset < 0)
        return false;
    long available = tensor->storage->size - tensor->storageOffset, span;
    for (int d = 0; d < shape.rank; d++) {
        long size = tensor->size[d], stride = tensor->stride[d];
        if (size != shape.size[d] || size < 1 || stride < 0 ||
            __builtin_mul_overflow(size - 1, stride, &span) || span >= available)
            return false;
        available -= span;
    }
    return true;
}

th_status legacy_resize(th_ref *self, legacy_shape shape)
{
    const th_tensor *tensor = self->tensor;
    if (needs_no_change(tensor, shape))
        return TH_OK;
    return legacy_set_storage(self, tensor->storage, tensor->storageOffset, shape);
}

th_status legacy_roll_back(legacy_old_size before, th_status status)
{
    if (status != TH_OK && before.storage && before.storage->size > before.size)
        th_storage_undo_growth(before.storage, before.dtype, before.size);
    return status;
}

th_status legacy_store(th_ref self, legacy_shape shape, th_dtype dtype, const void *elements)
{
    legacy_old_size before = legacy_old_size_of(self);
    TH_TRY(legacy_resize(&self, shape));
    th_view dst, src;
    TH_TRY(th_tensor_read_fields(&dst, self));
    th_storage dense = th_storage_wrap(elements, th_view_count(&dst));
    th_view_of_storage(&src, dtype, &dense);
    /* This can fail only for strides that the resize kept, so only the storage can have changed. */
    return legacy_roll_back(before, legacy_copy(&dst, &src));
}
