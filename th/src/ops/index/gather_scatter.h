/* Runs a gather or a scatter whose index has a position for each element. The "table" is the
 * operand that is indexed. It has the shape of the index but for the index's `dim`, and `packed`
 * has that shape exactly. The index has elements, and everything's reach has been checked. */
#pragma once

#include "ops/index/kernels/update.h"
#include "ops/index/selection.h"

th_status th_along_check(const th_view *table, th_index index);

/* Updates the table with `packed`, or without an `update` reads it into `packed`. The table has
 * elements. A position that does not fit counts as the first, and makes the answer false. */
bool th_along_move(const th_view *table, th_index index, const th_view *packed,
                   const th_update *update);
