/* Carries out a pointwise call that has been checked. */
#pragma once

#include "core/loop.h"
#include "ops/pointwise.h"

/* More may be worth a second thread. */
enum { TH_MOST_PLAIN_ELEMENTS = 2048 };

/* For any count of operands that are as the kernel wants them. */
void th_map_dense(const th_pointwise *call, char *const *data, long count);

/* For a sorted and merged loop, whose inputs either coincide with operand 0 or lie apart from it.
 */
void th_map_loop(th_loop *loop, const th_pointwise *call);

/* Likewise, but it only looks for `wanted` among the results, and operand 0 is not touched. */
bool th_search_loop(th_loop *loop, const th_pointwise *call, bool wanted);
