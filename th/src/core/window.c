#include "core/window.h"

#include "core/device.h"
#include "core/pins.h"

static void close_window(void *root, void *data)
{
    (void)data;
    th_unpin(root);
}

/* A window's context is its root, and which of these it uses records the root's type. */
static THAllocator allocators[TH_DTYPE_COUNT] = {
    [0 ... TH_DTYPE_COUNT - 1] = {.free = close_window}};

th_storage *th_window_root(const th_storage *storage, th_dtype *dtype)
{
    if (!storage->allocator || storage->allocator->free != close_window)
        return NULL;
    *dtype = storage->allocator - allocators;
    return storage->allocatorContext;
}

th_status th_storage_window(th_storage **out, th_dtype dtype, th_storage *parent,
                            th_dtype parent_dtype, ptrdiff_t offset, ptrdiff_t size)
{
    char *data = parent->data ? parent->data + offset : NULL;
    /* A window on a window refers to the same root, so freeing them never recurses. */
    th_storage *root = th_window_root(parent, &parent_dtype);
    root = root ? root : parent;
    TH_TRY(th_check_device_dtype(th_storage_device(root), dtype));
    TH_TRY(th_pin(root));
    th_status status = th_storage_adopt(out, dtype, data, size, &allocators[parent_dtype], root);
    if (status != TH_OK) {
        th_unpin(root);
        return status;
    }
    th_storage_clear_flags(*out, TH_STORAGE_RESIZABLE);
    th_storage_set_flags(*out, th_storage_flags(root) & TH_STORAGE_READ_ONLY);
    th_storage_set_device(*out, th_storage_device(root));
    return TH_OK;
}
