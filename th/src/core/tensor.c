/* Old code must always see a tensor that is legal by Torch7's rules, so the two kinds of shape that
 * Torch7 lacks have an encoding. Only this file knows it.
 *
 * A 0-dim tensor has size [1] and the SCALAR flag, which counts only while that shape holds.
 *
 * An empty tensor has nDimension 0. Unless its shape is (0,), it also has the EMPTY_SHAPE flag: its
 * rank is size[0], and its sizes and strides follow from index 1. */
#include "core/tensor.h"

#include <TH/THTensor.h>

#include "base/memory.h"

enum { SCALAR = 0x20, EMPTY_SHAPE = 0x40, SHAPE_FLAGS = SCALAR | EMPTY_SHAPE };

static bool is_scalar(const th_tensor *tensor)
{
    return (tensor->flag & SCALAR) && tensor->nDimension == 1 && tensor->size[0] == 1;
}

static bool has_empty_shape(const th_tensor *tensor)
{
    return (tensor->flag & EMPTY_SHAPE) && tensor->nDimension == 0 && tensor->size;
}

TH_INLINE th_status read_dims(th_view *view, th_ref ref, long rank, int first)
{
    const th_tensor *tensor = ref.tensor;
    if (TH_UNLIKELY(rank < 0 || rank > TH_MAX_RANK))
        TH_TRY(th_check_rank(rank));
    view->storage = tensor->storage;
    view->offset = tensor->storageOffset;
    view->dtype = ref.dtype;
    view->rank = rank;
    for (int d = 0; d < rank; d++)
        view->dim[d] = (th_dim){tensor->size[first + d], tensor->stride[first + d]};
    return TH_OK;
}

th_status th_tensor_read_fields(th_view *view, th_ref ref)
{
    TH_TRY(read_dims(view, ref, ref.tensor->nDimension, 0));
    if (view->rank == 0) {
        view->rank = 1;
        view->dim[0] = (th_dim){0, 1};
    }
    return TH_OK;
}

th_status th_tensor_read(th_view *view, th_ref ref)
{
    if (ref.tensor->nDimension > 1)
        return read_dims(view, ref, ref.tensor->nDimension, 0);
    if (is_scalar(ref.tensor))
        return read_dims(view, ref, 0, 0);
    if (has_empty_shape(ref.tensor))
        return read_dims(view, ref, ref.tensor->size[0], 1);
    return th_tensor_read_fields(view, ref);
}

/* How a view will be written: the entries it takes in each array, and the arrays to hold them if
 * the tensor's own are too short. */
typedef struct {
    ptrdiff_t extent;
    int shape_flag;
    int entries;
    long *size, *stride;
} encoding;

TH_INLINE th_status prepare(encoding *code, const th_tensor *tensor, const th_view *view)
{
    *code = (encoding){.entries = view->rank};
    TH_TRY(th_view_measure(view, &code->extent));
    if (view->rank == 0) {
        code->shape_flag = SCALAR;
        code->entries = 1;
    } else if (code->extent == 0) {
        bool plain = view->rank == 1 && view->dim[0].stride == 1;
        code->shape_flag = plain ? 0 : EMPTY_SHAPE;
        code->entries = plain ? 0 : view->rank + 1;
    }

    if (code->entries <= (has_empty_shape(tensor) ? tensor->size[0] + 1 : tensor->nDimension))
        return TH_OK;
    TH_TRY(th_alloc(&code->size, code->entries * sizeof(long)));
    th_status status = th_alloc(&code->stride, code->entries * sizeof(long));
    if (status != TH_OK)
        th_free(code->size);
    return status;
}

static void free_arrays(long *size, long *stride)
{
    if (size || stride) {
        th_free(size);
        th_free(stride);
    }
}

TH_INLINE void commit(th_tensor *tensor, const th_view *view, const encoding *code)
{
    if (code->size) {
        free_arrays(tensor->size, tensor->stride);
        tensor->size = code->size;
        tensor->stride = code->stride;
    }
    int first = code->shape_flag != 0;
    if (first) {
        tensor->size[0] = code->shape_flag == EMPTY_SHAPE ? view->rank : 1;
        tensor->stride[0] = 1;
    }
    for (int d = 0; first + d < code->entries; d++) {
        tensor->size[first + d] = view->dim[d].size;
        tensor->stride[first + d] = view->dim[d].stride;
    }
    tensor->nDimension = code->extent ? code->entries : 0;
    tensor->flag = (tensor->flag & ~SHAPE_FLAGS) | code->shape_flag;
    tensor->storageOffset = view->offset;

    /* Last, because releasing a storage can run foreign code. */
    th_storage *old = tensor->storage;
    if (old != view->storage) {
        th_storage_retain(view->storage);
        tensor->storage = view->storage;
        if (old)
            th_storage_release(old);
    }
}

th_status th_tensor_assign(th_tensor *tensor, const th_view *view)
{
    encoding code;
    TH_TRY(prepare(&code, tensor, view));
    commit(tensor, view, &code);
    return TH_OK;
}

th_status th_tensor_assign_growing(th_tensor *tensor, th_view *view)
{
    encoding code;
    TH_TRY(prepare(&code, tensor, view));

    th_storage *created = NULL;
    th_status status = TH_OK;
    if (!view->storage && code.extent > 0)
        status = th_storage_new(&created, view->dtype, code.extent);
    else if (view->storage && code.extent > view->storage->size)
        status = th_storage_resize(view->storage, view->dtype, code.extent);
    if (status != TH_OK) {
        free_arrays(code.size, code.stride);
        return status;
    }

    commit(tensor, view, &code);
    if (created)
        tensor->storage = view->storage = created;
    return TH_OK;
}

static th_status new_header(th_tensor **out)
{
    TH_TRY(th_alloc(out, sizeof **out));
    **out = (th_tensor){.refcount = 1, .flag = TH_TENSOR_REFCOUNTED};
    return TH_OK;
}

static th_status keep_header(th_tensor **out, th_tensor *tensor, th_status status)
{
    if (status == TH_OK)
        *out = tensor;
    else
        th_free(tensor);
    return status;
}

th_status th_tensor_new(th_tensor **out, const th_view *view)
{
    th_tensor *tensor;
    TH_TRY(new_header(&tensor));
    return keep_header(out, tensor, th_tensor_assign(tensor, view));
}

th_status th_tensor_new_growing(th_tensor **out, th_view *view)
{
    th_tensor *tensor;
    TH_TRY(new_header(&tensor));
    return keep_header(out, tensor, th_tensor_assign_growing(tensor, view));
}

static void copy_metadata(th_tensor *to, const th_tensor *from)
{
    to->size = from->size;
    to->stride = from->stride;
    to->nDimension = from->nDimension;
    to->storage = from->storage;
    to->storageOffset = from->storageOffset;
    to->flag = (to->flag & ~SHAPE_FLAGS) | (from->flag & SHAPE_FLAGS);
}

void th_tensor_swap(th_tensor *a, th_tensor *b)
{
    th_tensor saved = {0};
    copy_metadata(&saved, a);
    copy_metadata(a, b);
    copy_metadata(b, &saved);
}

void th_tensor_set_flags(th_tensor *tensor, int flags, bool on)
{
    flags &= ~SHAPE_FLAGS;
    tensor->flag = on ? tensor->flag | flags : tensor->flag & ~flags;
}

void th_tensor_retain(th_tensor *tensor)
{
    if (tensor && (tensor->flag & TH_TENSOR_REFCOUNTED))
        __atomic_fetch_add(&tensor->refcount, 1, __ATOMIC_RELAXED);
}

void th_tensor_release(th_tensor *tensor)
{
    if (!tensor || !(tensor->flag & TH_TENSOR_REFCOUNTED) || !th_decref(&tensor->refcount))
        return;
    th_storage *storage = tensor->storage;
    free_arrays(tensor->size, tensor->stride);
    th_free(tensor);
    th_storage_release(storage);
}

bool th_tensor_detach_storage(th_tensor *tensor, th_storage **storage)
{
    if (!tensor || (tensor->flag & ~SCALAR) != TH_TENSOR_REFCOUNTED || tensor->nDimension > 8 ||
        __atomic_load_n(&tensor->refcount, __ATOMIC_ACQUIRE) != 1)
        return false;
    *storage = tensor->storage;
    tensor->storage = NULL;
    return true;
}
