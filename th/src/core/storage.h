/* The untyped counterpart of TH<Type>Storage. */
#pragma once

#include <TH/THStorage.h>

#include "base/error.h"
#include "core/dtype.h"

typedef struct th_device th_device;

typedef struct th_storage {
    char *data;
    ptrdiff_t size;
    int refcount;
    char flag;
    THAllocator *allocator;
    void *allocatorContext;
    union {
        struct th_storage *view; /* with TH_STORAGE_VIEW */
        th_device *device;       /* with TH_STORAGE_ON_DEVICE */
    };
} th_storage;

enum {
    TH_STORAGE_ON_DEVICE = 0x10,   /* `data` is an address that only a device can read */
    TH_STORAGE_PAGE_LOCKED = 0x20, /* a mapping that is page-locked */
    TH_STORAGE_PINNED = 0x40,      /* core/pins.c holds a record of the storage */
    TH_STORAGE_READ_ONLY = 0x80,   /* the memory's owner forbids writes; never cleared */
    TH_STORAGE_OWN_FLAGS = TH_STORAGE_PINNED | TH_STORAGE_PAGE_LOCKED | TH_STORAGE_ON_DEVICE |
        TH_STORAGE_READ_ONLY
};

/* Atomic, because a pin may come or go on any thread. */
static inline int th_storage_flags(const th_storage *storage)
{
    return __atomic_load_n(&storage->flag, __ATOMIC_ACQUIRE);
}

static inline void th_storage_set_flags(th_storage *storage, int flags)
{
    __atomic_fetch_or(&storage->flag, flags, __ATOMIC_ACQ_REL);
}

static inline void th_storage_clear_flags(th_storage *storage, int flags)
{
    __atomic_fetch_and(&storage->flag, ~flags, __ATOMIC_ACQ_REL);
}

/* The storage whose memory a storage view points into, or NULL. */
static inline th_storage *th_storage_parent(const th_storage *storage)
{
    return th_storage_flags(storage) & TH_STORAGE_VIEW ? storage->view : NULL;
}

/* NULL for the host's memory, and for no storage. */
static inline th_device *th_storage_device(const th_storage *storage)
{
    bool on_device = storage && th_storage_flags(storage) & TH_STORAGE_ON_DEVICE;
    return TH_UNLIKELY(on_device) ? storage->device : NULL;
}

static inline bool th_storage_is_read_only(const th_storage *storage)
{
    return TH_UNLIKELY(storage && th_storage_flags(storage) & TH_STORAGE_READ_ONLY);
}

/* Says where a new storage's memory is. */
static inline void th_storage_set_device(th_storage *storage, th_device *device)
{
    if (device) {
        storage->device = device;
        th_storage_set_flags(storage, TH_STORAGE_ON_DEVICE);
    }
}

static inline void th_storage_retain(th_storage *storage)
{
    if (storage && (th_storage_flags(storage) & TH_STORAGE_REFCOUNTED))
        __atomic_fetch_add(&storage->refcount, 1, __ATOMIC_RELAXED);
}

/* Drops one reference, and returns true to the caller that must free the object. */
static inline bool th_decref(int *refcount)
{
    /* A sole owner races with nobody, and so skips the locked instruction. */
    int owners = __atomic_load_n(refcount, __ATOMIC_ACQUIRE);
    return owners == 1 || (owners > 1 && __atomic_fetch_sub(refcount, 1, __ATOMIC_ACQ_REL) == 1);
}

static inline bool th_storage_decref(th_storage *storage)
{
    return storage && (th_storage_flags(storage) & TH_STORAGE_REFCOUNTED) &&
           th_decref(&storage->refcount);
}

TH_ENGINE void th_storage_destroy(th_storage *storage);

static inline void th_storage_release(th_storage *storage)
{
    if (th_storage_decref(storage))
        th_storage_destroy(storage);
}

/* The allocator that th_storage_new uses. It starts as the heap. */
THAllocator *th_storage_allocator(void);
void th_set_storage_allocator(THAllocator *allocator);

/* Uninitialised elements. */
TH_ENGINE th_status th_storage_new(th_storage **out, th_dtype dtype, ptrdiff_t size);
th_status th_storage_new_from(th_storage **out, th_dtype dtype, ptrdiff_t size,
                              THAllocator *allocator, void *context);
/* Takes over `data` on success, to give back to `allocator`. */
TH_ENGINE th_status th_storage_adopt(th_storage **out, th_dtype dtype, void *data, ptrdiff_t size,
                                     THAllocator *allocator, void *context);

/* Memory whose allocator can only free, if it is resizable at all, moves to the heap. */
TH_ENGINE th_status th_storage_resize(th_storage *storage, th_dtype dtype, ptrdiff_t size);
/* Undoes growth for a call that has failed since. It cannot fail, and keeps the recorded error. */
void th_storage_undo_growth(th_storage *storage, th_dtype dtype, ptrdiff_t size);
/* Exchanges everything but the reference counts. */
TH_ENGINE th_status th_storage_swap(th_storage *a, th_storage *b);

/* Wraps plain memory for the length of a call. It counts no references and frees nothing. */
static inline th_storage th_storage_wrap(const void *data, ptrdiff_t size)
{
    return (th_storage){.data = (char *)data, .size = size};
}
