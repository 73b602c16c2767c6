/* The fast path of `tensor[index]` for small operands, where planning would dominate. */
#pragma once

#include "core/view.h"

enum { TH_MAX_LISTED_ROWS = 256 };

typedef struct {
    long count, row_bytes;
    long rows[TH_MAX_LISTED_ROWS];
} th_row_list;

/* For indices into the first dimension, or a Bool mask over the leading ones. Gives the rows and
 * the result's shape. It gives false for anything else, and for whatever would be an error. */
TH_ENGINE bool th_try_list_rows(th_row_list *list, th_view *result, const th_view *indexed,
                                const th_view *index);
TH_ENGINE void th_take_listed_rows(const th_view *result, const th_view *indexed,
                                   const th_row_list *list);
