/* The heap. Every block is one that plain `free` and `realloc` accept. */
#pragma once

#include "base/error.h"

enum {
    TH_HUGE_PAGE = 2 << 20,
    TH_MMAP_THRESHOLD = 32 << 20, /* from here malloc always calls mmap */
};

/* `block` points to a pointer of any type, which is written only on success. 0 bytes give NULL. */
th_status th_alloc(void *block, ptrdiff_t bytes);
th_status th_alloc_array(void *block, ptrdiff_t count, ptrdiff_t item_size);
th_status th_realloc(void *block, ptrdiff_t bytes);
void th_free(void *block);

/* The same, but it may cache a very large block for the next request of that size. */
void th_free_or_cache(void *block);

/* Checked `count * item_size`. */
th_status th_count_bytes(ptrdiff_t *bytes, ptrdiff_t count, ptrdiff_t item_size);

/* A host language's garbage collector cannot see our memory, so we tell it when to run. */
void th_set_gc_handler(void (*collect)(void *data), void *data);
void th_heap_update(ptrdiff_t bytes);
