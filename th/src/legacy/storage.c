/* The typed functions of THStorage.h: untyped adapters here, casts in generic/storage.h. */
#include "core/mapping.h"
#include "legacy/output.h"
#include "legacy/typed.h"

static void *new_from(th_dtype dtype, ptrdiff_t size, THAllocator *allocator, void *context)
{
    RETURN(th_storage *, th_storage_new_from(&result, dtype, size, allocator, context));
}

static void *new_holding(th_dtype dtype, const void *values, ptrdiff_t count)
{
    th_storage *made = new_from(dtype, count, &THDefaultAllocator, NULL);
    if (made)
        memcpy(made->data, values, count * th_item_size(dtype));
    return made;
}

static bool has_index(const th_storage *storage, ptrdiff_t index)
{
    if (index >= 0 && index < storage->size)
        return true;
    th_raise_if(th_fail_argument(2, TH_EINDEX,
                                 "index %td is out of bounds for a storage of %td elements", index,
                                 storage->size));
    return false;
}

static th_status fill(th_dtype dtype, th_storage *storage, const void *value)
{
    th_view view;
    th_view_of_storage(&view, dtype, storage);
    TH_TRY(legacy_fill(&view, value));
    th_track_write(&view);
    return TH_OK;
}

static th_status copy(th_dtype to, th_storage *dst, th_dtype from, th_storage *src)
{
    if (dst->size != src->size)
        return th_fail_argument(
            2, TH_EVALUE, "size mismatch: cannot copy a storage of %td elements into one of %td",
            src->size, dst->size);
    th_view dst_view, src_view;
    th_view_of_storage(&dst_view, to, dst);
    th_view_of_storage(&src_view, from, src);
    return legacy_copy(&dst_view, &src_view);
}

#define TH_GENERIC_FILE "legacy/generic/storage.h"
#include <TH/THGenerateStoredTypes.h>
