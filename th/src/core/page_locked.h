/* Page-locked memory, which Python calls pinned. It is never swapped out. */
#pragma once

#include "core/storage.h"

TH_ENGINE th_status th_storage_new_page_locked(th_storage **out, th_dtype dtype, ptrdiff_t size);
/* Page-locks part of a mapping, for as long as that lives. */
TH_ENGINE th_status th_storage_page_lock(th_storage *storage, ptrdiff_t offset, ptrdiff_t bytes);
TH_ENGINE bool th_storage_is_page_locked(const th_storage *storage);

/* Whether th_storage_new returns page-locked memory from now on, in every thread. */
TH_ENGINE void th_page_lock_new_storages(bool locked);

/* A device's driver, which page-locks later blocks in place of mlock, so that it can use DMA. */
typedef struct {
    bool (*lock)(void *start, size_t bytes);
    void (*unlock)(void *start); /* waits for any copy that is under way */
} th_page_locker;

void th_set_page_locker(const th_page_locker *locker);
bool th_storage_has_page_locker(const th_storage *storage);
