/* Freed blocks that wait for the next request of their size, so that their pages stay mapped. */
#pragma once

#include "base/compiler.h"

/* Until this call only very large blocks are cached, so that a C program's leak checks see none. */
TH_ENGINE void th_cache_medium_blocks(void);

/* Returns whether it took the block, which must come from malloc and start on a cache line. */
bool th_cache_block(void *block);
/* NULL if none fits. */
void *th_take_cached_block(size_t bytes);
