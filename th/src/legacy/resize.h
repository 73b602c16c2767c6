/* Torch7's rules for giving a tensor its shape and storage. Each function sets `self`, or makes a
 * new tensor if self->tensor is NULL. */
#pragma once

#include "core/tensor.h"
#include "legacy/size.h"

th_status legacy_set_storage(th_ref *self, th_storage *storage, ptrdiff_t offset,
                             legacy_shape shape);
th_status legacy_resize(th_ref *self, legacy_shape shape);

th_status legacy_read_sizes(th_view *shape, th_dtype dtype, const THLongStorage *size);

static inline legacy_shape legacy_sizes_of(const th_tensor *tensor)
{
    return (legacy_shape){tensor->nDimension, tensor->size, NULL};
}

/* An output's storage as it was, for a call that can still fail after it has resized the output. */
typedef struct {
    th_storage *storage;
    th_dtype dtype;
    ptrdiff_t size;
} legacy_old_size;

static inline legacy_old_size legacy_old_size_of(th_ref ref)
{
    th_storage *storage = ref.tensor->storage;
    return (legacy_old_size){storage, ref.dtype, storage ? storage->size : 0};
}

/* Passes `status` on, and on failure undoes any growth. */
th_status legacy_roll_back(legacy_old_size before, th_status status);

/* Stores dense elements of `dtype` in `self`, resized to `shape`. A failure changes nothing. */
th_status legacy_store(th_ref self, legacy_shape shape, th_dtype dtype, const void *elements);
