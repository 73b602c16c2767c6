/* Calls into a THAllocator. A foreign one may raise or return NULL; both come back as a status. */
#pragma once

#include <TH/THAllocator.h>

#include "base/error.h"

/* `*block` is written only on success. */
th_status th_allocator_malloc(void **block, THAllocator *allocator, void *context, ptrdiff_t bytes);
/* On failure the old block stays valid. */
th_status th_allocator_realloc(void **block, THAllocator *allocator, void *context,
                               ptrdiff_t old_bytes, ptrdiff_t bytes);
void th_allocator_free(void *block, THAllocator *allocator, void *context);
