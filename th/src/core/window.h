/* A window is a fixed-size storage over another's bytes, perhaps as another element type. The
 * parent stays pinned for as long as the window lives. */
#pragma once

#include "core/storage.h"

/* `size` elements from `offset` bytes into `parent`, which they must lie inside. */
TH_ENGINE th_status th_storage_window(th_storage **out, th_dtype dtype, th_storage *parent,
                                      th_dtype parent_dtype, ptrdiff_t offset, ptrdiff_t size);

/* The storage under a window, never itself a window, and its type. NULL for any other storage. */
TH_ENGINE th_storage *th_window_root(const th_storage *storage, th_dtype *dtype);
