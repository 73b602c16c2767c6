/* Sorts many short slices at once, one to a lane, by counting the keys that go before each key. */
#pragma once

#include "simd/dispatch.h"

enum { TH_RANK_SORT_SLICES = 16, TH_RANK_SORT_MAX_LENGTH = 32 };

/* Both arrays have `length` rows of TH_RANK_SORT_SLICES, and a slice is a column. Row r of
 * `indices` gets the row of the key that a stable sort puts at r. */
TH_KERNEL(void, th_rank_sort, long size, uint8_t *indices, const void *keys, long length);
