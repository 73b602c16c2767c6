/* A pin keeps a storage alive and its memory in place: resize and swap refuse while one lasts.
 * Exports and work done outside the GIL hold one. Safe from any thread; NULL is ignored. */
#pragma once

#include "core/storage.h"

TH_ENGINE th_status th_pin(th_storage *storage);
TH_ENGINE void th_unpin(th_storage *storage);

/* A fixed-size storage of `size` elements over the bytes of `parent` from `offset`, which must lie
 * inside it. The parent stays pinned for as long as the window lives. */
TH_ENGINE th_status th_storage_window(th_storage **out, th_dtype dtype, th_storage *parent,
                                      ptrdiff_t offset, ptrdiff_t size);
