/* The untyped counterpart of TH<Type>Tensor. It is read into a th_view and written from one. */
#pragma once

#include "core/view.h"

/* `size` and `stride` are separate heap blocks, because old code installs and frees its own. */
typedef struct {
    long *size;
    long *stride;
    int nDimension;
    th_storage *storage;
    ptrdiff_t storageOffset;
    int refcount;
    char flag;
} th_tensor;

typedef struct {
    th_tensor *tensor;
    th_dtype dtype;
} th_ref;

/* The tensor as Python sees it. */
TH_ENGINE th_status th_tensor_read(th_view *view, th_ref ref);
/* The tensor as its fields say: a scalar has size [1], and anything empty has size [0]. */
th_status th_tensor_read_fields(th_view *view, th_ref ref);

/* Each makes a tensor describe `view` and share its storage. */
TH_ENGINE th_status th_tensor_new(th_tensor **out, const th_view *view);
TH_ENGINE th_status th_tensor_assign(th_tensor *tensor, const th_view *view);

/* The same, but a storage that is too small grows first, and a missing one is created and stored
 * in `view`. New elements are uninitialized. */
TH_ENGINE th_status th_tensor_new_growing(th_tensor **out, th_view *view);
TH_ENGINE th_status th_tensor_assign_growing(th_tensor *tensor, th_view *view);

/* Swaps the metadata of two tensors. It cannot fail, so it can commit several results at once. */
void th_tensor_swap(th_tensor *a, th_tensor *b);

/* Sets or clears flags, leaving alone those that this module keeps. */
void th_tensor_set_flags(th_tensor *tensor, int flags, bool on);

TH_ENGINE void th_tensor_retain(th_tensor *tensor);
TH_ENGINE void th_tensor_release(th_tensor *tensor);

/* For a free list of tensors. If the caller holds the only reference to an ordinary tensor of low
 * rank, this hands it the storage to release, and returns true. */
TH_ENGINE bool th_tensor_detach_storage(th_tensor *tensor, th_storage **storage);
