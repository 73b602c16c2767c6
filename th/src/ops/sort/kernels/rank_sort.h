/* Sorts many short lines at once, a line to each lane, by counting the keys that go before each. */
#pragma once

#include "simd/dispatch.h"

enum { TH_RANKED_LINES = 16, TH_LONGEST_RANKED = 32 };

/* Both arrays have `length` rows of TH_RANKED_LINES, and a line is a column. Row r of `positions`
 * gets the row of the key that a stable sort puts at r. */
TH_KERNEL(void, th_rank_columns, long size, uint8_t *positions, const void *keys, long length);
