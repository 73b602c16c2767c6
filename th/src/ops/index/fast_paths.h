/* The fast path of `tensor[index]` for small operands, where planning would dominate. */
#pragma once

#include "core/view.h"

enum { TH_MAX_LISTED_ROWS = 256 };

typedef struct {
    long count, row_bytes;
    long rows[TH_MAX_LISTED_ROWS];
} th_few_picks;

/* For indices into the first dimension, or a Bool mask over the leading ones. Gives the rows and
 * the result's shape. It gives false for anything else, and for whatever would be an error. */
TH_ENGINE bool th_list_few(th_few_picks *list, th_view *result, const th_view *indexed,
                           const th_view *index);
TH_ENGINE void th_take_few(const th_view *result, const th_view *indexed, const th_few_picks *list);
