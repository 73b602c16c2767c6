#include "core/storage.h"

#include "base/memory.h"
#include "core/allocator.h"
#include "core/device.h"
#include "core/write_tracking.h"

th_status th_storage_adopt(th_storage **out, th_dtype dtype, void *data, ptrdiff_t size,
                           THAllocator *allocator, void *context)
{
    ptrdiff_t bytes;
    TH_TRY(th_count_bytes(&bytes, size, th_item_size(dtype)));
    TH_TRY(th_alloc(out, sizeof **out));
    **out = (th_storage){
        .data = data,
        .size = size,
        .refcount = 1,
        .flag = TH_STORAGE_REFCOUNTED | TH_STORAGE_RESIZABLE | TH_STORAGE_FREEMEM,
        .allocator = allocator,
        .allocatorContext = context,
    };
    return TH_OK;
}

th_status th_storage_new_from(th_storage **out, th_dtype dtype, ptrdiff_t size,
                              THAllocator *allocator, void *context)
{
    /* The header comes first: giving a block back to some allocators ends their context. */
    th_storage *storage;
    TH_TRY(th_storage_adopt(&storage, dtype, NULL, size, allocator, context));
    th_status status = th_allocator_malloc((void **)&storage->data, allocator, context,
                                           size * th_item_size(dtype));
    if (status == TH_OK)
        *out = storage;
    else
        th_free(storage);
    return status;
}

static THAllocator *_Atomic storage_allocator = &THDefaultAllocator;

void th_set_storage_allocator(THAllocator *allocator)
{
    storage_allocator = allocator;
}

th_status th_storage_new(th_storage **out, th_dtype dtype, ptrdiff_t size)
{
    return th_storage_new_from(out, dtype, size, storage_allocator, NULL);
}

THAllocator *th_storage_allocator(void)
{
    return storage_allocator;
}

void th_storage_destroy(th_storage *storage)
{
    do {
        if (th_storage_flags(storage) & TH_STORAGE_FREEMEM)
            th_allocator_free(storage->data, storage->allocator, storage->allocatorContext);
        th_storage *parent = th_storage_parent(storage);
        th_free(storage);
        storage = parent;
    } while (th_storage_decref(storage));
}

static th_status check_unpinned(const th_storage *storage, const char *action)
{
    if (th_storage_flags(storage) & TH_STORAGE_PINNED)
        return th_fail(TH_EPINNED,
                       "cannot %s a storage of %td elements while it is in use by an export (such "
                       "as a NumPy array or a memoryview) or by another thread",
                       action, storage->size);
    return TH_OK;
}

static th_status move_to_heap(th_storage *storage, th_dtype dtype, ptrdiff_t size)
{
    const th_storage old = {.data = storage->data,
                            .allocator = storage->allocator,
                            .allocatorContext = storage->allocatorContext};
    TH_TRY(th_alloc_array(&storage->data, size, th_item_size(dtype)));
    if (size > 0 && storage->size > 0)
        memcpy(storage->data, old.data, th_min(size, storage->size) * th_item_size(dtype));
    storage->size = size;
    storage->allocator = &THDefaultAllocator;
    storage->allocatorContext = NULL;
    th_allocator_free(old.data, old.allocator, old.allocatorContext);
    return TH_OK;
}

static th_status resize(th_storage *storage, th_dtype dtype, ptrdiff_t size)
{
    ptrdiff_t bytes;
    TH_TRY(th_count_bytes(&bytes, size, th_item_size(dtype)));
    if (!(th_storage_flags(storage) & TH_STORAGE_RESIZABLE))
        return th_fail(TH_EVALUE,
                       "cannot resize a storage from %td to %td elements: it is not resizable, as "
                       "its memory is borrowed or mapped",
                       storage->size, size);
    TH_TRY(check_unpinned(storage, "resize"));
    if (th_storage_device(storage))
        return storage->device->resize_storage(storage, dtype, size);
    if (storage->allocator && !storage->allocator->malloc && !storage->allocator->realloc)
        return move_to_heap(storage, dtype, size);
    TH_TRY(th_allocator_realloc((void **)&storage->data, storage->allocator,
                                storage->allocatorContext, storage->size * th_item_size(dtype),
                                bytes));
    storage->size = size;
    return TH_OK;
}

th_status th_storage_resize(th_storage *storage, th_dtype dtype, ptrdiff_t size)
{
    TH_TRY(resize(storage, dtype, size));
    th_track_move(storage, true);
    return TH_OK;
}

void th_storage_undo_growth(th_storage *storage, th_dtype dtype, ptrdiff_t size)
{
    th_error pending = *th_last_error();
    if (th_storage_resize(storage, dtype, size) != TH_OK)
        storage->size = size; /* the larger block serves as well */
    *th_last_error() = pending;
}

static void copy_fields(th_storage *to, const th_storage *from)
{
    to->data = from->data;
    to->size = from->size;
    to->flag = from->flag;
    to->allocator = from->allocator;
    to->allocatorContext = from->allocatorContext;
    to->view = from->view;
}

static bool is_view_of(const th_storage *view, const th_storage *storage)
{
    while ((view = th_storage_parent(view)))
        if (view == storage)
            return true;
    return false;
}

th_status th_storage_swap(th_storage *a, th_storage *b)
{
    /* The parent would become its own view, which is never freed and has no end to pin. */
    if (is_view_of(a, b) || is_view_of(b, a))
        return th_fail(TH_EVALUE,
                       "cannot swap storages of %td and %td elements: one is a view of the other",
                       a->size, b->size);
    TH_TRY(check_unpinned(a, "swap"));
    TH_TRY(check_unpinned(b, "swap"));
    th_storage saved;
    copy_fields(&saved, a);
    copy_fields(a, b);
    copy_fields(b, &saved);
    /* Python swaps to move the elements elsewhere. */
    th_track_move(a, true);
    th_track_move(b, true);
    return TH_OK;
}
